// Tasks on random data, which can be run in several ways and compared.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "ir/layout.h"

namespace foothill::cuda::testing {

enum class Layout : uint8_t {
  kDense,       // and all operands start the same number of elements after a boundary
  kStaggered,   // dense, and each starts where it likes
  kLines,       // with gaps of whole vectors, and inputs repeat along some dimensions
  kStrided,     // with gaps, and inputs repeat along some dimensions
  kTransposed,  // dense, and some have their dimensions in reverse order
};

// All operands lie in one block of memory, with gaps between them that nothing may change.
using Bytes = std::vector<std::byte>;

class Workload {
 public:
  explicit Workload(uint64_t seed) : random_(seed) {}

  // `tame` elements are numbers near 1. The others include every special value and any bits at all.
  void add(const Program& program, const std::vector<int64_t>& shape, Layout layout, bool tame = false);

  // The tasks, for a copy of the memory that starts at `base`.
  std::span<const Task> tasks(std::byte* base);

  // Each gives the memory after the tasks have run.
  Bytes run(Backend& backend);
  Bytes run(const std::function<void(std::span<const Task>)>& on_host);

  // Bit for bit, but for the payloads of NaNs.
  ::testing::AssertionResult same(const Bytes& found, const Bytes& expected) const;

 private:
  struct Region {
    size_t start;
    size_t end;
    DType type;
  };

  Value random_value(DType type, bool tame);
  Strides random_strides(const std::vector<int64_t>& shape, Layout layout, const Operand& operand, bool reversed);
  void add_region(DType type, int64_t shift, int64_t elements, bool tame);

  std::mt19937_64 random_;
  Arena arena_;
  Bytes memory_;
  std::vector<Task> tasks_;
  std::vector<Region> regions_;  // of each operand of each task in turn
  std::vector<std::byte*> addresses_;
};

void interpret_each(std::span<const Task> tasks);

Backend& cpu_backend();

}  // namespace foothill::cuda::testing
