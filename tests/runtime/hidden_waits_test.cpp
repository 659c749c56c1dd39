// Waits that a card would not make never deadlock, and a thread may be ended or starved inside a call.
#include <csignal>

#include "runtime/common.h"

namespace foothill::test {
namespace {

// Processes the stream's callbacks until it is destroyed.
class Reporter {
 public:
  explicit Reporter(aclrtStream stream) : stream_(stream) {
    require(aclrtSubscribeReport(thread_.native_handle(), stream), "aclrtSubscribeReport");
  }
  ~Reporter() { aclrtUnSubscribeReport(thread_.native_handle(), stream_); }
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;

 private:
  aclrtStream stream_;
  std::jthread thread_{[](const std::stop_token& stop) {
    while (!stop.stop_requested()) aclrtProcessReport(5);
  }};
};

float first_of(const void* device) {
  float value = 0;
  EXPECT_EQ(aclrtMemcpy(&value, 4, device, 4, ACL_MEMCPY_DEVICE_TO_HOST), 0) << recent_error();
  return value;
}

TEST(HiddenWaits, AFunctionOfTheUsersCopiesWhatEarlierWorkWrote) {
  struct Seen {
    void* address;
    std::vector<float> values{};
  };
  const auto fetch = [](void* seen) {
    static_cast<Seen*>(seen)->values.push_back(first_of(static_cast<Seen*>(seen)->address));
  };
  const auto program = [&] {
    for (const bool is_callback : {true, false}) {
      const View x = floats({1});
      const Stream stream;
      const Stream other;
      const Event event;
      std::optional<Reporter> reporter;
      if (is_callback) reporter.emplace(stream);
      Seen seen{x.address()};
      for (int i = 0; i < 3; ++i) {
        double_on(stream, x);
        ASSERT_OK(is_callback ? aclrtLaunchCallback(fetch, &seen, ACL_CALLBACK_BLOCK, stream)
                              : aclrtLaunchHostFunc(stream, fetch, &seen));
      }
      ASSERT_OK(aclrtRecordEvent(event, stream));
      ASSERT_OK(aclrtStreamWaitEvent(other, event));
      double_on(other, x);
      synchronize(other);
      EXPECT_THAT(seen.values, ElementsAre(2, 4, 8));
    }
  };
  program();
  EXPECT_EQ(findings_of(program), "");
}

TEST(HiddenWaits, ACallbackFreesWhatEarlierWorkWrote) {
  const std::string report = findings_of([] {
    void* block = nullptr;
    const Stream stream;
    const Reporter reporter(stream);
    ASSERT_OK(aclrtMalloc(&block, 64, ACL_MEM_MALLOC_HUGE_FIRST));
    ASSERT_OK(aclrtMemsetAsync(block, 64, 0, 64, stream));
    ASSERT_OK(aclrtLaunchCallback([](void* own) { EXPECT_EQ(aclrtFree(own), 0); }, block, ACL_CALLBACK_BLOCK, stream));
    synchronize(stream);
  });
  EXPECT_EQ(report, "");
}

TEST(HiddenWaits, LeaveOutWorkThatTheCallerHasYetToRelease) {
  const View x = floats({1});
  void* block = nullptr;
  const Stream stream;
  ASSERT_OK(aclrtMalloc(&block, 8 << 20, ACL_MEM_MALLOC_HUGE_FIRST));
  Gate gate(stream);
  double_on(stream, x);
  ASSERT_OK(aclrtMemsetAsync(block, 8 << 20, 1, 8 << 20, stream));
  EXPECT_EQ(first_of(x.address()), 1);
  // The fill still has its memory afterwards.
  ASSERT_OK(aclrtFree(block));
  gate.open();
  synchronize(stream);
  EXPECT_EQ(first_of(x.address()), 2);
}

TEST(HiddenWaits, FindTheWorkInALongQueueThatIsAskedAboutOften) {
  const View x = filled(ACL_FLOAT, {64}, 1);
  const View unrelated = floats({7});
  const Stream stream;
  Gate gate(stream);
  for (int64_t i = 0; i < 64; ++i) {
    ASSERT_OK(double_at(stream, static_cast<float*>(x.address()) + i, 1));
    EXPECT_EQ(first_of(unrelated.address()), 7);
  }
  gate.open();
  EXPECT_EQ(first_of(static_cast<float*>(x.address()) + 63), 2);
}

TEST(Ending, TheThreadOfCallbacksMayBeCancelledOrExit) {
  for (const bool cancels : {true, false}) {
    const Stream stream;
    pthread_t thread{};
    const auto serve = [](void*) -> void* {
      for (;;) aclrtProcessReport(-1);
    };
    ASSERT_EQ(pthread_create(&thread, nullptr, serve, nullptr), 0);
    ASSERT_OK(aclrtSubscribeReport(thread, stream));
    if (cancels) {
      pthread_cancel(thread);
    } else {
      ASSERT_OK(aclrtLaunchCallback([](void*) { pthread_exit(nullptr); }, nullptr, ACL_CALLBACK_BLOCK, stream));
    }
    void* result = &thread;
    pthread_join(thread, &result);
    EXPECT_EQ(result, cancels ? PTHREAD_CANCELED : nullptr);
    synchronize(stream);
  }
}

TEST(Ending, AStreamOutlivesAHostFunctionThatEndsItsThread) {
  const View x = floats({1});
  const Stream stream;
  for (int i = 0; i < 3; ++i) {
    ASSERT_OK(aclrtLaunchHostFunc(stream, [](void*) { pthread_exit(nullptr); }, nullptr));
    double_on(stream, x);
  }
  synchronize(stream);
  EXPECT_THAT(x.values(), ElementsAre(8));
}

TEST(Ending, AThreadThatIsCancelledInAWaitEndsAfterIt) {
  const Stream stream;
  Gate gate(stream);
  aclError status = -1;
  std::thread waiter([&] {
    pthread_cancel(pthread_self());
    status = aclrtSynchronizeStreamWithTimeout(stream, 20);
    pthread_testcancel();
    status = 0;
  });
  waiter.join();
  EXPECT_EQ(status, ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
}

TEST(Signals, NoneThatIsSentToTheProcessReachesFoothillsThreads) {
  const Stream stream;
  sigset_t blocked;
  const auto read_mask = [](void* mask) { pthread_sigmask(SIG_BLOCK, nullptr, static_cast<sigset_t*>(mask)); };
  ASSERT_OK(aclrtLaunchHostFunc(stream, read_mask, &blocked));
  synchronize(stream);
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1, SIGCHLD}) EXPECT_EQ(sigismember(&blocked, signal), 1);
  EXPECT_EQ(sigismember(&blocked, SIGSEGV), 0);
}

}  // namespace
}  // namespace foothill::test
