#include <thread>

#include "runtime/common.h"
#include "support/random.h"

namespace foothill::test {
namespace {

constexpr int kThreads = 16;
constexpr int kDevices = 4;

// Adds 1 on each of two streams in turn, one its own and one that all threads share, and checks the sum.
void one_round(Random& random, aclrtStream common) {
  const auto device = static_cast<int>(random.between(0, kDevices - 1));
  require(aclrtSetDevice(device), "aclrtSetDevice");
  const int64_t count = random.one_in(4) ? 100'000 : 100;
  const View x = vector_of_bytes(ACL_FLOAT, Bytes(count * sizeof(float)));
  const Event event;
  aclrtStream own = nullptr;
  require(aclrtCreateStream(&own), "aclrtCreateStream");

  const int64_t steps = random.between(1, 6);
  std::atomic<int64_t> callbacks = 0;
  aclrtStream stream = own;
  for (int64_t step = 0; step < steps; ++step) {
    stream = step % 2 == 0 ? own : common;
    require(aclrtStreamWaitEvent(stream, event), "aclrtStreamWaitEvent");
    for (const int addend : {3, -2})
      require(call_on(stream, PHASES(InplaceAdds), x, Scalar{addend}, Scalar{1}), "InplaceAdds");
    require(aclrtLaunchHostFunc(
                stream, [](void* counter) { ++*static_cast<std::atomic<int64_t>*>(counter); }, &callbacks),
            "the callback");
    require(aclrtRecordEvent(event, stream), "aclrtRecordEvent");
  }
  const int64_t way = random.between(0, 2);
  require(
      way == 0 ? aclrtSynchronizeEvent(event) : aclrtSynchronizeStreamWithTimeout(stream, way == 1 ? -1 : INT32_MAX),
      "the wait");
  require(random.one_in(2) ? aclrtDestroyStream(own) : aclrtDestroyStreamForce(own), "destroying the stream");
  if (random.one_in(4)) require(aclrtResetDevice(device), "aclrtResetDevice");

  float last = 0;
  require(aclrtMemcpy(&last, 4, static_cast<float*>(x.address()) + count - 1, 4, ACL_MEMCPY_DEVICE_TO_HOST),
          "aclrtMemcpy");
  EXPECT_EQ(last, static_cast<float>(steps));
  EXPECT_EQ(callbacks, steps);
}

// A stream that is synchronised after each call starts the next one at once, and more of those may be under way than
// the pool has places for. Each element counts its additions, so a piece that is skipped or run twice shows.
TEST(Threads, RunEachPieceOnceOfCallsThatStartEarly) {
  Random random;
  for (const char* threads : {"2", "5"}) {
    const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_THREADS", threads}};
    struct Lane {
      View x;
      float additions = 0;
      Stream stream{};
    };
    std::array<Lane, 6> lanes;
    for (Lane& lane : lanes)
      lane.x = vector_of_bytes(ACL_FLOAT, Bytes(random.between(70'000, 400'000) * sizeof(float)));
    const auto add = [](Lane& lane) {
      require(call_on(lane.stream, PHASES(InplaceAdds), lane.x, Scalar{1}, Scalar{1}), "InplaceAdds");
      ++lane.additions;
    };
    for (int round = 0; round < 8; ++round) {
      for (Lane& lane : lanes) {
        for (int call = 0; call < 5; ++call) {
          add(lane);
          synchronize(lane.stream);
        }
      }
      for (Lane& lane : lanes) {
        for (int64_t calls = random.between(1, 3); calls > 0; --calls) add(lane);
      }
      for (const Lane& lane : lanes) {
        if (random.one_in(2)) require(aclrtSynchronizeStreamWithTimeout(lane.stream, INT32_MAX), "the wait");
        const std::vector<float> expected(lane.x.shape[0], lane.additions);
        ASSERT_TRUE(std::ranges::equal(lane.x.buffer->read(), std::as_bytes(std::span(expected)))) << round;
        synchronize(lane.stream);
      }
    }
  }
}

// ROUNDS makes it longer.
TEST(Threads, SixteenShareStreamsAndDevices) {
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_DEVICES", "4"}, {"FOOTHILL_THREADS", "3"}};
  const char* asked = std::getenv("ROUNDS");
  const int rounds = asked != nullptr ? std::stoi(asked) : 15;
  const Stream common;
  std::vector<std::jthread> threads(kThreads);
  Random seeds;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&, random = seeds.split()]() mutable {
      for (int round = 0; round < rounds; ++round) one_round(random, common);
    });
  }
}

}  // namespace
}  // namespace foothill::test
