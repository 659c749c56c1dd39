// What a user sees who asks for the CUDA back end on a machine with no NVIDIA driver.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "acl/acl.h"

namespace {

TEST(NoDriver, InitFailsAndSaysWhatToDo) {
  if (dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) GTEST_SKIP() << "this machine has a driver";
  setenv("FOOTHILL_BACKEND", "cuda", 1);
  EXPECT_EQ(aclInit(nullptr), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
  EXPECT_THAT(aclGetRecentErrMsg(), testing::ContainsRegex("needs the NVIDIA driver.*install"));
  EXPECT_NE(aclrtSetDevice(0), ACL_SUCCESS);

  setenv("FOOTHILL_BACKEND", "cpu", 1);
  EXPECT_EQ(aclInit(nullptr), ACL_SUCCESS);
  EXPECT_EQ(aclFinalize(), ACL_SUCCESS);
}

}  // namespace
