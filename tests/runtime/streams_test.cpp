// Streams, events and callbacks.
#include <pthread.h>

#include <thread>

#include "runtime/common.h"

namespace foothill::test {
namespace {

bool is_done(aclrtStream stream) {
  aclrtStreamStatus status{};
  require(aclrtStreamQuery(stream, &status), "aclrtStreamQuery");
  return status == ACL_STREAM_STATUS_COMPLETE;
}

bool is_reached(aclrtEvent event) {
  aclrtEventRecordedStatus status{};
  require(aclrtQueryEventStatus(event, &status), "aclrtQueryEventStatus");
  return status == ACL_EVENT_RECORDED_STATUS_COMPLETE;
}

TEST(Streams, ReturnBeforeTheWorkRuns) {
  const View x = floats({1, 2, 3, 4});
  const Pinned host;
  const Stream stream;
  Gate gate(stream);
  double_on(stream, x);
  host.fetch(x, stream);
  EXPECT_FALSE(is_done(stream));
  EXPECT_TRUE(refused(aclrtSynchronizeStreamWithTimeout(stream, 1), 507046, "1 ms"));
  EXPECT_TRUE(refused(aclrtSynchronizeDeviceWithTimeout(1), 507046, "1 ms"));
  EXPECT_EQ(host.data()[3], 0);
  gate.open();
  synchronize(stream);
  EXPECT_EQ(host.data()[3], 8);
}

TEST(Streams, DoNotHoldEachOtherUp) {
  const View x = floats({1});
  const Stream held;
  const Gate gate(held);
  double_on(nullptr, x);
  synchronize(nullptr);
  EXPECT_THAT(x.values(), ElementsAre(2));
}

TEST(Streams, MakeProgressUnwatched) {
  const View x = floats({1});
  const Stream stream;
  std::promise<void> reached;
  double_on(stream, x);
  ASSERT_OK(aclrtLaunchHostFunc(
      stream, [](void* promise) { static_cast<std::promise<void>*>(promise)->set_value(); }, &reached));
  reached.get_future().wait();
  double_on(stream, x);
  while (!is_done(stream)) std::this_thread::yield();
  EXPECT_THAT(x.values(), ElementsAre(4));
}

TEST(Streams, AFullQueueHoldsTheCallerBack) {
  const View count = vector_of(ACL_INT32, {0});
  const View one = vector_of(ACL_INT32, {1});
  constexpr int kMembers = 1000;
  constexpr int kCalls = 70;
  const Stream stream;
  Gate gate(stream);
  gate.await_stream();
  std::atomic<int> queued = 0;
  std::thread caller([&] {
    require(aclrtSetDevice(0), "aclrtSetDevice");
    const Views counts(kMembers, count);
    for (; queued < kCalls; ++queued) {
      require(call_on(stream, PHASES(ForeachAddListV2), counts, Views(kMembers, one), Scalar{1, ACL_INT32}, counts),
              "the call");
    }
  });
  // The call that brings the queue to 65,536 tasks cannot return while the gate is shut.
  while (queued < 65) std::this_thread::yield();
  EXPECT_TRUE(refused(aclrtSynchronizeStreamWithTimeout(stream, 100), 507046, "ms"));
  EXPECT_EQ(queued, 65);
  gate.open();
  caller.join();
  synchronize(stream);
  EXPECT_THAT(count.values(), ElementsAre(kCalls * kMembers));
}

TEST(Streams, ForcedDestructionDoesNotWait) {
  const View x = floats({1});
  aclrtStream stream = nullptr;
  ASSERT_OK(aclrtCreateStreamWithConfig(&stream, 99, ACL_STREAM_FAST_SYNC));
  Gate gate(stream);
  double_on(stream, x);
  ASSERT_OK(aclrtDestroyStreamForce(stream));
  EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 107017, "not a live stream"));
  EXPECT_TRUE(refused(call_on(stream, PHASES(InplaceMuls), x, Scalar{2}), 161002, "not a live stream"));
  gate.open();
  ASSERT_OK(aclrtSynchronizeDevice());
  EXPECT_THAT(x.values(), ElementsAre(2));
}

TEST(Streams, HaveALimit) {
  start_runtime();
  std::vector<aclrtStream> streams;
  aclError status = 0;
  for (aclrtStream stream = nullptr; (status = aclrtCreateStream(&stream)) == 0;) streams.push_back(stream);
  EXPECT_TRUE(refused(status, 207008, "4096"));
  for (aclrtStream stream : streams) ASSERT_OK(aclrtDestroyStream(stream));
  EXPECT_TRUE(refused(aclrtDestroyStream(nullptr), 100000, "default stream"));
}

TEST(Events, AWaitIsForTheRecordOfItsTime) {
  const View x = floats({1});
  const Stream first;
  const Stream second;
  const Event event;
  Gate gate(first);
  double_on(first, x);
  ASSERT_OK(aclrtRecordEvent(event, first) | aclrtStreamWaitEvent(second, event));
  ASSERT_OK(call_on(second, PHASES(InplaceAdds), x, Scalar{1}, Scalar{1}));
  const Gate later_gate(first);
  ASSERT_OK(aclrtRecordEvent(event, first));

  aclrtEventWaitStatus waits{};
  ASSERT_OK(aclrtQueryEventWaitStatus(event, &waits));
  EXPECT_EQ(waits, ACL_EVENT_WAIT_STATUS_NOT_READY);
  EXPECT_FALSE(is_done(second));
  gate.open();
  synchronize(second);
  EXPECT_THAT(x.values(), ElementsAre(3));
  EXPECT_TRUE(refused(aclrtSynchronizeEventWithTimeout(event, 1), 507047, "1 ms"));
}

TEST(Events, AreReachedBeforeLaterWork) {
  const Stream stream;
  const Event event;
  EXPECT_FALSE(is_reached(event));
  ASSERT_OK(aclrtSynchronizeEvent(event) | aclrtRecordEvent(event, stream));
  const Gate gate(stream);
  ASSERT_OK(aclrtSynchronizeEvent(event));
  EXPECT_TRUE(is_reached(event));
  ASSERT_OK(aclrtResetEvent(event, stream));
  EXPECT_FALSE(is_reached(event));
}

TEST(Events, TimeTheWorkBetweenThem) {
  const Stream stream;
  const Event start;
  const Event end;
  float milliseconds = 0;
  ASSERT_OK(aclrtRecordEvent(start, stream) | aclrtSynchronizeEvent(start));
  EXPECT_TRUE(refused(aclrtEventElapsedTime(&milliseconds, start, end), 107006, "endEvent"));
  Gate gate(stream);
  ASSERT_OK(aclrtRecordEvent(end, stream));
  EXPECT_TRUE(refused(aclrtEventElapsedTime(&milliseconds, start, end), 507006, "endEvent"));
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  gate.open();
  ASSERT_OK(aclrtSynchronizeEvent(end));
  ASSERT_OK(aclrtEventElapsedTime(&milliseconds, start, end));
  EXPECT_GE(milliseconds, 4.9F);
  EXPECT_TRUE(refused(aclrtEventElapsedTime(&milliseconds, end, start), 107007,
                      "before"));  // NOLINT(readability-suspicious-call-argument)
}

TEST(Events, KeepToTheirFlags) {
  start_runtime();
  aclrtEvent event = nullptr;
  aclrtEventStatus status{};
  ASSERT_OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_TIME_LINE));
  EXPECT_TRUE(is_reached(event));
  EXPECT_TRUE(refused(aclrtStreamWaitEvent(nullptr, event), 100000, "ACL_EVENT_SYNC"));
  EXPECT_TRUE(refused(aclrtQueryEvent(event, &status), 100000, "aclrtCreateEventExWithFlag"));
  ASSERT_OK(aclrtDestroyEvent(event));
  EXPECT_TRUE(refused(aclrtDestroyEvent(event), 107017, "not a live event"));
}

TEST(Callbacks, AHostFunctionSeesEarlierWorkAndMayNotWait) {
  const View x = floats({1, 2, 3, 4});
  const Pinned host;
  const Stream stream;
  struct Seen {
    const float* source;
    aclrtStream stream;
    float value = 0;
    aclError status = 0;
  } seen{host.data(), stream};
  double_on(stream, x);
  host.fetch(x, stream);
  const auto look = [](void* argument) {
    auto& into = *static_cast<Seen*>(argument);
    into.value = into.source[3];
    into.status = aclrtSynchronizeStream(into.stream);
  };
  ASSERT_OK(aclrtLaunchHostFunc(stream, look, &seen));
  synchronize(stream);
  EXPECT_EQ(seen.value, 8);
  EXPECT_EQ(seen.status, 207000);
}

TEST(Callbacks, AnExceptionSurfacesOnceAndDropsNoWork) {
  const View x = floats({1});
  const Stream stream;
  ASSERT_OK(aclrtLaunchHostFunc(stream, [](void*) { throw std::logic_error("the user's fault"); }, nullptr));
  double_on(stream, x);
  EXPECT_TRUE(
      refused(aclrtSynchronizeStream(stream), 507000, "aclrtLaunchHostFunc: unexpected exception: the user's fault"));
  double_on(stream, x);
  synchronize(stream);
  EXPECT_THAT(x.values(), ElementsAre(4));
}

TEST(Callbacks, RunOnTheSubscribedThread) {
  const Stream stream;
  const auto self = static_cast<uint64_t>(pthread_self());
  std::thread::id ran_on;
  const auto note = [](void* id) { *static_cast<std::thread::id*>(id) = std::this_thread::get_id(); };
  EXPECT_TRUE(refused(aclrtLaunchCallback(note, &ran_on, ACL_CALLBACK_BLOCK, stream), 107015, "aclrtSubscribeReport"));
  EXPECT_TRUE(refused(aclrtProcessReport(1), 107012, "no stream"));
  ASSERT_OK(aclrtSubscribeReport(self, stream));
  EXPECT_TRUE(refused(aclrtSubscribeReport(self, stream), 107011, "already"));
  EXPECT_TRUE(refused(aclrtProcessReport(1), 507012, "1 ms"));
  ASSERT_OK(aclrtLaunchCallback(note, &ran_on, ACL_CALLBACK_BLOCK, stream));
  EXPECT_FALSE(is_done(stream));
  ASSERT_OK(aclrtProcessReport(-1));
  EXPECT_EQ(ran_on, std::this_thread::get_id());
  ASSERT_OK(aclrtUnSubscribeReport(self, stream));
}

}  // namespace
}  // namespace foothill::test
