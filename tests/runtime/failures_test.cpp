// Where a failure of queued work shows, and what it stops.
#include "aclnnop/aclnn_index_select.h"
#include "runtime/common.h"

namespace foothill::test {
namespace {

constexpr int kBadIndex = ACL_ERROR_RT_VECTOR_CORE_EXCEPTION;
constexpr const char* kItsMessage = "aclnnIndexSelect found the index 7";

class Failures : public testing::Test {
 protected:
  void queue_bad_index(aclrtStream stream) const {
    require(call_on(stream, PHASES(IndexSelect), table_, int64_t{0}, index_, row_), "IndexSelect");
  }

 private:
  const View table_ = floats({1, 2});
  const View index_ = vector_of(ACL_INT64, {7});
  const View row_ = floats({0});
};

void fail_in_a_function(aclrtStream stream) {
  require(aclrtLaunchHostFunc(stream, [](void*) { throw std::logic_error("planted"); }, nullptr), "a launch");
}

TEST_F(Failures, PassThroughEventsToEveryStreamThatWaits) {
  const Stream failing;
  const Stream waiters[2];
  const Stream further;
  const Stream unrelated;
  const Event events[2];
  queue_bad_index(failing);
  for (const Stream& waiter : waiters) follow(waiter, failing, events[0]);
  follow(further, waiters[1], events[1]);
  ASSERT_OK(aclrtSynchronizeStream(unrelated));
  for (const Stream* stream : {&further, &waiters[0], &waiters[1], &failing}) {
    EXPECT_TRUE(refused(aclrtSynchronizeStream(*stream), kBadIndex, kItsMessage));
    ASSERT_OK(aclrtSynchronizeStream(*stream));
  }
}

TEST_F(Failures, StayWithAnEventAfterTheirOwnStreamHasReportedThem) {
  const Stream failing;
  const Stream waiter;
  const Event event;
  queue_bad_index(failing);
  ASSERT_OK(aclrtRecordEvent(event, failing));
  EXPECT_TRUE(refused(aclrtSynchronizeStream(failing), kBadIndex, kItsMessage));
  ASSERT_OK(aclrtStreamWaitEvent(waiter, event));
  EXPECT_TRUE(refused(aclrtSynchronizeStream(waiter), kBadIndex, kItsMessage));
  EXPECT_TRUE(refused(aclrtSynchronizeEvent(event), kBadIndex, kItsMessage));
  follow(waiter, failing, event);
  ASSERT_OK(aclrtSynchronizeStream(waiter));
}

TEST_F(Failures, LeaveAnEarlierEventAlone) {
  const Stream failing;
  const Stream waiter;
  const Event event;
  ASSERT_OK(aclrtRecordEvent(event, failing));
  fail_in_a_function(failing);
  EXPECT_TRUE(refused(aclrtSynchronizeStream(failing), 507000, "aclrtLaunchHostFunc: unexpected exception: planted"));
  ASSERT_OK(aclrtStreamWaitEvent(waiter, event) | aclrtSynchronizeStream(waiter) | aclrtSynchronizeEvent(event));
}

TEST_F(Failures, AfterAnEventAreNotLostWithTheOneBeforeIt) {
  const Stream failing;
  const Event event;
  queue_bad_index(failing);
  ASSERT_OK(aclrtRecordEvent(event, failing));
  fail_in_a_function(failing);
  Gate gate(failing);
  gate.await_stream();
  gate.open();
  EXPECT_TRUE(refused(aclrtSynchronizeEvent(event), kBadIndex, kItsMessage));
  EXPECT_TRUE(refused(aclrtSynchronizeStream(failing), 507000, "planted"));
  ASSERT_OK(aclrtSynchronizeStream(failing));
}

TEST_F(Failures, ShowInAPollThatFindsTheWorkDone) {
  const Stream failing;
  const Event event;
  aclError polled = 0;
  queue_bad_index(failing);
  for (aclrtStreamStatus status = ACL_STREAM_STATUS_NOT_READY; status != ACL_STREAM_STATUS_COMPLETE;)
    polled = aclrtStreamQuery(failing, &status);
  EXPECT_TRUE(refused(polled, kBadIndex, kItsMessage));
  queue_bad_index(failing);
  ASSERT_OK(aclrtRecordEvent(event, failing));
  for (aclrtEventRecordedStatus status{}; status != ACL_EVENT_RECORDED_STATUS_COMPLETE;)
    polled = aclrtQueryEventStatus(event, &status);
  EXPECT_TRUE(refused(polled, kBadIndex, kItsMessage));
  aclrtEventWaitStatus waits{};
  EXPECT_TRUE(refused(aclrtQueryEventWaitStatus(event, &waits), kBadIndex, kItsMessage));
}

TEST_F(Failures, StopTheWholeContextUntilTheDeviceIsReset) {
  const View x = floats({1});
  const Stream failing;
  const Stream other;
  const Event event;
  ASSERT_OK(aclrtSetStreamFailureMode(failing, ACL_STOP_ON_FAILURE));
  Gate gate(failing);
  queue_bad_index(failing);
  bool has_run = false;
  ASSERT_OK(aclrtLaunchHostFunc(failing, [](void* flag) { *static_cast<bool*>(flag) = true; }, &has_run));
  follow(other, failing, event);
  double_on(other, x);
  gate.open();

  EXPECT_TRUE(refused(aclrtSynchronizeStream(other), kBadIndex, kItsMessage));
  float host = 0;
  EXPECT_TRUE(refused(aclrtSynchronizeStream(other), kBadIndex, kItsMessage));
  EXPECT_TRUE(refused(aclrtSynchronizeStream(nullptr), kBadIndex, kItsMessage));
  EXPECT_TRUE(refused(aclrtMemcpy(&host, 4, x.address(), 4, ACL_MEMCPY_DEVICE_TO_HOST), kBadIndex, kItsMessage));
  EXPECT_TRUE(refused(call_on(other, PHASES(InplaceMuls), x, Scalar{2}), 361001, kItsMessage));

  ASSERT_OK(aclrtResetDevice(0) | aclrtSetDevice(0));
  EXPECT_FALSE(has_run);
  EXPECT_THAT(x.values(), ElementsAre(1));
  double_on(failing, x);
  synchronize(failing);
  EXPECT_THAT(x.values(), ElementsAre(2));
}

TEST_F(Failures, StopNoOtherContextAndLetTheirOwnBeDestroyed) {
  const View x = floats({1});
  aclrtContext before = nullptr;
  aclrtContext stopped = nullptr;
  ASSERT_OK(aclrtGetCurrentContext(&before));
  ASSERT_OK(aclrtCreateContext(&stopped, 0));
  ASSERT_OK(aclrtSetStreamFailureMode(nullptr, ACL_STOP_ON_FAILURE));
  fail_in_a_function(nullptr);
  EXPECT_TRUE(refused(aclrtSynchronizeStream(nullptr), 507000, "planted"));
  ASSERT_OK(aclrtSetCurrentContext(before));
  double_on(shared_stream(), x);
  EXPECT_THAT(x.values(), ElementsAre(2));
  ASSERT_OK(aclrtDestroyContext(stopped));
}

TEST_F(Failures, ThatNobodyHasSeenShowInTheReset) {
  const Stream failing;
  ASSERT_OK(aclrtSetStreamFailureMode(failing, ACL_STOP_ON_FAILURE));
  queue_bad_index(failing);
  EXPECT_TRUE(refused(aclrtResetDevice(0), kBadIndex, kItsMessage));
  ASSERT_OK(aclrtSetDevice(0) | aclrtSynchronizeDevice());
}

}  // namespace
}  // namespace foothill::test
