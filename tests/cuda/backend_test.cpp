// The CUDA back end against the CPU's, through the seam. The same binary runs on the double and on a GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "acl/error_codes/rt_error_codes.h"
#include "backend/cuda/launch/assignment.h"
#include "core/error.h"
#include "programs.h"
#include "workload.h"

namespace foothill::cuda::testing {
namespace {

using enum DType;

Backend& cuda_backend() {
  static const std::unique_ptr<Backend> backend = make_cuda_backend({});
  return *backend;
}

::testing::AssertionResult agree(Workload& work) {
  return work.same(work.run(cuda_backend()), work.run(cpu_backend()));
}

// Of the task that was added last.
Variant last_variant(Workload& work) {
  alignas(64) static std::byte aligned;
  return assignment_of(work.tasks(&aligned).back()).variant;
}

class Allocation {
 public:
  Allocation(Space space, size_t bytes)
      : space_(space), bytes_(bytes), start_(cuda_backend().allocate(0, space, bytes)) {}
  ~Allocation() { cuda_backend().release(0, space_, start_, bytes_); }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  std::byte* at(size_t offset = 0) const { return start_ + offset; }

 private:
  Space space_;
  size_t bytes_;
  std::byte* start_;
};

TEST(Kernels, DenseTasksOfAnyLengthAndOffset) {
  for (const DType type : {kInt8, kBFloat16, kFloat, kComplex128}) {
    const auto program = scale_program(type);
    Workload work(1);
    for (const int64_t count : {1, 2, 7, 15, 16, 17, 511, 512, 513, 2047, 2048, 2049, 8191, 8192, 8193, 20000}) {
      work.add(*program, {count}, Layout::kDense);
      EXPECT_EQ(last_variant(work).walk, Walk::kDense);
      work.add(*program, {count}, Layout::kStaggered);
    }
    EXPECT_TRUE(agree(work)) << name_of(type);
  }
}

TEST(Kernels, StridedViewsOfEveryRank) {
  const auto program = scale_program(kFloat16);
  Workload work(2);
  for (std::vector<int64_t> shape{37}; shape.size() <= kMaxRank; shape.push_back(2 + std::ssize(shape) % 2)) {
    work.add(*program, shape, Layout::kStrided);
    EXPECT_EQ(last_variant(work).rank, shape.size());
  }
  EXPECT_TRUE(agree(work));
}

TEST(Kernels, SlicesAndBroadcastsOfWholeVectorsGoInLines) {
  for (const DType type : {kInt8, kFloat16, kFloat}) {
    const auto program = scale_program(type);
    Workload work(8);
    for (int i = 0; i < 20; ++i) {
      work.add(*program, {3, 50, 16 + 16 * (i % 3)}, Layout::kLines);
      EXPECT_EQ(last_variant(work).walk, Walk::kLines);
    }
    EXPECT_TRUE(agree(work)) << name_of(type);
  }
}

TEST(Kernels, ShortIntegersDivideExactly) {
  for (const DType type : {kInt8, kInt16, kUInt16}) {
    const std::array programs{quotient_program(type, Primitive::kDiv), quotient_program(type, Primitive::kFmod)};
    Workload work(9);
    for (const auto& program : programs) work.add(*program, {200'000}, Layout::kDense);
    EXPECT_TRUE(agree(work)) << name_of(type);
  }
}

TEST(Kernels, VectorsMayBeShorterThanAWord) {
  const auto program = quotient_program(kInt8, Primitive::kDiv, kInt64);
  ASSERT_EQ(dense_share(*program).width, 2);
  Workload work(10);
  for (const int64_t count : {1, 2, 1025}) work.add(*program, {count}, Layout::kDense);
  work.add(*program, {3, 50, 16}, Layout::kLines);
  EXPECT_TRUE(agree(work));
}

TEST(Kernels, TransposedViewsGoThroughTiles) {
  for (const DType type : {kUInt8, kFloat, kComplex128}) {
    const auto program = scale_program(type);
    Workload work(3);
    for (const std::vector<int64_t>& shape : {std::vector<int64_t>{32, 64}, {33, 95}, {8, 9}, {40, 3, 35}}) {
      work.add(*program, shape, Layout::kTransposed);
      EXPECT_EQ(last_variant(work).walk, Walk::kTiled);
    }
    EXPECT_TRUE(agree(work)) << name_of(type);
  }
}

TEST(Kernels, ReductionsKeepTheCanonicalOrder) {
  const auto sum = reduction_program(kFloat, Primitive::kAdd, kFloat);
  const auto largest = reduction_program(kBFloat16, Primitive::kMax, kDouble);
  Workload work(4);
  for (const Program* program : {sum.get(), largest.get()}) {
    for (const int64_t count : {int64_t{1}, int64_t{129}, kReductionRun, kReductionRun + 1, 5 * kReductionRun - 7}) {
      work.add(*program, {count}, Layout::kStaggered, true);
    }
    work.add(*program, {300, 211}, Layout::kStrided, true);
    work.add(*program, {1000}, Layout::kDense);
  }
  work.add(*sum, {300 * kReductionRun}, Layout::kDense, true);
  EXPECT_TRUE(agree(work));
}

TEST(Kernels, LongListsAmongOtherPrograms) {
  const std::array programs{scale_program(kFloat), scale_program(kBFloat16)};
  Workload work(5);
  for (int64_t i = 0; i < 1200; ++i) work.add(*programs[i % 10 == 0 ? 1 : 0], {1 + i % 50}, Layout::kDense);
  EXPECT_TRUE(agree(work));
}

TEST(Kernels, RandomFusedProgramsInEveryLayout) {
  const auto first = static_cast<uint64_t>(GTEST_FLAG_GET(random_seed));
  for (uint64_t seed = first; seed < first + 12; ++seed) {
    std::mt19937_64 random(seed);
    const auto program = random_program(random, 1 + static_cast<int>(seed % 12));
    Workload work(seed);
    work.add(*program, {5000}, Layout::kDense);
    work.add(*program, {5, 7, 33}, Layout::kStrided);
    work.add(*program, {45, 34}, Layout::kTransposed);
    EXPECT_TRUE(agree(work)) << "--gtest_random_seed=" << seed;
  }
}

TEST(Kernels, OffsetsBeyond32Bits) {
  constexpr int64_t kStride = (int64_t{1} << 31) + 5;
  const Allocation far(Space::kDevice, 2 * kStride + 32);
  const Allocation near(Space::kDevice, 32);
  std::array<uint8_t, 6> numbers{1, 2, 3, 4, 5, 6};
  auto* host = reinterpret_cast<std::byte*>(numbers.data());
  cuda_backend().copy(0, {.to = far.at(), .from = host, .width = 2, .rows = 3, .to_pitch = kStride, .from_pitch = 2});

  const auto program = scale_program(kUInt8);
  const std::array<int64_t, 6> layout{2, 3, 1, kStride, 1, 2};
  const std::array addresses{far.at(), near.at()};
  const Value factor = Value::of(10);
  const Task task{.program = program.get(),
                  .count = 6,
                  .rank = 2,
                  .layout = layout.data(),
                  .addresses = addresses.data(),
                  .arguments = &factor};
  const auto queue = cuda_backend().make_queue(0);
  queue->run({&task, 1});
  queue->copy({.to = host, .from = near.at(), .width = 6});
  queue->finish();
  EXPECT_THAT(numbers, ::testing::ElementsAre(10, 20, 30, 40, 50, 60));
}

// Random copies and fills among and within the three kinds of memory, with no wait between them.
TEST(Transfers, RunInOrderAndMayOverlap) {
  constexpr size_t kSize = 512;
  const Allocation device(Space::kDevice, kSize);
  const Allocation pinned(Space::kPinned, kSize);
  Bytes pageable(kSize);
  const std::array spaces{device.at(), pinned.at(), pageable.data()};
  std::mt19937_64 random(6);
  const auto queue = cuda_backend().make_queue(0);

  for (int round = 0; round < 200; ++round) {
    std::array<Bytes, 3> model;
    for (size_t s = 0; s < spaces.size(); ++s) {
      for (size_t i = 0; i < kSize; ++i) model[s].push_back(static_cast<std::byte>(random()));
      cuda_backend().copy(0, {.to = spaces[s], .from = model[s].data(), .width = kSize});
    }
    for (int step = 0; step < 6; ++step) {
      const auto [to, from, to_at, from_at] = std::array{random() % 3, random() % 3, random() % 64, random() % 64};
      const auto [width, rows] = std::array{1 + random() % 80, 1 + random() % 4};
      const auto [to_pitch, from_pitch] = std::array{width + random() % 20, width + random() % 20};
      if (random() % 4 == 0 && spaces[to] != pageable.data()) {
        queue->fill({spaces[to] + to_at, width, static_cast<uint8_t>(step)});
        std::fill_n(&model[to][to_at], width, static_cast<std::byte>(step));
        continue;
      }
      queue->copy({spaces[to] + to_at, spaces[from] + from_at, width, rows, to_pitch, from_pitch});
      const Bytes before = model[from];
      for (size_t row = 0; row < rows; ++row) {
        std::copy_n(&before[from_at + row * from_pitch], width, &model[to][to_at + row * to_pitch]);
      }
    }
    queue->finish();
    for (size_t s = 0; s < spaces.size(); ++s) {
      Bytes found(kSize);
      cuda_backend().copy(0, {.to = found.data(), .from = spaces[s], .width = kSize});
      ASSERT_EQ(found, model[s]) << "round " << round << ", memory " << s;
    }
  }
}

TEST(Timestamps, MeasureTheWorkBetweenThem) {
  constexpr size_t kSize = 16 << 20;
  const Allocation device(Space::kDevice, kSize);
  const auto queue = cuda_backend().make_queue(0);
  const auto start = queue->timestamp();
  queue->fill({device.at(), kSize, 1});
  const auto end = queue->timestamp();
  queue->finish();
  EXPECT_GT(end->milliseconds_since(*start), 0);
}

TEST(Memory, RunningOutIsAnErrorThatPasses) {
  const size_t total = cuda_backend().memory(0).total;
  EXPECT_THAT([&] { Allocation(Space::kDevice, 2 * total); },
              ::testing::Throws<Error>(::testing::Property(&Error::code, ACL_ERROR_RT_MEMORY_ALLOCATION)));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(Allocation(Space::kDevice, 32).at()) % 64, 0U);
}

TEST(Reciprocals, DivideExactlyBelow31Bits) {
  std::mt19937_64 random(7);
  for (int i = 0; i < 100000; ++i) {
    const auto divisor = std::max(1U, static_cast<unsigned>(random() >> (33 + random() % 31)));
    const unsigned multiple = INT32_MAX / divisor * divisor;
    for (const unsigned number : {0U, divisor - 1, divisor, multiple - 1, multiple, unsigned{INT32_MAX}}) {
      ASSERT_EQ(quotient(number, reciprocal_of(divisor)), number / divisor) << number << " / " << divisor;
    }
  }
}

}  // namespace
}  // namespace foothill::cuda::testing
