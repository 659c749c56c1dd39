// The segments of a Contract, which kinds.h defines.
#pragma once

#include <optional>
#include <vector>

#include "ir/task.h"

namespace foothill {

inline bool has_segments(const Program& program) {
  return program.kind == Kind::kContract &&
         (program.operands[contract::kRowEnds].read || program.operands[contract::kDepthEnds].read);
}

struct Segments {
  std::vector<int64_t> bounds;  // segment s runs from bounds[s] up to bounds[s + 1]
  std::optional<Fault> fault{};
};

// Of a task in host memory.
Segments read_segments(const Task& task);

}  // namespace foothill
