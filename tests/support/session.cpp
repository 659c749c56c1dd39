#include "support/session.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <stdexcept>

namespace foothill::test {
namespace {

aclrtStream the_stream = nullptr;
std::mutex workspace_mutex;
std::multimap<aclrtStream, void*> workspaces;

void free_workspaces(aclrtStream stream) {
  const std::scoped_lock lock(workspace_mutex);
  while (const auto node = workspaces.extract(stream)) EXPECT_EQ(aclrtFree(node.mapped()), ACL_SUCCESS);
}

// Destructors call this, so it reports and does not throw.
void close(aclrtStream stream) {
  EXPECT_EQ(aclrtSynchronizeStream(stream), ACL_SUCCESS) << recent_error();
  free_workspaces(stream);
  EXPECT_EQ(aclrtDestroyStream(stream), ACL_SUCCESS) << recent_error();
}

}  // namespace

void require(aclError status, const char* what) {
  if (status == ACL_SUCCESS) return;
  throw std::runtime_error(std::string(what) + " returned " + std::to_string(status) + ": " + recent_error());
}

void start_runtime() {
  if (the_stream != nullptr) return;
  require(aclInit(nullptr), "aclInit");
  require(aclrtSetDevice(0), "aclrtSetDevice");
  require(aclrtCreateStream(&the_stream), "aclrtCreateStream");
}

void stop_runtime() {
  if (the_stream == nullptr) return;
  close(std::exchange(the_stream, nullptr));
  EXPECT_EQ(aclrtResetDevice(0), ACL_SUCCESS) << recent_error();
  EXPECT_EQ(aclFinalize(), ACL_SUCCESS) << recent_error();
}

aclrtStream shared_stream() {
  start_runtime();
  return the_stream;
}

void synchronize(aclrtStream stream) {
  require(aclrtSynchronizeStream(stream), "aclrtSynchronizeStream");
  free_workspaces(stream);
}

void* workspace_for(aclrtStream stream, size_t size) {
  if (size == 0) return nullptr;
  void* workspace = nullptr;
  require(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
  const std::scoped_lock lock(workspace_mutex);
  workspaces.emplace(stream, workspace);
  return workspace;
}

Stream::Stream() {
  start_runtime();
  require(aclrtCreateStream(&stream_), "aclrtCreateStream");
}

Stream::~Stream() { close(stream_); }

ScopedSettings::ScopedSettings(std::initializer_list<std::pair<std::string, std::string>> settings) {
  stop_runtime();
  for (const auto& [name, value] : settings) {
    const char* earlier = std::getenv(name.c_str());
    earlier_.emplace_back(name, earlier != nullptr ? std::optional<std::string>(earlier) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }
}

ScopedSettings::~ScopedSettings() {
  stop_runtime();
  for (const auto& [name, value] : earlier_) {
    if (value) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
}

}  // namespace foothill::test
