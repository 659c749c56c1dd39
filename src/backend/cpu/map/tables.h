// A costly function of one 16-bit tensor has only 65,536 results. On a large tensor it is quicker to compute each of
// them once and look them up, and the bits are the same.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "backend/cpu/map/walker.h"

namespace foothill::cpu {

class Tables {
 public:
  // A kernel that looks up the task's results, or null if that would not pay. `walker` computes a new table.
  std::shared_ptr<const Kernel> find(const Task& task, const Kernel& kernel, Walker& walker);

 private:
  struct Table {
    uint64_t program = 0;
    std::vector<Value> arguments;
    std::vector<uint16_t> results;
    Kernel lookup;
  };

  std::deque<std::shared_ptr<const Table>> recent_;
};

}  // namespace foothill::cpu
