// From a wave of tasks to kernel launches. Nothing here calls the driver.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "backend/cuda/launch/assignment.h"

namespace foothill::cuda {

// One kernel and one table, which are launched once for each pass.
struct Launch {
  struct Pass {
    Word number = 0;
    unsigned blocks = 0;
  };

  const Program* program = nullptr;
  Variant variant{};
  unsigned tasks = 0;
  unsigned blocks = 0;
  Word* table = nullptr;  // of whose header only the number of tasks is written
  std::vector<Pass> passes{};
  size_t scratch_bytes = 0;
};

// Keeps its memory from wave to wave.
class LaunchPacker {
 public:
  void clear() { entries_.clear(); }
  // `place` is the task's in its wave.
  void add(const Task& task, size_t place);
  // Tasks with one program and variant share launches. A launch lasts until `start` returns.
  void pack(const std::function<void(const Launch&)>& start);

 private:
  struct Entry {
    Assignment assignment;
    size_t place = 0;
  };

  void pack_group(std::span<const Entry> group, const std::function<void(const Launch&)>& start);

  std::vector<Entry> entries_;
  Launch launch_;
  std::array<Word, kLongTableWords> table_{};
};

}  // namespace foothill::cuda
