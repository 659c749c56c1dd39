// Calls of a graph that are replaced between its replays, or during one.
#include "runtime/graphs.h"

namespace foothill::test {
namespace {

aclrtTaskGrp group_of(aclrtStream stream, const std::function<void()>& queue) {
  aclrtTaskGrp group = nullptr;
  require(aclmdlRICaptureTaskGrpBegin(stream), "aclmdlRICaptureTaskGrpBegin");
  queue();
  require(aclmdlRICaptureTaskGrpEnd(stream, &group), "aclmdlRICaptureTaskGrpEnd");
  return group;
}

void update_to_add(aclrtStream stream, aclrtTaskGrp group, const View& x, int addend) {
  require(aclmdlRICaptureTaskUpdateBegin(stream, group), "aclmdlRICaptureTaskUpdateBegin");
  add_on(stream, x, addend);
  require(aclmdlRICaptureTaskUpdateEnd(stream), "aclmdlRICaptureTaskUpdateEnd");
}

TEST(TaskGroups, AreReplacedAloneAndAnUpdateRunsNothing) {
  const View x = floats({1});
  const Stream stream;
  const Stream updates;
  aclrtTaskGrp group = nullptr;
  const Captured graph(stream, [&] {
    double_on(stream, x);
    group = group_of(stream, [&] { add_on(stream, x, 1); });
    double_on(stream, x);
  });
  graph.replay();
  EXPECT_THAT(x.values(), ElementsAre(6));
  update_to_add(updates, group, x, 100);
  ASSERT_OK(aclrtSynchronizeStream(updates));
  EXPECT_THAT(x.values(), ElementsAre(6));
  for (const int expected : {224, 1096}) {
    graph.replay();
    EXPECT_THAT(x.values(), ElementsAre(expected));
  }
}

TEST(TaskGroups, AreReplacedWhenTheStreamOfTheUpdateGetsThere) {
  const View x = floats({0});
  const View other = floats({0});
  const Stream stream;
  const Stream updates;
  aclrtTaskGrp group = nullptr;
  const Captured graph(stream, [&] { group = group_of(stream, [&] { add_on(stream, x, 1); }); });
  Gate gate(updates);
  update_to_add(updates, group, other, 7);
  graph.replay();
  gate.open();
  ASSERT_OK(aclrtSynchronizeStream(updates) | aclmdlRIExecuteAsync(graph, stream));
  // A blocking copy knows which memory the new calls write.
  EXPECT_EQ(first_of(other), 7);
  EXPECT_EQ(first_of(x), 1);
}

// As a server decodes: each replay is queued first, and then the updates of its layers. The host waits only at the end.
void decode(int steps) {
  const View x = floats({0});
  const Views cells{zero_cell(), zero_cell()};
  const Stream stream;
  const Stream updates;
  const Event event;
  std::vector<aclrtTaskGrp> groups;
  const Captured graph(stream, [&] {
    for (const View& cell : cells) {
      ASSERT_OK(call_on(stream, PHASES(InplaceMuls), x, Scalar{-1}));
      wait_for_one(stream, cell);
      write_value(stream, cell, 0);
      groups.push_back(group_of(stream, [&] { add_on(stream, x, 1'000'000); }));
    }
  });
  int expected = 0;
  for (int step = 0; step < steps; ++step) {
    follow(updates, stream, event);
    ASSERT_OK(aclmdlRIExecuteAsync(graph, stream));
    for (const int layer : {0, 1}) {
      const int addend = step * (3 * layer + 1);
      update_to_add(updates, groups[layer], x, addend);
      write_value(updates, cells[layer], 1);
      expected = addend - expected;
    }
  }
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(first_of(x), expected);
  ASSERT_OK(aclrtSynchronizeStream(updates));
}

TEST(TaskGroups, GiveAWaitingReplayTheCallsOfItsOwnStep) { decode(200); }

TEST(TaskGroups, DoNotHoldUpAHostThatWaitsForEachLaunch) {
  const ScopedSettings settings{{"ASCEND_LAUNCH_BLOCKING", "1"}};
  decode(3);
}

TEST(TaskGroups, GiveNoFindingWhenUsedRightly) {
  EXPECT_EQ(findings_of([] { decode(5); }), "");
}

TEST(TaskGroups, AreCheckedForAnUpdateThatAReplayDoesNotWaitFor) {
  const std::string report = findings_of([] {
    const View x = floats({0});
    const Stream stream;
    const Stream updates;
    aclrtTaskGrp group = nullptr;
    const Captured graph(stream, [&] { group = group_of(stream, [&] { add_on(stream, x, 1); }); });
    update_to_add(updates, group, x, 2);
    graph.replay();
    ASSERT_OK(aclrtSynchronizeStream(updates));
    update_to_add(stream, group, x, 3);
  });
  EXPECT_THAT(report, AllOf(HasSubstr("error [stream-race] aclmdlRIExecuteAsync reads a task group"),
                            HasSubstr("while aclmdlRICaptureTaskUpdateEnd writes a task group"),
                            HasSubstr("[not-portable]"), HasSubstr("an update needs another")));
}

TEST(TaskGroups, AreCheckedWithTheCallsOfAnUpdateThatComesAfterTheReplay) {
  const std::string report = findings_of([] {
    const Views x{floats({0}), floats({0})};
    const View cell = zero_cell();
    const Stream stream;
    const Stream updates;
    aclrtTaskGrp group = nullptr;
    const Captured graph(stream, [&] {
      wait_for_one(stream, cell);
      group = group_of(stream, [&] { add_on(stream, x[0], 1); });
    });
    ASSERT_OK(aclmdlRIExecuteAsync(graph, stream));
    ASSERT_OK(aclmdlRICaptureTaskUpdateBegin(updates, group));
    double_on(updates, x[1]);
    ASSERT_OK(aclmdlRICaptureTaskUpdateEnd(updates));
    write_value(updates, cell, 1);
    first_of(x[0]);
    first_of(x[1]);
    ASSERT_OK(aclrtSynchronizeDevice());
  });
  EXPECT_THAT(report, AllOf(HasSubstr("error [missing-sync]"), HasSubstr("selfRef of aclnnInplaceMuls"),
                            Not(HasSubstr("aclnnInplaceAdds"))));
}

TEST(TaskGroups, BadRequestsAreRefused) {
  const View x = floats({0});
  const Stream stream;
  const Stream updates;
  const Event event;
  aclrtTaskGrp group = nullptr;
  aclmdlRI graph = nullptr;
  EXPECT_TRUE(refused(aclmdlRICaptureTaskGrpBegin(stream), 107000, "not being captured"));
  EXPECT_TRUE(refused(aclmdlRICaptureTaskUpdateEnd(stream), 107000, "in no update"));
  EXPECT_TRUE(refused(aclmdlRICaptureTaskUpdateBegin(stream, nullptr), 100000, "handle is null"));

  ASSERT_OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  EXPECT_TRUE(refused(aclmdlRICaptureTaskGrpEnd(stream, &group), 107000, "in no task group"));
  group = group_of(stream, [] {});
  EXPECT_TRUE(refused(aclmdlRICaptureTaskUpdateBegin(updates, group), 107000, "still being captured"));
  ASSERT_OK(aclmdlRICaptureTaskGrpBegin(stream));
  EXPECT_TRUE(refused(aclmdlRICaptureEnd(stream, &graph), 107000, "has not been ended"));
  EXPECT_TRUE(refused(aclmdlRICaptureTaskUpdateBegin(updates, group), 107017, "handle"));

  {
    const Captured captured(stream, [&] { group = group_of(stream, [&] { add_on(stream, x, 1); }); });
    ASSERT_OK(aclmdlRICaptureTaskUpdateBegin(updates, group));
    const std::function<aclError()> barred_calls[] = {
        [&] { return aclmdlRICaptureTaskUpdateBegin(updates, group); },
        [&] { return aclmdlRICaptureBegin(updates, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL); },
        [&] { return aclmdlRIExecuteAsync(captured, updates); },
        [&] { return aclrtRecordEvent(event, updates); },
        [&] { return aclrtLaunchHostFunc(updates, [](void*) {}, nullptr); },
        [&] { return aclrtValueWrite(x.address(), 1, 0, updates); },
        [&] { return aclrtDestroyStream(updates); }};
    for (const auto& barred_call : barred_calls) EXPECT_TRUE(refused(barred_call(), 107000, "in an update"));
    add_on(updates, x, 5);
    ASSERT_OK(aclmdlRICaptureTaskUpdateEnd(updates) | aclrtSynchronizeStream(updates));
    captured.replay();
    EXPECT_THAT(x.values(), ElementsAre(5));
  }
  EXPECT_TRUE(refused(aclmdlRICaptureTaskUpdateBegin(updates, group), 107017, "handle"));
}

}  // namespace
}  // namespace foothill::test
