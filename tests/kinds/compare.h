// Running samples on the CPU back end, with every SIMD target that this processor has and several numbers of threads.
// With FOOTHILL_BACKEND=cuda they run on that one instead.
#pragma once

#include <span>

#include "backend/backend.h"
#include "kinds/sample.h"

namespace foothill::test {

// How far a floating result may be from the interpreter's, besides one rounding to its type. Without one, the bits must
// be the same, except that any NaN stands for any other.
using Tolerance = std::optional<double>;

// Runs the samples as one wave. All their memory must end up as the interpreter leaves it, and bit for bit the same for
// each number of threads. The queue must report the interpreter's first fault, and no other.
void expect_as_interpreted(std::span<const Sample> wave, Tolerance tolerance = {});
inline void expect_as_interpreted(const Sample& sample, Tolerance tolerance = {}) {
  expect_as_interpreted({&sample, 1}, tolerance);
}

// Copies of samples in the memory of a back end.
class Placed {
 public:
  Placed(Backend& backend, std::span<const Sample> samples);
  ~Placed();
  Placed(const Placed&) = delete;
  Placed& operator=(const Placed&) = delete;

  std::span<const Task> tasks() const { return tasks_; }
  // By sample, as they are now.
  const std::vector<Memory>& memories();

 private:
  struct Block {
    std::byte* host;
    std::byte* device;
    size_t bytes;
  };

  Backend& backend_;
  std::vector<Memory> memories_;
  std::vector<Block> blocks_;
  Arena arena_;
  std::vector<Task> tasks_;
};

// On the CPU, that of the best target with two threads.
Backend& any_backend();

}  // namespace foothill::test
