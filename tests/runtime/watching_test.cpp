// What a program can learn about its own work: the profiler, utilisation, a graph's outline, and kept options.
#include <thread>

#include "acl/acl_prof.h"
#include "runtime/graphs.h"

namespace foothill::test {
namespace {

namespace fs = std::filesystem;

class Profiler : public testing::Test {
 protected:
  void SetUp() override {
    start_runtime();
    ASSERT_OK(aclprofInit(folder_.c_str(), folder_.size()));
  }
  void TearDown() override {
    EXPECT_EQ(aclprofFinalize(), 0);
    fs::remove_all(folder_);
  }

  static aclprofConfig* config_for(uint64_t wanted, uint32_t device = 0) {
    return aclprofCreateConfig(&device, 1, ACL_AICORE_NONE, nullptr, wanted);
  }

  std::vector<nlohmann::json> spans_of(uint64_t wanted, const std::function<void()>& work) const {
    fs::remove_all(folder_);
    const aclprofConfig* config = config_for(wanted);
    require(aclprofStart(config), "aclprofStart");
    work();
    require(aclrtSynchronizeStream(shared_stream()), "aclrtSynchronizeStream");
    require(aclprofStop(config), "aclprofStop");
    require(aclprofDestroyConfig(config), "aclprofDestroyConfig");
    std::ifstream lines(fs::directory_iterator(folder_)->path() / "host/data/spans.jsonl");
    std::vector<nlohmann::json> spans;
    for (std::string line; std::getline(lines, line);) spans.push_back(nlohmann::json::parse(line));
    return spans;
  }

 private:
  std::string folder_ = TemporaryFile().path() + ".profiler";
};

std::vector<std::string> names_in(const auto& events) {
  std::vector<std::string> names;
  names.reserve(events.size());
  for (const nlohmann::json& event : events) names.push_back(event["name"]);
  return names;
}

int64_t wall_time() { return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1); }

TEST_F(Profiler, TimesEachCallBetweenItsStartAndStop) {
  const View x = filled(ACL_FLOAT, {1 << 16}, 1);
  double_on(shared_stream(), x);
  synchronize();
  const int64_t before = wall_time();
  const auto spans = spans_of(ACL_PROF_TASK_TIME, [&] {
    for (int i = 0; i < 2; ++i) double_on(shared_stream(), x);
  });
  const int64_t after = wall_time();
  synchronize();
  ASSERT_THAT(names_in(spans), ElementsAre("aclnnInplaceMuls", "aclnnInplaceMuls"));
  EXPECT_THAT(spans[0]["calls"][0].get<std::string>(), HasSubstr("FLOAT [65536]"));
  EXPECT_EQ(spans[0]["thread"], getpid());
  const std::vector<int64_t> times{
      before - 1000, spans[0]["queued"], spans[0]["start"], spans[0]["end"], spans[1]["start"], spans[1]["end"], after};
  EXPECT_TRUE(std::ranges::is_sorted(times)) << testing::PrintToString(times);
  EXPECT_THAT(names_in(spans_of(ACL_PROF_ACL_API, [&] { double_on(shared_stream(), x); })),
              Each("aclrtSynchronizeStream"));
  synchronize();
}

TEST_F(Profiler, ShowsAGraphThatWasCapturedEarlierAsWorkOfItsReplay) {
  const View x = floats({1});
  const Captured graph(shared_stream(), [&] { double_on(shared_stream(), x); });
  const auto spans = spans_of(ACL_PROF_TASK_TIME_L0, [&] { graph.replay(); });
  ASSERT_THAT(names_in(spans), ElementsAre("aclnnInplaceMuls", "aclmdlRIExecuteAsync"));
  EXPECT_EQ(spans[0]["queued"], spans[1]["queued"]);
  EXPECT_EQ(spans[0]["thread"], getpid());
}

TEST_F(Profiler, RefusesCallsOutOfTurn) {
  EXPECT_TRUE(refused(aclprofInit(".", 1), 100002, "aclprofFinalize"));
  EXPECT_EQ(config_for(0, 99), nullptr);
  EXPECT_THAT(recent_error(), HasSubstr("is 99"));
  const aclprofConfig* config = config_for(0);
  EXPECT_TRUE(refused(aclprofStop(config), 100000, "aclprofStart first"));
  ASSERT_OK(aclprofStart(config));
  EXPECT_TRUE(refused(aclprofStart(config), 100000, "aclprofStop first"));
  EXPECT_TRUE(refused(aclprofFinalize(), 100000, "aclprofStop first"));
  ASSERT_OK(aclprofStop(config));
  ASSERT_OK(aclprofDestroyConfig(config));
  EXPECT_TRUE(refused(aclprofStart(config), 100000, "not a live profiler configuration"));
}

int utilization_of(int32_t device) {
  aclrtUtilizationInfo info{};
  require(aclrtGetDeviceUtilizationRate(device, &info), "aclrtGetDeviceUtilizationRate");
  EXPECT_EQ(info.cubeUtilization, info.vectorUtilization);
  return info.vectorUtilization;
}

TEST(Utilization, CountsTheWorkOfItsDeviceAndNoWaiting) {
  using namespace std::chrono_literals;
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_DEVICES", "2"}};
  const View x = filled(ACL_FLOAT, {1 << 18}, 0);
  Gate gate(shared_stream());
  std::this_thread::sleep_for(200ms);
  gate.open();
  synchronize();
  EXPECT_LT(utilization_of(0), 10);
  for (const auto end = std::chrono::steady_clock::now() + 20s;
       utilization_of(0) < 20 && std::chrono::steady_clock::now() < end; synchronize()) {
    for (int i = 0; i < 20; ++i) double_on(shared_stream(), x);
  }
  EXPECT_GE(utilization_of(0), 15);
  EXPECT_EQ(utilization_of(1), 0);
  std::this_thread::sleep_for(1100ms);
  EXPECT_EQ(utilization_of(0), 0);
}

TEST(Graphs, WriteTheirCallsAsATimeline) {
  const View x = floats({1, 2, 3, 4});
  const Pinned host;
  const TemporaryFile file;
  const Captured graph(shared_stream(), [&] {
    double_on(shared_stream(), x);
    host.fetch(x, shared_stream());
    double_on(shared_stream(), x);
  });
  ASSERT_OK(aclmdlRIDebugJsonPrint(graph, file.path().c_str(), 1));
  EXPECT_THAT(names_in(nlohmann::json::parse(file.read())),
              ElementsAre("aclnnInplaceMuls", "aclrtMemcpyAsync", "aclnnInplaceMuls"));
  EXPECT_TRUE(refused(aclmdlRIDebugJsonPrint(graph, "/no/such/graph.json", 0), 100004, "No such file"));
}

TEST(Options, OfTimeAndOverflowAreReadBack) {
  const Stream stream;
  uint64_t microseconds = 0;
  uint32_t read = 9;
  ASSERT_OK(aclrtSetOpExecuteTimeOutV2(1500, &microseconds));
  ASSERT_OK(aclrtGetOpExecuteTimeout(&read));
  EXPECT_EQ(microseconds, 2000U);
  EXPECT_EQ(read, 2U);
  ASSERT_OK(aclrtSetStreamOverflowSwitch(stream, 1));
  ASSERT_OK(aclrtGetStreamOverflowSwitch(stream, &read));
  EXPECT_EQ(read, 1U);
  ASSERT_OK(aclrtGetStreamOverflowSwitch(nullptr, &read));
  EXPECT_EQ(read, 0U);
  EXPECT_TRUE(refused(aclrtSetStreamOverflowSwitch(stream, 2), 100000, "flag is 2"));
}

}  // namespace
}  // namespace foothill::test
