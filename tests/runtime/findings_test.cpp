// Check mode's findings about the host and the devices, each beside the correct program that is nearest to it.
#include "runtime/common.h"

namespace foothill::test {
namespace {

void upload(const Pinned& from, const View& to, aclrtStream stream) {
  require(aclrtMemcpyAsync(to.address(), Pinned::kBytes, from.data(), Pinned::kBytes, ACL_MEMCPY_DEFAULT, stream),
          "aclrtMemcpyAsync");
}

TEST(Findings, APinnedSourceMayChangeOnlyAfterAWait) {
  const ScopedSettings no_real_race{{"ASCEND_LAUNCH_BLOCKING", "1"}};
  const auto refill = [](bool waits) {
    return findings_of([&] {
      const View x = floats({1, 2, 3, 4});
      const Pinned host;
      upload(host, x, shared_stream());
      if (waits) synchronize(shared_stream());
      host.data()[3] = 1;
      synchronize(shared_stream());
    });
  };
  EXPECT_THAT(refill(false), HasSubstr("error [missing-sync] the host changed src of aclrtMemcpyAsync"));
  EXPECT_EQ(refill(true), "");
}

TEST(Findings, TheStreamItselfMayChangeAPinnedSource) {
  const std::string report = findings_of([] {
    const View x = floats({1, 2, 3, 4});
    const Pinned host;
    const Stream stream;
    const auto increment = [](void* data) { ++*static_cast<float*>(data); };
    for (int round = 0; round < 3; ++round) {
      upload(host, x, stream);
      ASSERT_OK(aclrtLaunchHostFunc(stream, increment, host.data()));
      upload(host, x, stream);
      double_on(stream, x);
      host.fetch(x, stream);
    }
    synchronize(stream);
    EXPECT_EQ(host.data()[0], 14);
  });
  EXPECT_EQ(report, "");
}

TEST(Findings, TheHostTouchesDeviceMemoryAndGoesOn) {
  const ScopedSettings cpu{{"FOOTHILL_BACKEND", "cpu"}};
  const std::string report = findings_of([] {
    const View x = floats({1, 2});
    auto* direct = static_cast<volatile float*>(x.address());
    direct[0] = 5;
    double_on(shared_stream(), x);
    synchronize(shared_stream());
    EXPECT_EQ(float{direct[0]}, 10);
  });
  EXPECT_THAT(report, AllOf(HasSubstr("error [host-access]"), HasSubstr("aclrtMalloc allocated it")));
  EXPECT_NE(report.find("[host-access]"), report.rfind("[host-access]")) << "the read is a finding of its own";
}

TEST(Findings, AnotherDevicesMemoryNeedsPeerAccess) {
  const ScopedSettings two{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_DEVICES", "2"}};
  const auto reach_across = [](bool as_peer) {
    return findings_of([&] {
      const View x = floats({1});
      ASSERT_OK(aclrtSetDevice(1) | (as_peer ? aclrtDeviceEnablePeerAccess(0, 0) : 0));
      double_on(Stream(), x);
      ASSERT_OK(aclrtSetDevice(0));
    });
  };
  EXPECT_THAT(reach_across(false),
              HasSubstr("[wrong-device] aclnnInplaceMuls: selfRef is on device 0, but stream is of device 1"));
  EXPECT_EQ(reach_across(true), "");
}

TEST(Findings, ASecondFreeIsADeadHandle) {
  const auto freed_block = [](size_t size) {
    void* block = nullptr;
    require(aclrtMalloc(&block, size, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
    require(aclrtFree(block), "aclrtFree");
    return block;
  };
  const auto names_the_first_free = AllOf(HasSubstr("error [dead-handle]"), HasSubstr("aclrtFree ended it"));
  EXPECT_THAT(findings_of([&] { EXPECT_EQ(aclrtFree(freed_block(64)), 107000); }), names_the_first_free);
  EXPECT_THAT(findings_of([&] { EXPECT_EQ(aclrtFree(freed_block(8 << 20)), 107000); }), names_the_first_free);
}

TEST(Findings, ACopyThatJustMissesABlockIsRefusedInAnyMode) {
  const ScopedSettings cpu{{"FOOTHILL_BACKEND", "cpu"}};
  const auto miss = [] {
    for (const int64_t count : {8, 1 << 16, 1 << 20}) {
      const View x = filled(ACL_FLOAT, {count}, 0);
      char* start = static_cast<char*>(x.address());
      const char byte = 0;
      EXPECT_TRUE(refused(aclrtMemcpy(start + 4 * count + 400, 1, &byte, 1, ACL_MEMCPY_HOST_TO_HOST), 100000, "block"));
      EXPECT_TRUE(refused(aclrtMemset(start - 64, 128, 1, 128), 100000, "block"));
    }
  };
  miss();
  EXPECT_THAT(findings_of(miss),
              AllOf(HasSubstr("error [out-of-bounds]"), HasSubstr("starts 64 bytes before a block")));
}

TEST(Findings, AViewLeavesItsDeclaredStorage) {
  const auto with_storage = [](int64_t stored) {
    return findings_of([&] {
      const View pool = filled(ACL_FLOAT, {100}, 0);
      const int64_t count = 8;
      aclTensor* x = aclCreateTensor(&count, 1, ACL_FLOAT, nullptr, 3, ACL_FORMAT_ND, &stored, 1, pool.address());
      ASSERT_OK(call_on(shared_stream(), PHASES(InplaceMuls), x, Scalar{2}) | aclDestroyTensor(x));
      synchronize(shared_stream());
    });
  };
  EXPECT_THAT(with_storage(10),
              HasSubstr("[not-portable] aclnnInplaceMulsGetWorkspaceSize: selfRef reaches 11 elements"));
  EXPECT_EQ(with_storage(11), "");
}

TEST(Findings, AFormatThatFollowsFromTheRankDoesNotMixAList) {
  const auto with_weight_in = [](aclFormat format) {
    return findings_of([&] {
      Views list{filled(ACL_FLOAT, {2, 1, 3, 3}, 4), floats({1, 4})};
      list[0].format = format;
      enqueue(PHASES(ForeachSqrt), list, list);
    });
  };
  EXPECT_EQ(with_weight_in(ACL_FORMAT_NCHW), "");
  EXPECT_THAT(with_weight_in(ACL_FORMAT_NHWC), HasSubstr("but the manual asks for one format"));
}

TEST(Findings, GivesTheSizeThatWasAskedFor) {
  const std::string report = findings_of([] {
    void* block = nullptr;
    ASSERT_OK(aclrtMalloc(&block, 32, ACL_MEM_MALLOC_HUGE_FIRST));
    aclrtMemset(block, 4096, 0, 4096);
  });
  EXPECT_THAT(report, HasSubstr("its block of 32 bytes"));
}

TEST(Findings, EveryAnswerOfCompleteIsAWait) {
  using Ask = bool (*)(aclrtEvent);
  const Ask by_waits = [](aclrtEvent event) {
    aclrtEventWaitStatus status{};
    return aclrtQueryEventWaitStatus(event, &status) == 0 && status == ACL_EVENT_WAIT_STATUS_COMPLETE;
  };
  const Ask by_time = [](aclrtEvent event) {
    float milliseconds = 0;
    return aclrtEventElapsedTime(&milliseconds, event, event) == 0;
  };
  for (const Ask is_complete : {by_waits, by_time}) {
    const std::string report = findings_of([&] {
      const View x = floats({1, 2, 3, 4});
      const Pinned host;
      const Stream other;
      const Event event;
      host.fetch(x, shared_stream());
      ASSERT_OK(aclrtRecordEvent(event, shared_stream()));
      ASSERT_OK(aclrtStreamWaitEvent(other, event));
      while (!is_complete(event)) recent_error();
      EXPECT_EQ(host.data()[3], 4);
    });
    EXPECT_EQ(report, "");
  }
}

TEST(Findings, DestroyedStreamsStopCountingButTheirWorkIsRemembered) {
  const auto destroy_many = [](int streams, bool waits) {
    return findings_of([&] {
      const View x = filled(ACL_UINT8, {streams}, 0);
      for (int i = 0; i < streams; ++i) {
        aclrtStream stream = nullptr;
        ASSERT_OK(aclrtCreateStream(&stream));
        ASSERT_OK(aclrtMemsetAsync(static_cast<char*>(x.address()) + i, 1, 0, 1, stream));
        ASSERT_OK(aclrtDestroyStreamForce(stream));
      }
      if (waits) require(aclrtSynchronizeDevice(), "aclrtSynchronizeDevice");
    });
  };
  EXPECT_EQ(destroy_many(4200, true), "");
  EXPECT_THAT(destroy_many(20, false), HasSubstr("[missing-sync] aclrtFree"));
}

}  // namespace
}  // namespace foothill::test

// The handler that reports a host access allocates. That is safe, since such a fault never comes from within malloc.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() { return "signal:on_fault\n"; }
