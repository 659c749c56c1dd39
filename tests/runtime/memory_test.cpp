#include <thread>

#include "runtime/common.h"

namespace foothill::test {
namespace {

aclError copy(void* to, const void* from, size_t bytes) {
  return aclrtMemcpy(to, bytes, from, bytes, ACL_MEMCPY_DEFAULT);
}

TEST(Memory, IsAlignedAndPadded) {
  start_runtime();
  for (const auto& [allocate, room] :
       {std::pair{&aclrtMalloc, 160}, {&aclrtMallocCached, 160}, {&aclrtMallocAlign32, 128}}) {
    void* block = nullptr;
    ASSERT_OK(allocate(&block, 100, ACL_MEM_MALLOC_NORMAL_ONLY));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % 512, 0U);
    ASSERT_OK(aclrtMemset(block, 1000, 0, room));
    EXPECT_TRUE(refused(aclrtMemset(block, 1000, 0, room + 1), 100000, "devPtr spans"));
    ASSERT_OK(aclrtFree(block));
  }
}

// Large blocks are staggered in turn, so it takes many to see every start.
TEST(Memory, BlocksOfEverySizeAreAligned) {
  start_runtime();
  for (const size_t size : {1, 300, 5000, 100'000, 3'000'000}) {
    std::array<void*, 17> blocks{};
    for (void*& block : blocks) {
      ASSERT_OK(aclrtMalloc(&block, size, ACL_MEM_MALLOC_HUGE_FIRST));
      EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % 512, 0U) << size;
    }
    for (void* block : blocks) ASSERT_OK(aclrtFree(block));
  }
}

TEST(Memory, BadRequestsAreRefused) {
  const View x = floats({1, 2});
  void* block = nullptr;
  float host[2] = {};
  EXPECT_TRUE(refused(aclrtMalloc(&block, 0, ACL_MEM_MALLOC_HUGE_FIRST), 100000, "size is 0"));
  EXPECT_TRUE(refused(aclrtMalloc(&block, SIZE_MAX, ACL_MEM_MALLOC_HUGE_FIRST), 207001, "out of memory"));
  EXPECT_EQ(aclrtMalloc(&block, size_t{1} << 50, ACL_MEM_MALLOC_HUGE_FIRST), 207001);
  EXPECT_TRUE(refused(aclrtFree(nullptr), 100000, "devPtr is null"));
  EXPECT_TRUE(refused(aclrtFree(static_cast<char*>(x.address()) + 4), 107000, "not the start"));
  EXPECT_TRUE(refused(aclrtFreeHost(x.address()), 107000, "aclrtMallocHost"));
  EXPECT_TRUE(refused(aclrtMemcpy(host, 4, x.address(), 8, ACL_MEMCPY_DEVICE_TO_HOST), 100000, "count is 8"));
  EXPECT_TRUE(refused(copy(x.address(), reinterpret_cast<void*>(64), 8), 100000, "src"));
  EXPECT_TRUE(refused(aclrtMemcpyAsync(host, 4, host + 1, 4, ACL_MEMCPY_DEFAULT, nullptr), 207000, "host"));
  ASSERT_OK(copy(nullptr, nullptr, 0));
  EXPECT_THAT(x.values(), ElementsAre(1, 2));
}

TEST(Memory, AFreedBlockIsStillKnownAfterARequestThatCannotBeMet) {
  start_runtime();
  void* block = nullptr;
  ASSERT_OK(aclrtMalloc(&block, 64, ACL_MEM_MALLOC_HUGE_FIRST));
  ASSERT_OK(aclrtFree(block));
  void* huge = nullptr;
  EXPECT_TRUE(refused(aclrtMalloc(&huge, size_t{1} << 50, ACL_MEM_MALLOC_HUGE_FIRST), 207001, "out of memory"));
  EXPECT_TRUE(refused(aclrtMallocHost(&huge, size_t{1} << 50), 207001, "out of memory"));
  EXPECT_TRUE(refused(aclrtMemset(block, 4, 0, 4), 100000, "is in memory that was freed"));
}

TEST(Memory, AFreedBlockIsNotTakenForHostMemory) {
  start_runtime();
  float value = 0;
  void* block = nullptr;
  ASSERT_OK(aclrtMalloc(&block, 64, ACL_MEM_MALLOC_HUGE_FIRST));
  ASSERT_OK(aclrtFree(block));
  EXPECT_TRUE(refused(copy(block, &value, 4), 100000, "freed"));
  EXPECT_TRUE(refused(aclrtFree(block), 107000, "not the start of a live block"));
}

TEST(Memory, TheLimitCountsOnlyLiveBlocks) {
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_MEMORY", "2m"}};
  start_runtime();
  for (int round = 0; round < 3; ++round) {
    void* blocks[2] = {};
    size_t sizes[2] = {};
    ASSERT_OK(aclrtGetMemInfo(ACL_HBM_MEM, &sizes[0], &sizes[1]));
    EXPECT_THAT(sizes, Each(2 << 20));
    ASSERT_OK(aclrtMalloc(&blocks[0], 1500 << 10, ACL_MEM_MALLOC_HUGE_FIRST));
    EXPECT_TRUE(refused(aclrtMalloc(&blocks[1], 1500 << 10, ACL_MEM_MALLOC_HUGE_FIRST), 207001, "FOOTHILL_MEMORY"));
    ASSERT_OK(aclrtFree(blocks[0]));
  }
}

TEST(Memory, CopiesWaitOnlyForWorkOnTheirBytes) {
  View evens = floats({1, 2, 3, 4});
  evens.shape = {2};
  evens.strides = {2};
  const Stream stream;
  Gate gate(stream);
  double_on(stream, evens);
  float value = 0;
  ASSERT_OK(copy(&value, static_cast<float*>(evens.address()) + 1, 4));
  EXPECT_EQ(value, 2);
  const std::jthread opener([&] { gate.open(); });
  ASSERT_OK(copy(&value, static_cast<float*>(evens.address()) + 2, 4));
  EXPECT_EQ(value, 6);
}

TEST(Memory, ScratchMayUseTheBlocksThatWereJustFreed) {
  const ScopedSettings small{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_MEMORY", "1M"}};
  // An input that the output partly overlaps is staged in the stream's own memory.
  const View all = floats({1, 2, 3});
  View x = all;
  x.shape = {2};
  View shifted = x;
  shifted.offset = 1;
  std::vector<void*> blocks;
  for (void* block = nullptr; aclrtMalloc(&block, 1 << 14, ACL_MEM_MALLOC_HUGE_FIRST) == 0;) blocks.push_back(block);
  for (void* block : blocks) ASSERT_OK(aclrtFree(block));
  ASSERT_OK(call_on(shared_stream(), PHASES(Muls), x, Scalar{2}, shifted));
  EXPECT_THAT(all.values(), ElementsAre(1, 2, 4));
}

TEST(Memory, FreeingWaitsForQueuedWork) {
  const View out = filled(ACL_FLOAT, {1 << 20}, 0);
  const Stream stream;
  ASSERT_OK(call_on(stream, PHASES(Muls), filled(ACL_FLOAT, out.shape, 3), Scalar{2}, out));
  synchronize(stream);
  EXPECT_THAT(out.values(), Each(6));
}

TEST(Memory, OrdinaryHostMemoryIsFreeWhenAnAsyncCallReturns) {
  const View x = floats({0, 0});
  float host[] = {1, 2};
  ASSERT_OK(aclrtMemcpyAsync(x.address(), 8, host, 8, ACL_MEMCPY_HOST_TO_DEVICE, shared_stream()));
  double_on(shared_stream(), x);
  ASSERT_OK(aclrtMemcpyAsync(host, 8, x.address(), 8, ACL_MEMCPY_DEVICE_TO_HOST, shared_stream()));
  EXPECT_THAT(host, ElementsAre(2, 4));

  Gate gate(shared_stream());
  ASSERT_OK(aclrtMemcpyAsync(x.address(), 8, host + 1, 4, ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE, shared_stream()));
  host[1] = -1;
  gate.open();
  EXPECT_THAT(x.values(), ElementsAre(4, 4));
}

TEST(Memory, RowsKeepTheirPitches) {
  const View x = filled(ACL_FLOAT, {2, 4}, 0);
  float host[] = {1, 2, 3, 4, 5, 6};
  ASSERT_OK(aclrtMemcpy2d(x.address(), 16, host, 12, 8, 2, ACL_MEMCPY_HOST_TO_DEVICE));
  EXPECT_THAT(x.values(), ElementsAre(1, 2, 0, 0, 4, 5, 0, 0));
  ASSERT_OK(aclrtMemcpy2dAsync(host, 4, x.address(), 16, 4, 2, ACL_MEMCPY_DEVICE_TO_HOST, shared_stream()));
  EXPECT_THAT(host, ElementsAre(1, 4, 3, 4, 5, 6));
  EXPECT_TRUE(refused(aclrtMemcpy2d(x.address(), 4, host, 12, 8, 2, ACL_MEMCPY_HOST_TO_DEVICE), 100000, "dpitch"));
  EXPECT_TRUE(refused(aclrtMemcpy2d(x.address(), SIZE_MAX / 2, host, 12, 8, 4, ACL_MEMCPY_HOST_TO_DEVICE), 100000,
                      "dst spans"));
}

TEST(Memory, FillsAndOverlappingCopiesKeepStreamOrder) {
  const View x = vector_of(ACL_UINT8, {1, 2, 3, 4, 5});
  auto* bytes = static_cast<char*>(x.address());
  ASSERT_OK(aclrtMemsetAsync(bytes + 2, 3, 0x107, 1, shared_stream()));
  ASSERT_OK(aclrtMemcpyAsync(bytes + 1, 4, bytes, 4, ACL_MEMCPY_DEVICE_TO_DEVICE, shared_stream()));
  EXPECT_THAT(x.values(), ElementsAre(1, 1, 2, 7, 4));
}

}  // namespace
}  // namespace foothill::test
