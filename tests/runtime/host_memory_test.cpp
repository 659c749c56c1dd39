// Host memory that the program registers.
#include "runtime/common.h"

namespace foothill::test {
namespace {

// The largest page of any system, as a number of floats.
constexpr size_t kPageFloats = 16384;
constexpr size_t kPageBytes = kPageFloats * sizeof(float);

struct alignas(kPageBytes) Pages {
  std::array<float, 2 * kPageFloats> numbers{};
};

void work_in_mapped_memory(float* host) {
  const View x = floats({3});
  void* mapped = nullptr;
  ASSERT_OK(aclrtHostRegister(host, kPageBytes, ACL_HOST_REGISTER_MAPPED, &mapped));
  ASSERT_OK(aclrtMemcpyAsync(mapped, 4, x.address(), 4, ACL_MEMCPY_DEVICE_TO_DEVICE, shared_stream()));
  ASSERT_OK(double_at(shared_stream(), mapped, 1));
  float fetched = 0;
  ASSERT_OK(aclrtMemcpyAsync(&fetched, 4, mapped, 4, ACL_MEMCPY_DEVICE_TO_HOST, shared_stream()));
  synchronize();
  EXPECT_EQ(fetched, 6);
  EXPECT_EQ(host[0], 6);
  ASSERT_OK(aclrtHostUnregister(host));
}

TEST(HostMemory, ServesOperatorsOnceItIsMapped) {
  const auto program = [] {
    start_runtime();
    work_in_mapped_memory(std::make_unique<Pages>()->numbers.data());
    void* pinned = nullptr;
    ASSERT_OK(aclrtMallocHost(&pinned, kPageBytes));
    work_in_mapped_memory(static_cast<float*>(pinned));
    ASSERT_OK(aclrtFreeHost(pinned));
  };
  program();
  EXPECT_EQ(findings_of(program), "");
}

TEST(HostMemory, ServesThemNoFurtherAndNoLonger) {
  start_runtime();
  float* host = nullptr;
  void* mapped = nullptr;
  ASSERT_OK(aclrtMallocHost(reinterpret_cast<void**>(&host), 2 * kPageBytes));
  ASSERT_OK(aclrtHostRegisterV2(host, kPageBytes, ACL_HOST_REG_MAPPED));
  ASSERT_OK(aclrtHostRegisterV2(host + kPageFloats, kPageBytes, ACL_HOST_REG_PINNED));
  EXPECT_TRUE(refused(aclrtHostGetDevicePointer(host + kPageFloats, &mapped, 0), 107000, "as mapped"));
  ASSERT_OK(aclrtHostGetDevicePointer(host + 1, &mapped, 0));
  EXPECT_TRUE(refused(double_at(shared_stream(), mapped, kPageFloats), 161002, "past the end"));
  host[1] = 4;
  ASSERT_OK(double_at(shared_stream(), mapped, 1));
  ASSERT_OK(aclrtHostUnregister(host));
  EXPECT_EQ(host[1], 8);
  EXPECT_TRUE(refused(double_at(shared_stream(), mapped, 1), 161002, "pinned host memory"));
  synchronize();
  ASSERT_OK(aclrtFreeHost(host));
  EXPECT_TRUE(refused(aclrtHostUnregister(host + kPageFloats), 107000, "start of registered memory"));
}

TEST(HostMemory, TakesCopiesThatDoNotWaitWhileItIsRegistered) {
  const View x = floats({1, 2});
  std::array<float, 2> host{};
  ASSERT_OK(aclrtHostRegisterV2(host.data(), sizeof host, ACL_HOST_REG_PINNED));
  Gate gate(shared_stream());
  ASSERT_OK(aclrtMemcpyAsync(host.data(), 8, x.address(), 8, ACL_MEMCPY_DEVICE_TO_HOST, shared_stream()));
  EXPECT_THAT(host, Each(0));
  gate.open();
  synchronize();
  EXPECT_THAT(host, ElementsAre(1, 2));
  EXPECT_TRUE(refused(aclrtFreeHost(host.data()), 107000, "aclrtMallocHost"));
  ASSERT_OK(aclrtHostUnregister(host.data()));
  ASSERT_OK(aclrtMemcpy(x.address(), 4, &host[1], 4, ACL_MEMCPY_HOST_TO_DEVICE));
  EXPECT_THAT(x.values(), Each(2));
}

TEST(HostMemory, IsRefusedWhereItCannotBeRegistered) {
  const View x = floats({1});
  const auto pages = std::make_unique<Pages>();
  float* host = pages->numbers.data();
  EXPECT_TRUE(refused(aclrtHostRegisterV2(host, 0, ACL_HOST_REG_PINNED), 100000, "size is 0"));
  EXPECT_TRUE(refused(aclrtHostRegisterV2(host, SIZE_MAX, ACL_HOST_REG_PINNED), 100000, "ptr"));
  EXPECT_TRUE(refused(aclrtHostRegisterV2(host, 4, 1), 100000, "flag is 0x1"));
  EXPECT_TRUE(refused(aclrtHostRegisterV2(host + 1, 4, ACL_HOST_REG_MAPPED), 107008, "start on a page"));
  EXPECT_TRUE(refused(aclrtHostRegisterV2(x.address(), 4, ACL_HOST_REG_PINNED), 107000, "ordinary host memory"));
  ASSERT_OK(aclrtHostRegisterV2(host + 4, 16, ACL_HOST_REG_PINNED));
  EXPECT_TRUE(refused(aclrtHostRegisterV2(host, 20, ACL_HOST_REG_PINNED), 107000, "registered already"));
  EXPECT_TRUE(refused(aclrtHostUnregister(host + 5), 107000, "start of registered memory"));
  ASSERT_OK(aclrtHostUnregister(host + 4));
}

TEST(HostMemory, IsFollowedByCheckMode) {
  std::array<float, 2> host{};
  const std::string findings = findings_of([&] {
    const View x = floats({1});
    for (float& each : host) ASSERT_OK(aclrtHostRegisterV2(&each, 4, ACL_HOST_REG_PINNED));
    ASSERT_OK(aclrtMemcpyAsync(host.data(), 4, x.address(), 4, ACL_MEMCPY_DEVICE_TO_HOST, shared_stream()));
    ASSERT_OK(aclrtHostUnregister(host.data()));
    synchronize();
  });
  EXPECT_THAT(findings, HasSubstr("[missing-sync] aclrtHostUnregister"));
  EXPECT_THAT(findings, HasSubstr("from aclrtHostRegisterV2 was never released"));
}

}  // namespace
}  // namespace foothill::test
