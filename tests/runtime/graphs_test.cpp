#include <thread>

#include "runtime/graphs.h"

namespace foothill::test {
namespace {

aclmdlRICaptureStatus capture_status(aclrtStream stream) {
  aclmdlRICaptureStatus status{};
  require(aclmdlRICaptureGetInfo(stream, &status, nullptr), "aclmdlRICaptureGetInfo");
  return status;
}

TEST(Graphs, StoreTheirWorkAndRunItOnEachReplay) {
  const View x = floats({1, 2});
  const Stream stream;
  add_on(stream, x, 1);
  const Captured graph(stream, [&] {
    EXPECT_EQ(capture_status(stream), ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
    double_on(stream, x);
    add_on(stream, x, -1);
  });
  EXPECT_EQ(capture_status(stream), ACL_MODEL_RI_CAPTURE_STATUS_NONE);
  EXPECT_THAT(x.values(), ElementsAre(2, 3));
  graph.replay();
  EXPECT_THAT(x.values(), ElementsAre(3, 5));

  // On another stream, in order with its other work, and on what the memory holds by then.
  x.write({10, 20});
  for (int i = 0; i < 2; ++i) {
    ASSERT_OK(aclmdlRIExecuteAsync(graph, shared_stream()));
    add_on(shared_stream(), x, 1);
  }
  EXPECT_THAT(x.values(), ElementsAre(40, 80));
}

TEST(Graphs, MayBeEmpty) {
  const Stream stream;
  const Captured graph(stream, [] {});
  ASSERT_OK(aclmdlRIExecuteAsync(graph, stream));
  ASSERT_OK(aclrtSynchronizeStream(stream));
}

TEST(Graphs, KeepCopiesAndFillsInOrderWithOperators) {
  const View x = floats({0, 0, 0, 0});
  const Pinned in;
  const Pinned out;
  const Stream stream;
  const Captured graph(stream, [&] {
    ASSERT_OK(aclrtMemcpyAsync(x.address(), 16, in.data(), 16, ACL_MEMCPY_HOST_TO_DEVICE, stream));
    double_on(stream, x);
    ASSERT_OK(aclrtMemsetAsync(x.address(), 16, 0, 4, stream));
    add_on(stream, x, 1);
    out.fetch(x, stream);
  });
  for (const float value : {3.0F, 5.0F}) {
    std::fill_n(in.data(), 4, value);
    graph.replay();
    EXPECT_THAT(std::vector(out.data(), out.data() + 4), ElementsAre(1, 2 * value + 1, 2 * value + 1, 2 * value + 1));
  }
}

TEST(Graphs, HaveScratchMemoryOfTheirOwn) {
  View source = floats({1, 2, 3, 4});
  source.shape = {3};
  View shifted = source;
  shifted.offset = 1;
  const View whole{source.buffer, ACL_FLOAT, {4}, {1}};
  std::optional<Captured> graph;
  {
    const Stream gone;
    graph.emplace(gone, [&] { ASSERT_OK(call_on(gone, PHASES(Muls), source, Scalar{2}, shifted)); });
  }
  for (int i = 0; i < 2; ++i) ASSERT_OK(aclmdlRIExecuteAsync(*graph, shared_stream()));
  EXPECT_THAT(whole.values(), ElementsAre(1, 2, 4, 8));
}

TEST(Graphs, KeepBlocksThatAreFreedUntilTheyAreDestroyed) {
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_MEMORY", "64M"}};
  constexpr size_t kLarge = 8 << 20;
  const View out = floats({1, 1});
  const Stream stream;
  const size_t before = free_memory();
  void* block = nullptr;
  {
    const Captured graph(stream, [&] {
      ASSERT_OK(aclrtMalloc(&block, kLarge, ACL_MEM_MALLOC_HUGE_FIRST));
      ASSERT_OK(aclrtMemsetAsync(block, kLarge, 0, kLarge, stream));
      ASSERT_OK(aclrtMemcpyAsync(out.address(), 4, block, 4, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
      ASSERT_OK(aclrtFree(block));
    });
    EXPECT_LE(free_memory(), before - kLarge);
    EXPECT_TRUE(refused(aclrtMemset(block, 4, 0, 4), 100000, "is in memory that was freed"));
    graph.replay();
    EXPECT_THAT(out.values(), ElementsAre(0, 1));
  }
  EXPECT_EQ(free_memory(), before);
}

TEST(Graphs, RunQueuedReplaysAfterTheyAreDestroyed) {
  const View x = floats({1});
  const Stream stream;
  Gate gate(shared_stream());
  {
    const Captured graph(stream, [&] { double_on(stream, x); });
    ASSERT_OK(aclmdlRIExecuteAsync(graph, shared_stream()));
  }
  gate.open();
  EXPECT_THAT(x.values(), ElementsAre(2));
}

TEST(Graphs, HoldUpACopyOfTheBytesThatAReplayWrites) {
  const View x = floats({1});
  const Stream stream;
  const Captured graph(stream, [&] { double_on(stream, x); });
  Gate gate(stream);
  ASSERT_OK(aclmdlRIExecuteAsync(graph, stream));
  const std::jthread opener([&] { gate.open(); });
  float value = 0;
  ASSERT_OK(aclrtMemcpy(&value, 4, x.address(), 4, ACL_MEMCPY_DEVICE_TO_HOST));
  EXPECT_EQ(value, 2);
}

TEST(Graphs, DrawInStreamsThroughEvents) {
  const View x = floats({1});
  const Stream origin;
  const Stream side;
  const Event event;
  const Captured graph(origin, [&] {
    double_on(origin, x);
    follow(side, origin, event);
    EXPECT_EQ(capture_status(side), ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
    add_on(side, x, 1);
    follow(origin, side, event);
    double_on(origin, x);
  });
  EXPECT_EQ(capture_status(side), ACL_MODEL_RI_CAPTURE_STATUS_NONE);
  EXPECT_THAT(x.values(), ElementsAre(1));
  graph.replay();
  EXPECT_THAT(x.values(), ElementsAre(6));
  EXPECT_TRUE(refused(aclrtSynchronizeEvent(event), 107000, "last recorded in a capture"));
  follow(side, origin, event);
}

TEST(Graphs, RefuseToEndWithAStreamThatWasNotJoined) {
  const View x = floats({1});
  const Stream origin;
  const Stream side;
  const Event event;
  ASSERT_OK(aclmdlRICaptureBegin(origin, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  follow(side, origin, event);
  double_on(side, x);
  aclmdlRI graph = nullptr;
  EXPECT_TRUE(refused(aclmdlRICaptureEnd(origin, &graph), 107025, "has not waited for an event"));
  EXPECT_EQ(graph, nullptr);
  EXPECT_EQ(capture_status(side), ACL_MODEL_RI_CAPTURE_STATUS_NONE);
}

TEST(Graphs, AreSpoiledByEachBarredCall) {
  const View x = floats({1});
  const Stream stream;
  const Event inside;
  const Event outside;
  const Captured other(stream, [] {});
  float host = 0;
  const std::pair<const char*, std::function<aclError()>> barred_calls[] = {
      {"aclrtSynchronizeEvent", [&] { return aclrtSynchronizeEvent(inside); }},
      {"aclrtSynchronizeDevice", aclrtSynchronizeDevice},
      {"aclrtResetDevice", [] { return aclrtResetDevice(0); }},
      {"aclrtDestroyStream", [&] { return aclrtDestroyStream(stream); }},
      {"aclrtStreamWaitEvent", [&] { return aclrtStreamWaitEvent(stream, outside); }},
      {"aclrtMemset", [&] { return aclrtMemset(x.address(), 4, 0, 4); }},
      {"aclrtMemsetAsync", [&] { return aclrtMemsetAsync(x.address(), 4, 0, 4, nullptr); }},
      {"aclrtMemcpyAsync", [&] { return aclrtMemcpyAsync(x.address(), 4, &host, 4, ACL_MEMCPY_DEFAULT, stream); }},
      {"aclmdlRIExecuteAsync", [&] { return aclmdlRIExecuteAsync(other, stream); }},
  };
  for (const auto& [name, barred_call] : barred_calls) {
    SCOPED_TRACE(name);
    ASSERT_OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    double_on(stream, x);
    ASSERT_OK(aclrtRecordEvent(inside, stream));
    EXPECT_TRUE(refused(barred_call(), 107000, "spoiled the capture"));
    EXPECT_EQ(capture_status(stream), ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED);
    EXPECT_TRUE(refused(call_on(stream, PHASES(InplaceMuls), x, Scalar{2}), 361001, name));
    aclmdlRI graph = nullptr;
    EXPECT_TRUE(refused(aclmdlRICaptureEnd(stream, &graph), 107000, name + std::string(" was a barred call")));
    synchronize(stream);
    EXPECT_THAT(x.values(), ElementsAre(1));
  }
}

TEST(Graphs, SurviveARefusedWaitOrBlockingCopy) {
  const View x = floats({1});
  const Stream stream;
  const Captured graph(stream, [&] {
    float host = 0;
    aclrtStreamStatus status{};
    double_on(stream, x);
    EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 107027, "being captured"));
    EXPECT_TRUE(refused(aclrtStreamQuery(stream, &status), 107027, "being captured"));
    EXPECT_TRUE(refused(aclrtMemcpy(x.address(), 4, &host, 4, ACL_MEMCPY_DEFAULT), 107030, "synchronous copies"));
    EXPECT_TRUE(
        refused(aclrtMemcpy2d(x.address(), 4, &host, 4, 4, 1, ACL_MEMCPY_DEFAULT), 107030, "synchronous copies"));
    double_on(stream, x);
  });
  graph.replay();
  EXPECT_THAT(x.values(), ElementsAre(4));
}

TEST(Graphs, RunTheUsersFunctionsInTheirPlaceInEachReplay) {
  const auto program = [] {
    const View x = floats({1, 1, 1, 1});
    const Pinned host;
    const Stream stream;
    const Captured graph(stream, [&] {
      double_on(stream, x);
      host.fetch(x, stream);
      ASSERT_OK(aclrtLaunchHostFunc(stream, [](void* numbers) { *static_cast<float*>(numbers) += 1; }, host.data()));
      ASSERT_OK(aclrtMemcpyAsync(x.address(), 4, host.data(), 4, ACL_MEMCPY_HOST_TO_DEVICE, stream));
    });
    EXPECT_EQ(*host.data(), 0);
    for (int i = 0; i < 3; ++i) graph.replay();
    EXPECT_THAT(x.values(), ElementsAre(15, 8, 8, 8));
  };
  program();
  EXPECT_EQ(findings_of(program), "");
}

TEST(Graphs, PostTheirCallbacksToTheThreadThatWasSubscribed) {
  const Stream stream;
  const auto self = static_cast<uint64_t>(pthread_self());
  int runs = 0;
  ASSERT_OK(aclrtSubscribeReport(self, stream));
  const Captured graph(stream, [&] {
    ASSERT_OK(aclrtLaunchCallback([](void* count) { ++*static_cast<int*>(count); }, &runs, ACL_CALLBACK_BLOCK, stream));
  });
  for (int i = 0; i < 2; ++i) ASSERT_OK(aclmdlRIExecuteAsync(graph, shared_stream()));
  for (int i = 0; i < 2; ++i) ASSERT_OK(aclrtProcessReport(-1));
  synchronize();
  EXPECT_EQ(runs, 2);
  ASSERT_OK(aclrtUnSubscribeReport(self, stream));
}

TEST(Graphs, LeaveOtherStreamsFreeToRunAndWait) {
  const View x = floats({1});
  const Stream stream;
  const Event event;
  const Captured graph(stream, [&] {
    double_on(shared_stream(), x);
    ASSERT_OK(aclrtRecordEvent(event, shared_stream()));
    ASSERT_OK(aclrtSynchronizeEvent(event));
    synchronize();
  });
  graph.replay();
  EXPECT_THAT(x.values(), ElementsAre(2));
}

TEST(Graphs, BarSynchronousCopiesByTheirModeAndTheThreads) {
  constexpr auto kGlobal = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;
  constexpr auto kLocal = ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL;
  constexpr auto kRelaxed = ACL_MODEL_RI_CAPTURE_MODE_RELAXED;
  const View x = floats({1});
  const Stream stream;
  const auto allows = [&](aclmdlRICaptureMode of_capture, bool same_thread, aclmdlRICaptureMode of_thread) {
    aclError status = 0;
    const auto fill = [&] {
      aclmdlRICaptureMode mode = of_thread;
      require(aclmdlRICaptureThreadExchangeMode(&mode), "the exchange");
      EXPECT_EQ(mode, kGlobal);
      status = aclrtMemset(x.address(), 4, 0, 4);
      require(aclmdlRICaptureThreadExchangeMode(&mode), "the exchange");
      EXPECT_EQ(mode, of_thread);
    };
    require(aclmdlRICaptureBegin(stream, of_capture), "aclmdlRICaptureBegin");
    same_thread ? fill() : std::thread(fill).join();
    aclmdlRI graph = nullptr;
    EXPECT_EQ(aclmdlRICaptureEnd(stream, &graph), status);
    if (graph != nullptr) require(aclmdlRIDestroy(graph), "aclmdlRIDestroy");
    recent_error();
    return status == 0;
  };
  EXPECT_FALSE(allows(kGlobal, true, kGlobal));
  EXPECT_FALSE(allows(kGlobal, false, kGlobal));
  EXPECT_FALSE(allows(kLocal, true, kGlobal));
  EXPECT_TRUE(allows(kLocal, false, kGlobal));
  EXPECT_TRUE(allows(kRelaxed, true, kGlobal));
  EXPECT_TRUE(allows(kRelaxed, false, kGlobal));
  EXPECT_TRUE(allows(kGlobal, true, kRelaxed));
  EXPECT_FALSE(allows(kGlobal, true, kLocal));
  EXPECT_TRUE(allows(kGlobal, false, kLocal));
}

TEST(Graphs, BadRequestsAreRefused) {
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_DEVICES", "2"}};
  const Stream stream;
  aclmdlRI graph = nullptr;
  aclmdlRICaptureStatus status{};
  EXPECT_TRUE(refused(aclmdlRICaptureBegin(nullptr, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 100000, "default stream"));
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
  EXPECT_TRUE(refused(aclmdlRICaptureBegin(stream, static_cast<aclmdlRICaptureMode>(3)), 100000, "mode is 3"));
  EXPECT_TRUE(refused(aclmdlRICaptureEnd(stream, &graph), 107000, "not being captured"));
  EXPECT_TRUE(refused(aclmdlRIExecuteAsync(nullptr, stream), 100000, "modelRI is null"));

  ASSERT_OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  EXPECT_TRUE(refused(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 107000, "already"));
  EXPECT_TRUE(refused(aclmdlRICaptureEnd(stream, nullptr), 100000, "modelRI is null"));
  aclmdlRI unfinished = nullptr;
  ASSERT_OK(aclmdlRICaptureGetInfo(stream, &status, &unfinished));
  EXPECT_TRUE(refused(aclmdlRIExecuteAsync(unfinished, shared_stream()), 107000, "still being captured"));
  EXPECT_TRUE(refused(aclmdlRIDestroy(unfinished), 107000, "still being captured"));
  ASSERT_OK(aclmdlRICaptureEnd(stream, &graph));
  EXPECT_EQ(graph, unfinished);

  ASSERT_OK(aclrtSetDevice(1));
  EXPECT_TRUE(refused(aclmdlRIExecuteAsync(graph, nullptr), 107004, "another device"));
  ASSERT_OK(aclrtSetDevice(0));
  ASSERT_OK(aclmdlRIDestroy(graph));
  EXPECT_TRUE(refused(aclmdlRIExecuteAsync(graph, stream), 107017, "modelRI"));
  EXPECT_TRUE(refused(aclmdlRIDestroy(graph), 107017, "modelRI"));
}

TEST(Graphs, ShowEachReplayAndItsFusedCallsInTheTrace) {
  const nlohmann::json events = trace_of([] {
    const View x = floats({1});
    const Stream stream;
    const Captured graph(stream, [&] {
      double_on(stream, x);
      add_on(stream, x, 1);
    });
    for (int i = 0; i < 3; ++i) graph.replay();
  });
  std::map<std::string, int> seen;
  for (const nlohmann::json& event : events) {
    ++seen[event["name"]];
    if (event.value("cat", "") == "fused") {
      EXPECT_THAT(event["args"]["calls"][0].get<std::string>(), HasSubstr("FLOAT [1]"));
    }
  }
  EXPECT_EQ(seen["aclmdlRIExecuteAsync"], 3);
  EXPECT_EQ(seen["fused: aclnnInplaceMuls + aclnnInplaceAdds"], 3);
}

TEST(Graphs, GiveNoFindingWhenUsedRightly) {
  const std::string report = findings_of([] {
    const View x = floats({1, 2, 3, 4});
    const Pinned host;
    const Stream stream;
    const Captured graph(stream, [&] {
      double_on(stream, x);
      host.fetch(x, stream);
    });
    // The capture has queued nothing.
    EXPECT_THAT(x.values(), ElementsAre(1, 2, 3, 4));
    for (int i = 0; i < 2; ++i) graph.replay();
    EXPECT_EQ(host.data()[3], 16);
  });
  EXPECT_EQ(report, "");
}

TEST(Graphs, AreCheckedAtEachReplay) {
  const std::string report = findings_of([] {
    const View x = floats({1});
    const Stream stream;
    void* fresh = nullptr;
    ASSERT_OK(aclrtMalloc(&fresh, 4, ACL_MEM_MALLOC_HUGE_FIRST));
    const Captured graph(stream, [&] {
      double_on(stream, x);
      ASSERT_OK(double_at(stream, fresh, 1));
    });
    ASSERT_OK(aclmdlRIExecuteAsync(graph, stream));
    ASSERT_OK(aclrtMemset(x.address(), 4, 0, 4));
    ASSERT_OK(aclrtSynchronizeStream(stream));
    ASSERT_OK(aclrtFree(fresh));
    graph.replay();
  });
  EXPECT_THAT(report, AllOf(HasSubstr("[uninitialized] aclmdlRIExecuteAsync reads selfRef of aclnnInplaceMuls"),
                            HasSubstr("[missing-sync] aclrtMemset writes devPtr, while aclmdlRIExecuteAsync writes"),
                            HasSubstr("[not-portable] aclmdlRIExecuteAsync: the graph uses 64 bytes that were freed"),
                            HasSubstr("aclrtFree ended it")));
}

TEST(Graphs, AreCheckedForRacesAmongTheirStreamsAndForLeaks) {
  const std::string report = findings_of([] {
    const View x = floats({1});
    const Stream origin;
    const Stream side;
    const Event event;
    ASSERT_OK(aclmdlRICaptureBegin(origin, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    follow(side, origin, event);
    double_on(origin, x);
    double_on(side, x);
    follow(origin, side, event);
    aclmdlRI graph = nullptr;
    ASSERT_OK(aclmdlRICaptureEnd(origin, &graph));
  });
  EXPECT_THAT(report, AllOf(HasSubstr("error [stream-race]"), HasSubstr("[leak] the graph from aclmdlRICaptureBegin")));
}

}  // namespace
}  // namespace foothill::test
