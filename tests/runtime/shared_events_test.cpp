// Events that two processes have.
#include "runtime/partner.h"

namespace foothill::test {
namespace {

class SharedEvents : public TwoProcesses {};
INSTANTIATE_TEST_SUITE_P(Checked, SharedEvents, testing::Values("0", "1"));

class IpcEvent {
 public:
  IpcEvent() {
    start_runtime();
    require(aclrtCreateEventExWithFlag(&event_, ACL_EVENT_IPC), "aclrtCreateEventExWithFlag");
  }
  explicit IpcEvent(const Line& line) {
    start_runtime();
    require(aclrtIpcOpenEventHandle(line.hear<aclrtIpcEventHandle>(), &event_), "aclrtIpcOpenEventHandle");
  }
  ~IpcEvent() { EXPECT_EQ(aclrtDestroyEvent(event_), 0); }
  IpcEvent(const IpcEvent&) = delete;
  IpcEvent& operator=(const IpcEvent&) = delete;
  operator aclrtEvent() const { return event_; }  // NOLINT(google-explicit-constructor)

  aclrtIpcEventHandle handle() const {
    aclrtIpcEventHandle made{};
    require(aclrtIpcGetEventHandle(event_, &made), "aclrtIpcGetEventHandle");
    return made;
  }
  bool is_complete() const {
    aclrtEventRecordedStatus status{};
    require(aclrtQueryEventStatus(event_, &status), "aclrtQueryEventStatus");
    return status == ACL_EVENT_RECORDED_STATUS_COMPLETE;
  }

 private:
  aclrtEvent event_ = nullptr;
};

TEST_P(SharedEvents, OrderWorkInBothDirections) {
  const Partner partner([](const Line& line) {
    const Imported block(line.hear<Key>());
    const IpcEvent event(line);
    EXPECT_FALSE(event.is_complete());
    EXPECT_TRUE(refused(aclrtSynchronizeEventWithTimeout(event, 5), 507047, "5 ms"));
    ASSERT_OK(aclrtStreamWaitEvent(shared_stream(), event));
    ASSERT_OK(double_at(shared_stream(), block.data(), 1));
    ASSERT_OK(aclrtRecordEvent(event, shared_stream()));
    EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(shared_stream(), 5), 507046);
    line.say();
    synchronize();
  });
  const View x = floats({3});
  const Stream first;
  const Stream second;
  const IpcEvent event;
  partner.say(key_of(x.address()));
  Gate gate(first);
  double_on(first, x);
  // As PyTorch does, before it asks for the handle.
  ASSERT_OK(aclrtRecordEvent(event, first));
  partner.say(event.handle());
  partner.hear();
  ASSERT_OK(aclrtStreamWaitEvent(second, event));
  double_on(second, x);
  gate.open();
  synchronize(second);
  EXPECT_THAT(x.values(), ElementsAre(24));
  EXPECT_TRUE(event.is_complete());
}

TEST_P(SharedEvents, BindAWaitToTheRecordThatWasTheLatest) {
  const Partner partner([](const Line& line) {
    const IpcEvent event(line);
    EXPECT_TRUE(event.is_complete());
    line.say();
    line.hear();
    ASSERT_OK(aclrtStreamWaitEvent(shared_stream(), event));
    line.say();
    line.hear();
    ASSERT_OK(aclrtSynchronizeEvent(event));
    EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(shared_stream(), 20), 507046);
    line.say();
    synchronize();
  });
  const IpcEvent event;
  const Stream slow;
  partner.say(event.handle());
  partner.hear();
  Gate gate(slow);
  ASSERT_OK(aclrtRecordEvent(event, slow));
  partner.say();
  partner.hear();
  ASSERT_OK(aclrtRecordEvent(event, shared_stream()));
  partner.say();
  partner.hear();
  gate.open();
}

TEST_P(SharedEvents, CarryAFailure) {
  for (const uint64_t mode : {ACL_CONTINUE_ON_FAILURE, ACL_STOP_ON_FAILURE}) {
    stop_runtime();
    const Partner partner([](const Line& line) {
      const IpcEvent event(line);
      EXPECT_TRUE(refused(aclrtSynchronizeEvent(event), 507000, "in another process"));
      ASSERT_OK(aclrtStreamWaitEvent(shared_stream(), event));
      EXPECT_TRUE(refused(aclrtSynchronizeStream(shared_stream()), 507000, "in another process"));
      line.say();
    });
    const IpcEvent event;
    const aclrtIpcEventHandle handle = event.handle();
    ASSERT_OK(aclrtSetStreamFailureMode(shared_stream(), mode));
    ASSERT_OK(aclrtLaunchHostFunc(shared_stream(), [](void*) { throw std::logic_error("planted"); }, nullptr));
    ASSERT_OK(aclrtRecordEvent(event, shared_stream()));
    partner.say(handle);
    partner.hear();
    EXPECT_TRUE(refused(aclrtSynchronizeStream(shared_stream()), 507000, "planted"));
    ASSERT_OK(aclrtResetDevice(0));
    ASSERT_OK(aclrtSetDevice(0));
  }
}

TEST_P(SharedEvents, FailWhenTheirRecorderDies) {
  Partner partner([](const Line& line) {
    const IpcEvent event(line);
    const Gate gate(shared_stream());
    ASSERT_OK(aclrtRecordEvent(event, shared_stream()));
    // This child outlives it, as a data loader's worker may.
    if (fork() == 0) {
      EXPECT_ANY_THROW(line.hear());
      _exit(0);
    }
    line.say();
    line.hear();
  });
  const IpcEvent event;
  partner.say(event.handle());
  partner.hear();
  ASSERT_OK(aclrtStreamWaitEvent(shared_stream(), event));
  EXPECT_FALSE(event.is_complete());
  partner.kill();
  EXPECT_TRUE(refused(aclrtSynchronizeEvent(event), 507899, "ended before"));
  EXPECT_TRUE(refused(aclrtSynchronizeStream(shared_stream()), 507899, "ended before"));
}

TEST(Sharing, AnEventWorksThroughItsHandleOnEveryBackEnd) {
  const View x = floats({1});
  const IpcEvent event;
  const Stream first;
  aclrtEvent opened = nullptr;
  ASSERT_OK(aclrtIpcOpenEventHandle(event.handle(), &opened));
  Gate gate(first);
  double_on(first, x);
  ASSERT_OK(aclrtRecordEvent(event, first));
  ASSERT_OK(aclrtStreamWaitEvent(shared_stream(), opened));
  double_on(shared_stream(), x);
  EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(shared_stream(), 5), 507046);
  gate.open();
  synchronize();
  EXPECT_THAT(x.values(), ElementsAre(4));
  ASSERT_OK(aclrtDestroyEvent(opened));
}

TEST(Sharing, RefusesEventsThatWereNotMadeForIt) {
  const Event plain;
  aclrtEvent event = nullptr;
  aclrtIpcEventHandle handle{};
  EXPECT_TRUE(refused(aclrtIpcGetEventHandle(plain, &handle), 100000, "ACL_EVENT_IPC"));
  EXPECT_TRUE(refused(aclrtIpcOpenEventHandle(handle, &event), 100000, "aclrtIpcGetEventHandle"));
  EXPECT_TRUE(refused(aclrtCreateEventExWithFlag(&event, ACL_EVENT_IPC | ACL_EVENT_TIME_LINE), 100000, "alone"));
  EXPECT_TRUE(refused(aclrtCreateEventWithFlag(&event, ACL_EVENT_IPC), 100000, "alone"));
}

}  // namespace
}  // namespace foothill::test
