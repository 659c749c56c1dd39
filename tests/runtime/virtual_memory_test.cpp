#include <set>
#include <thread>

#include "runtime/graphs.h"

namespace foothill::test {
namespace {

constexpr size_t kGranuleBytes = 2 << 20;
constexpr int64_t kGranuleFloats = kGranuleBytes / sizeof(float);

aclrtPhysicalMemProp on_device(uint32_t device = 0) {
  return {ACL_MEM_HANDLE_TYPE_NONE,
          ACL_MEM_ALLOCATION_TYPE_PINNED,
          ACL_HBM_MEM_HUGE,
          {device, ACL_MEM_LOCATION_TYPE_DEVICE},
          0};
}

// Four granules of addresses, and two physical blocks of one granule each. It unmaps whatever is left.
class Reserved {
 public:
  Reserved() {
    start_runtime();
    require(aclrtReserveMemAddress(&start_, 4 * kGranuleBytes, 0, nullptr, 1), "aclrtReserveMemAddress");
    const aclrtPhysicalMemProp properties = on_device();
    for (void*& block : blocks_) require(aclrtMallocPhysical(&block, kGranuleBytes, &properties, 0), "the block");
  }
  ~Reserved() {
    while (!mapped_.empty()) EXPECT_EQ(unmap(*mapped_.begin()), 0);
    for (void* block : blocks_) EXPECT_EQ(aclrtFreePhysical(block), 0);
    EXPECT_EQ(aclrtReleaseMemAddress(start_), 0);
  }
  Reserved(const Reserved&) = delete;
  Reserved& operator=(const Reserved&) = delete;

  float* at(int granule) const { return static_cast<float*>(start_) + granule * kGranuleFloats; }
  aclrtDrvMemHandle block(int which) const { return blocks_[which]; }

  aclError map(int granule, int which) {
    const aclError status = aclrtMapMem(at(granule), kGranuleBytes, 0, blocks_[which], 0);
    if (status == 0) mapped_.insert(granule);
    return status;
  }
  aclError unmap(int granule) {
    mapped_.erase(granule);
    return aclrtUnmapMem(at(granule));
  }

 private:
  void* start_ = nullptr;
  std::array<aclrtDrvMemHandle, 2> blocks_{};
  std::set<int> mapped_;
};

aclError put(float* to, const std::vector<float>& values) {
  const size_t bytes = values.size() * sizeof(float);
  return aclrtMemcpy(to, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE);
}

std::vector<float> floats_at(const float* from, size_t count) {
  std::vector<float> values(count);
  const size_t bytes = count * sizeof(float);
  require(aclrtMemcpy(values.data(), bytes, from, bytes, ACL_MEMCPY_DEVICE_TO_HOST), "aclrtMemcpy");
  return values;
}

class VirtualMemory : public testing::Test {
  ScopedSettings settings_{{"FOOTHILL_MEMORY", "16M"}};
};

TEST_F(VirtualMemory, TellsItsGranularityBeforeADeviceIsSet) {
  aclrtPhysicalMemProp properties = on_device();
  size_t granularity = 0;
  ASSERT_OK(aclrtMemGetAllocationGranularity(&properties, ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED, &granularity));
  EXPECT_EQ(granularity, kGranuleBytes);
  start_runtime();  // so that the fixture stops it
}

TEST_F(VirtualMemory, ChargesForPhysicalMemoryAndNotForAddresses) {
  const ScopedSettings cpu{{"FOOTHILL_BACKEND", "cpu"}};
  start_runtime();
  void* start = nullptr;
  ASSERT_OK(aclrtReserveMemAddress(&start, (size_t{64} << 30) + 1, 0, nullptr, 0));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(start) % kGranuleBytes, 0U);
  EXPECT_EQ(free_memory(), size_t{16} << 20);

  const aclrtPhysicalMemProp properties = on_device();
  aclrtDrvMemHandle blocks[2] = {};
  ASSERT_OK(aclrtMallocPhysical(&blocks[0], (8 << 20) + 1, &properties, 0));
  EXPECT_EQ(free_memory(), size_t{6} << 20);
  EXPECT_TRUE(refused(aclrtMallocPhysical(&blocks[1], 8 << 20, &properties, 0), 207001, "FOOTHILL_MEMORY"));
  ASSERT_OK(aclrtFreePhysical(blocks[0]));
  EXPECT_EQ(free_memory(), size_t{16} << 20);
  ASSERT_OK(aclrtReleaseMemAddress(start));
}

TEST_F(VirtualMemory, MappingsEndToEndAreOneAllocation) {
  Reserved memory;
  float* seam = memory.at(1) - 2;
  ASSERT_OK(memory.map(0, 0));
  EXPECT_TRUE(refused(double_at(shared_stream(), seam, 4), 161002, "only 8 are mapped"));
  ASSERT_OK(memory.map(1, 1));
  ASSERT_OK(put(seam, {1, 2, 3, 4}));
  ASSERT_OK(double_at(shared_stream(), seam, 4));
  EXPECT_THAT(floats_at(seam, 4), ElementsAre(2, 4, 6, 8));

  ASSERT_OK(memory.unmap(1));
  ASSERT_OK(memory.map(2, 1));
  EXPECT_TRUE(refused(double_at(shared_stream(), seam, 4), 161002, "only 8 are mapped"));
  EXPECT_TRUE(refused(aclrtMemset(memory.at(0), SIZE_MAX, 0, 3 * kGranuleBytes), 100000, "are mapped"));
  EXPECT_TRUE(refused(put(memory.at(1), {1}), 100000, "no memory is mapped"));
  EXPECT_TRUE(refused(double_at(shared_stream(), memory.at(3), 1), 161002, "no memory is mapped"));
}

TEST_F(VirtualMemory, ContentsBelongToThePhysicalBlock) {
  Reserved memory;
  for (const int which : {0, 1}) {
    ASSERT_OK(memory.map(0, which));
    ASSERT_OK(put(memory.at(0), {static_cast<float>(which + 1)}));
    ASSERT_OK(memory.unmap(0));
  }
  ASSERT_OK(memory.map(3, 0) | memory.map(2, 1));
  EXPECT_THAT(floats_at(memory.at(3), 1), ElementsAre(1));
  EXPECT_THAT(floats_at(memory.at(2), 1), ElementsAre(2));
}

TEST_F(VirtualMemory, UnmappingWaitsForQueuedWork) {
  Reserved memory;
  ASSERT_OK(memory.map(0, 0));
  ASSERT_OK(put(memory.at(0), {3}));
  const Stream stream;
  Gate gate(stream);
  ASSERT_OK(double_at(stream, memory.at(0), kGranuleFloats));
  const std::jthread opener([&] { gate.open(); });
  ASSERT_OK(memory.unmap(0));
  ASSERT_OK(memory.map(1, 0));
  EXPECT_THAT(floats_at(memory.at(1), 1), ElementsAre(6));
}

// Taken for separate memory, the calls through each address would fuse, and the two groups would run side by side.
TEST_F(VirtualMemory, WorkThroughTwoAddressesOfOneBlockKeepsItsOrder) {
  Reserved memory;
  ASSERT_OK(memory.map(0, 0) | memory.map(2, 0));
  ASSERT_OK(aclrtMemset(memory.at(0), kGranuleBytes, 0, kGranuleBytes));
  const Stream stream;
  Gate gate(stream);
  gate.await_stream();
  for (int i = 0; i < 3; ++i) {
    aclTensor* alias = floats_tensor(memory.at(2), kGranuleFloats);
    ASSERT_OK(call_on(stream, PHASES(InplaceAdds), alias, Scalar{1}, Scalar{1}));
    ASSERT_OK(aclDestroyTensor(alias));
    ASSERT_OK(double_at(stream, memory.at(0), kGranuleFloats));
  }
  const std::jthread opener([&] { gate.open(); });
  EXPECT_THAT(floats_at(memory.at(2), kGranuleFloats), Each(14));
}

TEST_F(VirtualMemory, AGraphKeepsWhatWasUnmappedAndFreed) {
  const View out = floats({0});
  const Stream stream;
  const size_t before = free_memory();
  std::optional<Captured> graph;
  float* start = nullptr;
  {
    Reserved memory;
    start = memory.at(0);
    ASSERT_OK(memory.map(0, 0));
    ASSERT_OK(put(start, {3}));
    graph.emplace(stream, [&] {
      ASSERT_OK(memory.map(1, 1));
      ASSERT_OK(double_at(stream, start, 1));
      ASSERT_OK(aclrtMemcpyAsync(out.address(), 4, start, 4, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
    });
  }
  EXPECT_EQ(free_memory(), before - kGranuleBytes);
  EXPECT_TRUE(refused(put(start, {1}), 100000, "no memory is mapped"));
  graph->replay();
  EXPECT_THAT(out.values(), ElementsAre(6));
  graph.reset();
  EXPECT_EQ(free_memory(), before);
}

TEST_F(VirtualMemory, AGraphSeesWhatIsMappedAtItsAddressesNow) {
  Reserved memory;
  const Stream stream;
  ASSERT_OK(memory.map(0, 0));
  std::optional<Captured> graph;
  graph.emplace(stream, [&] { ASSERT_OK(double_at(stream, memory.at(0), 1)); });
  ASSERT_OK(memory.unmap(0));
  ASSERT_OK(memory.map(0, 1));
  ASSERT_OK(put(memory.at(0), {5}));
  graph->replay();
  graph.reset();
  EXPECT_THAT(floats_at(memory.at(0), 1), ElementsAre(10));
}

TEST_F(VirtualMemory, BadRequestsAreRefused) {
  Reserved memory;
  const View x = floats({1});
  void* made = nullptr;
  EXPECT_TRUE(refused(aclrtReserveMemAddress(&made, 0, 0, nullptr, 0), 100000, "size is 0"));
  EXPECT_TRUE(refused(aclrtReserveMemAddress(&made, SIZE_MAX, 0, nullptr, 0), 207001, "out of memory"));
  EXPECT_TRUE(refused(aclrtReserveMemAddress(&made, 1, 4096, nullptr, 0), 100000, "alignment is 4096"));
  EXPECT_TRUE(refused(aclrtReserveMemAddress(&made, 1, 0, &made, 0), 100000, "expectPtr"));
  EXPECT_TRUE(refused(aclrtReserveMemAddress(&made, 1, 0, nullptr, 2), 100000, "flags is 2"));

  aclrtPhysicalMemProp properties = on_device(7);
  EXPECT_TRUE(refused(aclrtMallocPhysical(&made, 1, nullptr, 0), 100000, "prop is null"));
  EXPECT_TRUE(refused(aclrtMallocPhysical(&made, 1, &properties, 0), 107001, "prop->location.id is 7"));
  properties.location = {0, ACL_MEM_LOCATION_TYPE_HOST};
  EXPECT_TRUE(refused(aclrtMallocPhysical(&made, 1, &properties, 0), 207000, "prop->location.type"));
  EXPECT_EQ(made, nullptr);

  void* block = memory.block(0);
  EXPECT_TRUE(refused(aclrtMapMem(memory.at(0) + 1024, kGranuleBytes, 0, block, 0), 107008, "multiple of 2097152"));
  EXPECT_TRUE(refused(aclrtMapMem(memory.at(0), 2 * kGranuleBytes, 0, block, 0), 100000, "all of its physical"));
  EXPECT_TRUE(refused(aclrtMapMem(memory.at(0), kGranuleBytes, 4096, block, 0), 100000, "offset is 4096"));
  EXPECT_TRUE(refused(aclrtMapMem(x.address(), kGranuleBytes, 0, block, 0), 107000, "not in a live reservation"));
  EXPECT_TRUE(refused(aclrtMapMem(memory.at(0), kGranuleBytes, 0, shared_stream(), 0), 107017, "handle"));

  properties = on_device();
  ASSERT_OK(aclrtMallocPhysical(&made, 2 * kGranuleBytes, &properties, 0));
  EXPECT_TRUE(refused(aclrtMapMem(memory.at(3), 2 * kGranuleBytes, 0, made, 0), 107000, "its reservation ends"));
  ASSERT_OK(memory.map(1, 0));
  EXPECT_TRUE(refused(aclrtMapMem(memory.at(0), 2 * kGranuleBytes, 0, made, 0), 107000, "mapped already"));
  ASSERT_OK(aclrtFreePhysical(made));
  EXPECT_TRUE(refused(aclrtFreePhysical(made), 107017, "handle"));

  EXPECT_TRUE(refused(aclrtFree(memory.at(1)), 107000, "not the start of a live block"));
  EXPECT_TRUE(refused(aclrtUnmapMem(memory.at(0)), 107000, "not the start of a live mapping"));
  EXPECT_TRUE(refused(aclrtUnmapMem(x.address()), 107000, "not the start of a live mapping"));
  EXPECT_TRUE(refused(aclrtFreePhysical(block), 107000, "still mapped"));
  EXPECT_TRUE(refused(aclrtReleaseMemAddress(memory.at(0)), 107000, "still has memory mapped"));
  EXPECT_TRUE(refused(aclrtReleaseMemAddress(memory.at(1)), 107000, "not the start of a live reservation"));
}

TEST_F(VirtualMemory, GivesNoFindingWhenUsedRightly) {
  const std::string report = findings_of([] {
    Reserved memory;
    ASSERT_OK(memory.map(0, 0) | memory.map(1, 1));
    ASSERT_OK(put(memory.at(1) - 1, {1, 2}));
    ASSERT_OK(double_at(shared_stream(), memory.at(1) - 1, 2));
    synchronize();
    ASSERT_OK(memory.unmap(1));
    ASSERT_OK(memory.map(3, 1));
    EXPECT_THAT(floats_at(memory.at(3), 1), ElementsAre(4));
  });
  EXPECT_EQ(report, "");
}

TEST_F(VirtualMemory, IsWatchedByCheckMode) {
  const std::string report = findings_of([] {
    Reserved memory;
    ASSERT_OK(memory.map(0, 0));
    ASSERT_OK(double_at(shared_stream(), memory.at(0), 1));
    ASSERT_OK(memory.unmap(0));
    EXPECT_TRUE(refused(put(memory.at(0), {1}), 100000, "no memory is mapped"));

    void* start = nullptr;
    aclrtDrvMemHandle block = nullptr;
    const aclrtPhysicalMemProp properties = on_device();
    ASSERT_OK(aclrtReserveMemAddress(&start, 1, 0, nullptr, 0) | aclrtMallocPhysical(&block, 1, &properties, 0));
    ASSERT_OK(aclrtMapMem(start, 1, 0, block, 0));
  });
  EXPECT_THAT(report, AllOf(HasSubstr("[uninitialized] aclnnInplaceMuls"), HasSubstr("[missing-sync] aclrtUnmapMem"),
                            HasSubstr("[out-of-bounds] aclrtMemcpy"), HasSubstr("aclrtUnmapMem ended it"),
                            HasSubstr("[leak] the reservation"), HasSubstr("[leak] the physical memory"),
                            HasSubstr("[leak] the mapping")));
}

}  // namespace
}  // namespace foothill::test
