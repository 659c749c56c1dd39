// Streams that wait for a value or an external event.
#include "aclnnop/aclnn_index_select.h"
#include "runtime/graphs.h"

namespace foothill::test {
namespace {

TEST(Values, HoldAStreamUntilAnotherWritesThemAndNotTheHost) {
  const View x = floats({1});
  const View cell = zero_cell();
  const Stream waiter;
  const Stream writer;
  wait_for_one(waiter, cell);
  double_on(waiter, x);
  EXPECT_TRUE(refused(aclrtSynchronizeStreamWithTimeout(waiter, 20), 507046, "not done"));
  write_value(writer, cell, 2);
  add_on(writer, x, 10);
  write_value(writer, cell, 1);
  synchronize(waiter);
  EXPECT_THAT(x.values(), ElementsAre(22));
  EXPECT_THAT(cell.values(), ElementsAre(1));
}

TEST(Values, AreComparedAsTheFlagSaysOnAllTheirBits) {
  constexpr uint64_t kHigh = uint64_t{1} << 63;
  const struct {
    uint32_t flag;
    uint64_t wanted, holding, ending;
  } cases[] = {{ACL_STREAM_WAIT_VALUE_GEQ, 5, 4, 5},
               {ACL_STREAM_WAIT_VALUE_GEQ, 5, 0, kHigh},
               {ACL_STREAM_WAIT_VALUE_EQ, 5, kHigh + 5, 5},
               {ACL_STREAM_WAIT_VALUE_AND, 6, 9, 3},
               {ACL_STREAM_WAIT_VALUE_NOR, ~uint64_t{4}, 5, 3}};
  const View cell = zero_cell();
  const Stream stream;
  for (const auto& [flag, wanted, holding, ending] : cases) {
    write_value(stream, cell, holding);
    ASSERT_OK(aclrtValueWait(cell.address(), wanted, flag, stream));
    EXPECT_TRUE(refused(aclrtSynchronizeStreamWithTimeout(stream, 10), 507046, "not done")) << flag;
    write_value(shared_stream(), cell, ending);
    ASSERT_OK(aclrtSynchronizeStream(stream));
  }
}

TEST(Values, LetABlockingCopyWaitForWorkWhoseReleaseIsQueued) {
  const View x = floats({1});
  const View large = filled(ACL_FLOAT, {1 << 22}, 1);
  const View cell = zero_cell();
  const Stream waiter;
  const Stream writer;
  wait_for_one(waiter, cell);
  double_on(waiter, x);
  EXPECT_EQ(first_of(x), 1);
  for (int i = 0; i < 20; ++i) ASSERT_OK(aclrtMemsetAsync(large.address(), 1 << 24, i, 1 << 24, writer));
  write_value(writer, cell, 1);
  EXPECT_EQ(first_of(x), 2);
}

TEST(Values, InACircleDoNotHangACopyOrTheEndOfTheRuntime) {
  const ScopedSettings own_runtime{};
  uint64_t* cells = nullptr;
  ASSERT_OK(aclInit(nullptr) | aclrtSetDevice(0));
  ASSERT_OK(aclrtMalloc(reinterpret_cast<void**>(&cells), 16, ACL_MEM_MALLOC_HUGE_FIRST));
  ASSERT_OK(aclrtMemset(cells, 16, 0, 16));
  for (const int i : {0, 1}) {
    aclrtStream stream = nullptr;
    ASSERT_OK(aclrtCreateStream(&stream));
    ASSERT_OK(aclrtValueWait(cells + i, 1, ACL_STREAM_WAIT_VALUE_EQ, stream));
    ASSERT_OK(aclrtValueWrite(cells + 1 - i, 1, 0, stream));
  }
  uint64_t value = 7;
  ASSERT_OK(aclrtMemcpy(&value, 8, cells, 8, ACL_MEMCPY_DEVICE_TO_HOST));
  EXPECT_EQ(value, 0);
  ASSERT_OK(aclFinalize());
}

TEST(Values, PassOnAFailureEvenFromAStreamThatHasStopped) {
  for (const uint64_t mode : {ACL_CONTINUE_ON_FAILURE, ACL_STOP_ON_FAILURE}) {
    const ScopedSettings own_runtime{};
    const Views tensors{floats({1, 2}), vector_of(ACL_INT64, {7}), floats({0})};
    const View cell = zero_cell();
    const Stream waiter;
    const Stream failing;
    ASSERT_OK(aclrtSetStreamFailureMode(failing, mode));
    wait_for_one(waiter, cell);
    ASSERT_OK(call_on(failing, PHASES(IndexSelect), tensors[0], int64_t{0}, tensors[1], tensors[2]));
    write_value(failing, cell, 1);
    EXPECT_TRUE(refused(aclrtSynchronizeStream(waiter), 507035, "found the index 7"));
    aclrtResetDevice(0);
    ASSERT_OK(aclrtSetDevice(0));
  }
}

TEST(Values, AreWaitedForNoLongerThanTheTimeOut) {
  const View cell = zero_cell();
  const Stream stream;
  ASSERT_OK(aclrtSetOpWaitTimeout(1));
  wait_for_one(stream, cell);
  ASSERT_OK(aclrtSetOpWaitTimeout(0));
  EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 107019, "had not come after 1 s"));
}

TEST(Values, BadRequestsAreRefused) {
  const View cells = vector_of(ACL_INT64, {0, 0});
  uint64_t on_host = 0;
  EXPECT_TRUE(refused(aclrtValueWait(nullptr, 0, 0, nullptr), 100000, "devAddr is null"));
  EXPECT_TRUE(refused(aclrtValueWrite(&on_host, 0, 0, nullptr), 100000, "devAddr"));
  EXPECT_TRUE(
      refused(aclrtValueWrite(static_cast<char*>(cells.address()) + 4, 0, 0, nullptr), 107008, "multiple of 8"));
  EXPECT_TRUE(refused(aclrtValueWrite(cells.address(), 0, 1, nullptr), 100000, "flag is 1"));
  EXPECT_TRUE(refused(aclrtValueWait(cells.address(), 0, 4, nullptr), 100000, "flag is 4"));
  aclrtEvent event = nullptr;
  EXPECT_TRUE(refused(aclrtCreateEventWithFlag(&event, ACL_EVENT_EXTERNAL | ACL_EVENT_SYNC), 100000, "goes alone"));
}

TEST(Values, OrderTheStreamsOfACaptureIfTheWriteComesFirst) {
  const std::string report = findings_of([] {
    const View x = floats({1});
    const View cell = zero_cell();
    const Stream stream;
    const Stream side;
    const Event event;
    const Captured graph(stream, [&] {
      follow(side, stream, event);
      add_on(side, x, 1);
      write_value(side, cell, 1);
      wait_for_one(stream, cell);
      write_value(stream, cell, 0);
      double_on(stream, x);
      follow(stream, side, event);
    });
    graph.replay();
    graph.replay();
    EXPECT_THAT(x.values(), ElementsAre(10));

    ASSERT_OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    follow(side, stream, event);
    wait_for_one(stream, cell);
    EXPECT_TRUE(refused(aclrtValueWrite(cell.address(), 1, 0, side), 107000, "before the wait of another stream"));
    aclmdlRI none = nullptr;
    EXPECT_TRUE(refused(aclmdlRICaptureEnd(stream, &none), 107000, "aclrtValueWrite was a barred call"));
  });
  EXPECT_EQ(report, "");
}

TEST(ExternalEvents, LinkAGraphWithWorkOutsideItInBothDirections) {
  const std::string report = findings_of([] {
    const View x = floats({0});
    const Stream stream;
    const Stream outside;
    const Event start(ACL_EVENT_EXTERNAL);
    const Event done(ACL_EVENT_EXTERNAL);
    const Captured graph(stream, [&] {
      ASSERT_OK(aclrtStreamWaitEvent(stream, start) | aclrtResetEvent(start, stream));
      double_on(stream, x);
      ASSERT_OK(aclrtRecordEvent(done, stream));
    });
    for (int i = 0; i < 3; ++i) ASSERT_OK(aclmdlRIExecuteAsync(graph, stream));
    for (int i = 0; i < 3; ++i) {
      add_on(outside, x, 1);
      ASSERT_OK(aclrtRecordEvent(start, outside) | aclrtStreamWaitEvent(outside, done) |
                aclrtResetEvent(done, outside));
    }
    ASSERT_OK(aclrtRecordEvent(start, outside) | aclrtSynchronizeEvent(start));
    EXPECT_EQ(first_of(x), 14);
    ASSERT_OK(aclrtSynchronizeDevice());
  });
  EXPECT_EQ(report, "");
}

// `release` ends the wait. The held work reads what is written only after it was queued.
std::string findings_of_held_work(const std::function<void(aclrtStream, const View& cell)>& release) {
  return findings_of([&] {
    const View cell = zero_cell();
    const Stream waiter;
    const Stream further;
    const Stream writer;
    const Event event;
    const Pinned fetched;
    void* block = nullptr;
    ASSERT_OK(aclrtMalloc(&block, 16, ACL_MEM_MALLOC_HUGE_FIRST));
    wait_for_one(waiter, cell);
    ASSERT_OK(double_at(waiter, block, 4));
    follow(further, waiter, event);
    ASSERT_OK(aclrtMemcpyAsync(fetched.data(), 16, block, 16, ACL_MEMCPY_DEVICE_TO_HOST, further));
    ASSERT_OK(aclrtMemsetAsync(block, 16, 0x40, 16, writer));
    release(writer, cell);
    ASSERT_OK(aclrtSynchronizeStream(further));
    EXPECT_FLOAT_EQ(fetched.data()[3], 2 * std::bit_cast<float>(0x40404040));
    ASSERT_OK(aclrtSynchronizeDevice() | aclrtFree(block));
  });
}

TEST(Values, OrderWorkInCheckModeThoughTheWaitIsQueuedFirst) {
  EXPECT_EQ(findings_of_held_work([](aclrtStream writer, const View& cell) { write_value(writer, cell, 1); }), "");
}

TEST(PolledValues, MayComeFromAFillOfAStreamOrOfTheHost) {
  EXPECT_EQ(findings_of_held_work([](aclrtStream writer, const View& cell) {
              ASSERT_OK(aclrtMemsetAsync(cell.address(), 8, 1, 1, writer));
            }),
            "");
  EXPECT_EQ(findings_of_held_work([](aclrtStream writer, const View& cell) {
              ASSERT_OK(aclrtSynchronizeStream(writer) | aclrtMemset(cell.address(), 8, 1, 1));
            }),
            "");
}

TEST(PolledValues, OrderAChainOfStreamsThatTheHostReleases) {
  const std::string report = findings_of([] {
    const View x = floats({1});
    const Views cells{zero_cell(), zero_cell()};
    const Stream last;
    const Stream first;
    wait_for_one(last, cells[1]);
    double_on(last, x);
    wait_for_one(first, cells[0]);
    add_on(first, x, 2);
    write_value(first, cells[1], 1);
    ASSERT_OK(aclrtMemset(cells[0].address(), 8, 1, 1) | aclrtSynchronizeStream(last));
    EXPECT_EQ(first_of(x), 6);
  });
  EXPECT_EQ(report, "");
}

TEST(PolledValues, AreNotTakenToComeFromAFillThatClearsThem) {
  const std::string report = findings_of([] {
    const View x = floats({1});
    const View cell = zero_cell();
    const Stream waiter;
    const Stream writer;
    ASSERT_OK(aclrtMemsetAsync(cell.address(), 8, 0, 8, writer));
    wait_for_one(waiter, cell);
    double_on(waiter, x);
    add_on(writer, x, 2);
    write_value(writer, cell, 1);
  });
  EXPECT_EQ(report, "");
}

TEST(Values, LoseNoCopyThatCheckModeDelays) {
  const std::string report = findings_of([] {
    const Views x{floats({1, 2, 3, 4}), floats({0, 0, 0, 0})};
    const Views cells{zero_cell(), zero_cell()};
    const Pinned pinned;
    const Stream fetching;
    const Stream other;
    const Event event;
    // The first of two writes ends the wait, and the copy between them has not run.
    write_value(fetching, cells[0], 1);
    Gate gate(fetching);
    pinned.fetch(x[0], fetching);
    write_value(fetching, cells[0], 2);
    ASSERT_OK(aclrtValueWait(cells[0].address(), 1, ACL_STREAM_WAIT_VALUE_GEQ, other) | aclrtSynchronizeStream(other));
    // A held stream uploads what the copy brings.
    wait_for_one(other, cells[1]);
    follow(other, fetching, event);
    ASSERT_OK(aclrtMemcpyAsync(x[1].address(), 16, pinned.data(), 16, ACL_MEMCPY_HOST_TO_DEVICE, other));
    gate.open();
    write_value(shared_stream(), cells[1], 1);
    synchronize(other);
    EXPECT_THAT(x[1].values(), ElementsAre(1, 2, 3, 4));
  });
  EXPECT_EQ(report, "");
}

TEST(Values, OrderNothingThatComesAfterTheWrite) {
  const std::string report = findings_of([] {
    const View x = floats({1});
    const View cell = zero_cell();
    const Stream waiter;
    const Stream writer;
    wait_for_one(waiter, cell);
    double_on(waiter, x);
    write_value(writer, cell, 1);
    // The checker goes by the calls alone, so the two need not really overlap.
    Gate gate(writer);
    add_on(writer, x, 1);
    ASSERT_OK(aclrtSynchronizeStream(waiter));
  });
  EXPECT_THAT(report, AllOf(HasSubstr("error [stream-race] aclnnInplaceAdds"), HasSubstr("while aclnnInplaceMuls")));
}

TEST(Values, DoNotHideAFreeOfWhatHeldWorkUses) {
  const std::string report = findings_of([] {
    const View cell = zero_cell();
    const Stream waiter;
    void* block = nullptr;
    ASSERT_OK(aclrtMalloc(&block, 16, ACL_MEM_MALLOC_HUGE_FIRST));
    wait_for_one(waiter, cell);
    ASSERT_OK(aclrtMemsetAsync(block, 16, 0, 16, waiter) | aclrtFree(block));
    write_value(shared_stream(), cell, 1);
  });
  EXPECT_THAT(report, AllOf(HasSubstr("error [missing-sync] aclrtFree"), HasSubstr("behind a wait for a value")));
}

}  // namespace
}  // namespace foothill::test
