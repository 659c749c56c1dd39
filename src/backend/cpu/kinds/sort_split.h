// A Sort. A piece is a row. Each key becomes an unsigned number in the same order, and is paired with its position. The
// pairs are sorted by one byte of that number after another, from the lowest, which is stable and takes linear time.
// If only the first few are wanted, most keys are ruled out before that.
#pragma once

#include "backend/cpu/kinds/split.h"

namespace foothill::cpu {

class SortSplit : public Split {
 public:
  SortSplit(const Task& task, Routines routines);
  void run(PieceRange pieces, ThreadState& state) const;
};

}  // namespace foothill::cpu
