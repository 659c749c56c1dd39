// What the runtime makes of tasks that go by index, and of scratch memory. They are queued as phase two queues them.
#include <thread>

#include "runtime/calls/stream_handles.h"
#include "runtime/calls/submit.h"
#include "runtime/calls/waits.h"
#include "runtime/graphs.h"

namespace foothill::test {
namespace {

constexpr int64_t kCacheSize = 4;

// Operand 0 is the cache, operand 1 a value, and operand 2 its index.
std::unique_ptr<const Program> indexed_program(bool writes_cache) {
  ProgramBuilder code;
  for (const DType type : {DType::kFloat, DType::kFloat, DType::kInt64}) code.add_operand(type);
  const ValueId offset = code.offset(0, std::array{code.load(2)});
  writes_cache ? code.scatter(0, offset, code.load(1)) : code.store(1, code.gather(0, offset));
  return code.finish();
}

void queue_indexed(aclrtStream stream, const Program& program, void* cache, const View& value, const View& index) {
  const std::array<int64_t, 8> layout{1, kCacheSize, 0, 1, 1, 0, 1, 0};
  const std::array addresses{static_cast<std::byte*>(cache), static_cast<std::byte*>(value.address()),
                             static_cast<std::byte*>(index.address())};
  const Task task{.program = &program,
                  .name = "aclnnSample",
                  .count = 1,
                  .indexed_rank = 1,
                  .layout = layout.data(),
                  .addresses = addresses.data()};
  const auto accesses = [&] {
    const check::Action action = task.operand(0).written ? check::Action::kWrite : check::Action::kRead;
    return std::vector<check::Access>{{task.footprint(0), action, "cache", task.operand(0).sparse}};
  };
  const runtime::Entered entered(task.name);
  const auto add = [&](TaskSink& sink) { sink.add(task); };
  const runtime::StreamPointer target = runtime::target_stream(stream);
  runtime::pace(target, runtime::submit_tasks(target, task.name, add, accesses));
}

void put_by_index(aclrtStream stream, void* cache, const View& value, const View& index) {
  static const std::unique_ptr<const Program> kProgram = indexed_program(true);
  queue_indexed(stream, *kProgram, cache, value, index);
}

void get_by_index(aclrtStream stream, void* cache, const View& value, const View& index) {
  static const std::unique_ptr<const Program> kProgram = indexed_program(false);
  queue_indexed(stream, *kProgram, cache, value, index);
}

void run_past_a_bad_index() {
  const View cache = floats({1, 2, 3, 4});
  const View value = floats({9});
  const View index = vector_of(ACL_INT64, {4});
  const Stream stream;
  put_by_index(stream, cache.address(), value, index);
  double_on(stream, cache);
  EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 507035, "aclrtSynchronizeStream: aclnnSample found the index 4"));
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_THAT(cache.values(), ElementsAre(2, 4, 6, 8));
}

TEST(IndexedTasks, OutOfRangeFailTheNextSynchroniseOnce) {
  run_past_a_bad_index();
  // A trace waits for each task, and must keep the failure for later.
  EXPECT_THAT(trace_of(run_past_a_bad_index).dump(), HasSubstr(R"("kinds":["Scatter"])"));
}

TEST(IndexedTasks, TakeTheirIndicesAnewInEachReplay) {
  const View cache = floats({0, 0, 0, 0});
  const View value = floats({9});
  const View index = vector_of(ACL_INT64, {0});
  const Stream stream;
  const Captured graph(stream, [&] { put_by_index(stream, cache.address(), value, index); });
  index.write({-7});
  ASSERT_OK(aclmdlRIExecuteAsync(graph, stream));
  EXPECT_TRUE(refused(aclrtSynchronizeDevice(), 507035, "aclnnSample found the index -7"));
  index.write({2});
  graph.replay();
  EXPECT_THAT(cache.values(), ElementsAre(0, 0, 9, 0));
}

TEST(IndexedTasks, HoldUpACopyOfAnyByteThatTheyMayWrite) {
  const View cache = floats({0, 0, 0, 0});
  const View value = floats({9});
  const View index = vector_of(ACL_INT64, {3});
  const Stream stream;
  Gate gate(stream);
  put_by_index(stream, cache.address(), value, index);
  const std::jthread opener([&] { gate.open(); });
  float last = 0;
  ASSERT_OK(aclrtMemcpy(&last, 4, static_cast<float*>(cache.address()) + 3, 4, ACL_MEMCPY_DEVICE_TO_HOST));
  EXPECT_EQ(last, 9);
}

TEST(IndexedTasks, GiveNoFindingForBytesThatTheyMayNotTouch) {
  const std::string report = findings_of([] {
    const Views values{floats({1}), floats({2})};
    const Views indices{vector_of(ACL_INT64, {0}), vector_of(ACL_INT64, {1})};
    void* cache = nullptr;
    ASSERT_OK(aclrtMalloc(&cache, kCacheSize * sizeof(float), ACL_MEM_MALLOC_HUGE_FIRST));
    {
      const Stream streams[2];
      ASSERT_OK(aclrtMemset(cache, 4, 0, 4));
      get_by_index(streams[0], cache, values[0], indices[0]);
      for (const int i : {0, 1}) put_by_index(streams[i], cache, values[i], indices[i]);
      ASSERT_OK(aclrtMemset(static_cast<float*>(cache) + 3, 4, 0, 4));
    }
    ASSERT_OK(aclrtFree(cache));
  });
  EXPECT_EQ(report, "");
}

TEST(IndexedTasks, ConflictWithWorkOnAllOfTheirMemory) {
  const std::string report = findings_of([] {
    const View cache = floats({0, 0, 0, 0});
    const View value = floats({9});
    const View index = vector_of(ACL_INT64, {3});
    const Stream stream;
    put_by_index(stream, cache.address(), value, index);
    ASSERT_OK(aclrtMemset(cache.address(), 16, 0, 16));
  });
  EXPECT_THAT(report, HasSubstr("[missing-sync] aclrtMemset writes devPtr, while aclnnSample writes cache"));
}

// A product of two matrices of 4,096 x 4,096 takes about a second.
TEST(Batches, AreFullWithSecondsOfWorkHoweverFewTheTasks) {
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_THREADS", "1"}};
  start_runtime();
  const runtime::Entered entered("aclnnSample");
  runtime::Scratch scratch(runtime::state().processor(0));
  const auto program = make_program(foothill::Kind::kContract, std::vector<Operand>(contract::kSlots), {});
  const auto products_that_fit = [&](int64_t side) {
    runtime::Batch batch(scratch);
    const std::array<std::byte*, contract::kSlots> addresses{};
    while (!batch.is_full())
      batch.add({.program = program.get(), .count = side * side * side, .addresses = addresses.data()});
    return batch.tasks().size();
  };
  EXPECT_LT(products_that_fit(4096), 10);
  EXPECT_GT(products_that_fit(64), 10'000);
}

// Asks for it in a batch of its own.
std::byte* scratch_of(aclrtStream stream, size_t bytes) {
  std::byte* scratch = nullptr;
  {
    const runtime::Entered entered("aclnnSample");
    const auto ask = [&](TaskSink& sink) { scratch = sink.scratch(TaskSink::Area::kCall, bytes); };
    const auto no_accesses = [] { return std::vector<check::Access>(); };
    EXPECT_FALSE(runtime::submit_tasks(runtime::target_stream(stream), "", ask, no_accesses));
  }
  synchronize(stream);
  return scratch;
}

TEST(Scratch, IsKeptFromBatchToBatchUnlessItIsLarge) {
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_MEMORY", "64M"}};
  start_runtime();
  const size_t before = free_memory();
  const Event outlives_the_stream;
  {
    const Stream stream;
    const std::byte* first = scratch_of(stream, 1 << 20);
    EXPECT_EQ(free_memory(), before - (1 << 20));
    EXPECT_EQ(scratch_of(stream, 1000), first);
    scratch_of(stream, 8 << 20);
    EXPECT_EQ(free_memory(), before);
    scratch_of(stream, 1000);
    ASSERT_OK(aclrtRecordEvent(outlives_the_stream, stream));
  }
  EXPECT_EQ(free_memory(), before);
}

}  // namespace
}  // namespace foothill::test
