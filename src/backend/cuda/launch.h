// From a wave of tasks to kernel launches. Nothing here calls the driver.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "backend/cuda/variant.h"
#include "ir/task.h"

namespace foothill::cuda {

struct Launch {
  const Program* program = nullptr;
  Variant variant{};
  unsigned tasks = 0;
  unsigned blocks = 0;
  Word* table = nullptr;  // complete, but for kPartialsWord

  // Whether some reduction has several runs. Then the launch needs partial results, and a block for each task after it.
  bool has_second_pass() const { return variant.walk == Walk::kReduce && blocks > tasks; }
  size_t partial_bytes() const { return blocks * static_cast<size_t>(size_of(program->code.back().type)); }
};

// How one task is to be walked.
struct Assignment {
  const Task* task = nullptr;
  Variant variant{};
  unsigned detail = 0;
  uint8_t across = 1;  // the task's dimension that the kernel sees as dimension 1
  int64_t blocks = 0;
};

Assignment assignment_of(const Task& task);

// Keeps its memory from wave to wave.
class LaunchPacker {
 public:
  // Tasks with one program and variant share launches. A launch's table lasts until `start` returns.
  void pack(std::span<const Task> wave, const std::function<void(const Launch&)>& start);

 private:
  void pack_group(std::span<const Assignment> group, const std::function<void(const Launch&)>& start);

  std::vector<Assignment> assignments_;
  std::array<Word, kLongTableWords> table_{};
};

}  // namespace foothill::cuda
