// Device memory that two processes use.
#include "runtime/partner.h"

namespace foothill::test {
namespace {

class SharedMemory : public TwoProcesses {};
INSTANTIATE_TEST_SUITE_P(Checked, SharedMemory, testing::Values("0", "1"));

constexpr size_t kPhysicalBytes = 2 << 20;

aclError try_import(const Key& key) {
  void* start = nullptr;
  start_runtime();
  return aclrtIpcMemImportByKey(&start, key.data(), 0);
}

ptrdiff_t open_files() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), std::filesystem::directory_iterator());
}

aclrtDrvMemHandle new_physical_block() {
  start_runtime();
  const aclrtPhysicalMemProp properties{{}, {}, ACL_HBM_MEM_HUGE, {0, ACL_MEM_LOCATION_TYPE_DEVICE}, 0};
  aclrtDrvMemHandle block = nullptr;
  require(aclrtMallocPhysical(&block, kPhysicalBytes, &properties, 0), "aclrtMallocPhysical");
  return block;
}

// Takes the block over.
class MappedBlock {
 public:
  explicit MappedBlock(aclrtDrvMemHandle block) : block_(block) {
    require(aclrtReserveMemAddress(&start_, kPhysicalBytes, 0, nullptr, 0), "aclrtReserveMemAddress");
    require(aclrtMapMem(start_, kPhysicalBytes, 0, block, 0), "aclrtMapMem");
  }
  ~MappedBlock() {
    EXPECT_EQ(aclrtUnmapMem(start_), 0);
    EXPECT_EQ(aclrtFreePhysical(block_) | aclrtReleaseMemAddress(start_), 0);
  }
  MappedBlock(const MappedBlock&) = delete;
  MappedBlock& operator=(const MappedBlock&) = delete;

  aclrtDrvMemHandle handle() const { return block_; }
  void* start() const { return start_; }
  void set(float number) const { require(aclrtMemcpy(start_, 4, &number, 4, ACL_MEMCPY_HOST_TO_DEVICE), "a copy"); }

 private:
  aclrtDrvMemHandle block_;
  void* start_ = nullptr;
};

TEST_P(SharedMemory, KeepsTheContentsAndQueuedWorkOfABlockOfAnySize) {
  const std::array<int64_t, 3> counts{3, 50'000, 600'000};
  const Partner partner([&](const Line& line) {
    for (const int64_t count : counts) {
      const Imported block(line.hear<Key>());
      line.hear();
      EXPECT_EQ(float_at(block.data() + count - 1), 6);
      double_now(block.data(), count);
      line.say();
    }
  });
  for (const int64_t count : counts) {
    const View before = floats({1});
    const View x = filled(ACL_FLOAT, {count}, 3);
    const View after = floats({2});
    double_on(shared_stream(), x);
    const Key key = key_of(x.address());
    partner.say(key);
    synchronize();
    partner.say();
    partner.hear();
    for (const View& each : {before, x, after}) double_on(shared_stream(), each);
    synchronize();
    EXPECT_THAT(x.values(), Each(24));
    EXPECT_EQ(before.values()[0] + after.values()[0], 6);
    ASSERT_OK(aclrtIpcMemClose(key.data()));
  }
}

TEST_P(SharedMemory, IsExportedWithoutWaitingForWorkThatTheProgramHoldsUp) {
  const Partner partner([](const Line& line) {
    const Imported block(line.hear<Key>());
    line.say(float_at(block.data()));
    line.hear();
    line.say(float_at(block.data()));
  });
  const View x = floats({3});
  Gate gate(shared_stream());
  double_on(shared_stream(), x);
  partner.say(key_of(x.address()));
  EXPECT_EQ(partner.hear<float>(), 3);
  gate.open();
  synchronize();
  partner.say();
  EXPECT_EQ(partner.hear<float>(), 6);
}

TEST_P(SharedMemory, IsOnlyForTheProcessesThatTheExporterNames) {
  const Partner named([](const Line& line) {
    const Key key = line.hear<Key>();
    EXPECT_TRUE(refused(try_import(key), 107000, "has not allowed"));
    int32_t own = 0;
    ASSERT_OK(aclrtDeviceGetBareTgid(&own));
    EXPECT_TRUE(refused(aclrtIpcMemSetImportPid(key.data(), &own, 1), 107000, "on offer"));
    line.say(own);
    line.hear();
    line.say(float_at(Imported(key).data()));
  });
  const Partner other([](const Line& line) {
    EXPECT_TRUE(refused(try_import(line.hear<Key>()), 107000, "has not allowed"));
    line.say();
  });
  const View x = floats({5});
  const Key key = key_of(x.address(), ACL_RT_IPC_MEM_EXPORT_FLAG_DEFAULT);
  named.say(key);
  auto pid = named.hear<int32_t>();
  EXPECT_EQ(pid, named.pid());
  ASSERT_OK(aclrtIpcMemSetImportPid(key.data(), &pid, 1));
  named.say();
  EXPECT_EQ(named.hear<float>(), 5);
  other.say(key);
  other.hear();
}

TEST_P(SharedMemory, IsNeverForAnotherUser) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can start a process as another user";
  const Partner partner([](const Line& line) {
    start_runtime();
    ASSERT_EQ(seteuid(65534), 0);
    EXPECT_TRUE(refused(try_import(line.hear<Key>()), 107000, "of this user"));
    line.say();
  });
  const View x = floats({5});
  partner.say(key_of(x.address()));
  partner.hear();
}

TEST_P(SharedMemory, NeedsTheWholeKeyOfABlockThatIsStillOnOffer) {
  const Partner partner([](const Line& line) {
    for (int i = 0; i < 3; ++i) {
      EXPECT_TRUE(refused(try_import(line.hear<Key>()), 107000, "names nothing"));
      line.say();
    }
  });
  std::optional<View> x = floats({5});
  const Key closed = key_of(x->address());
  const Key open = key_of(x->address());
  Key altered = open;
  altered[20] = altered[20] == '0' ? '1' : '0';
  ASSERT_OK(aclrtIpcMemClose(closed.data()));
  for (const Key& key : {closed, altered}) {
    partner.say(key);
    partner.hear();
  }
  x.reset();
  partner.say(open);
  partner.hear();
  ASSERT_OK(aclrtIpcMemClose(open.data()));
}

TEST_P(SharedMemory, OutlivesItsExporterAndLeavesNoFileOpen) {
  Partner partner([](const Line& line) {
    const View x = floats({7});
    line.say(key_of(x.address()));
    line.hear();
  });
  const Key key = partner.hear<Key>();
  start_runtime();
  const ptrdiff_t files = open_files();
  const size_t free = free_memory();
  {
    const Imported block(key);
    EXPECT_EQ(Imported(key).data(), block.data());
    EXPECT_EQ(free_memory(), free);
    partner.kill();
    double_now(block.data(), 1);
    EXPECT_EQ(float_at(block.data()), 14);
  }
  EXPECT_TRUE(refused(try_import(key), 107000, "running process"));
  EXPECT_EQ(open_files(), files);
}

TEST_P(SharedMemory, TakesAFileOnlyFromTheExportUntilTheFree) {
  key_of(floats({1}).address());
  const ptrdiff_t files = open_files();
  {
    const View x = floats({1});
    EXPECT_EQ(open_files(), files);
    for (int i = 0; i < 3; ++i) key_of(x.address());
    EXPECT_EQ(open_files(), files + 1);
  }
  EXPECT_EQ(open_files(), files);
}

TEST_P(SharedMemory, MayBeAPhysicalBlockThatIsMappedAlready) {
  const Partner partner([](const Line& line) {
    const auto shareable = line.hear<uint64_t>();
    std::array<aclrtDrvMemHandle, 2> handles{};
    start_runtime();
    EXPECT_TRUE(refused(aclrtMemImportFromShareableHandle(shareable, 0, handles.data()), 107000, "has not allowed"));
    line.say();
    line.hear();
    for (aclrtDrvMemHandle& handle : handles) ASSERT_OK(aclrtMemImportFromShareableHandle(shareable, 0, &handle));
    const MappedBlock first(handles[0]);
    const MappedBlock second(handles[1]);
    ASSERT_OK(double_at(shared_stream(), first.start(), 1));
    double_now(second.start(), 1);
    line.say();
  });
  const MappedBlock neighbour(new_physical_block());
  const MappedBlock block(new_physical_block());
  neighbour.set(1);
  block.set(3);
  ASSERT_OK(double_at(shared_stream(), block.start(), 1));
  uint64_t shareable = 0;
  ASSERT_OK(aclrtMemExportToShareableHandle(block.handle(), ACL_MEM_HANDLE_TYPE_NONE, 0, &shareable));
  synchronize();
  partner.say(shareable);
  partner.hear();
  int32_t pid = partner.pid();
  ASSERT_OK(aclrtMemSetPidToShareableHandle(shareable, &pid, 1));
  partner.say();
  partner.hear();
  EXPECT_EQ(float_at(block.start()), 24);
  EXPECT_EQ(float_at(neighbour.start()), 1);
}

TEST(Sharing, RefusesWhatItCannotExportOrImport) {
  const View x = floats({1, 2});
  const Pinned host;
  Key key{};
  const auto export_from = [&](void* start, size_t size, size_t room = 65, uint64_t flags = 0) {
    return aclrtIpcMemGetExportKey(start, size, key.data(), room, flags);
  };
  EXPECT_TRUE(refused(export_from(static_cast<float*>(x.address()) + 1, 4), 107000, "start of a live block"));
  EXPECT_TRUE(refused(export_from(host.data(), 4), 107000, "start of a live block"));
  EXPECT_TRUE(refused(export_from(x.address(), 1 << 20), 100000, "size is 1048576"));
  EXPECT_TRUE(refused(export_from(x.address(), 4, 64), 100000, "len is 64"));
  EXPECT_TRUE(refused(export_from(x.address(), 4, 65, 2), 100000, "flags is 0x2"));
  EXPECT_TRUE(refused(try_import({"no key"}), 100000, "aclrtIpcMemGetExportKey"));
  ASSERT_OK(export_from(x.address(), 4));
  EXPECT_TRUE(refused(try_import(key), 107000, "own"));
  ASSERT_OK(aclrtIpcMemClose(key.data()));
  EXPECT_TRUE(refused(aclrtIpcMemClose(key.data()), 107000, "closed already"));
}

}  // namespace
}  // namespace foothill::test
