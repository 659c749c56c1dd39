// Memory as one batch sees it: cut into cells wherever the range of some operand begins or ends.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/task.h"

namespace foothill::schedule {

struct Cells {
  struct Span {
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  size_t count = 0;
  std::vector<Span> spans;  // for each operand of each task in turn
  size_t covered = 0;       // the sum of their lengths
};

Cells cut_into_cells(std::span<const Task> batch);

}  // namespace foothill::schedule
