// A Sort. A piece is a row. Each key becomes an unsigned number in the same order, and is paired with its position. The
// pairs are sorted by one byte of that number after another, from the lowest, which is stable and takes linear time.
//
// A thread's memory follows from how many positions are kept. If those are few, the row is read a stretch at a time,
// and only the keys that could still be among them become pairs. One from the middle is found by counting.
#pragma once

#include "backend/cpu/kinds/split.h"

namespace foothill::cpu {

class SortSplit : public Split {
 public:
  SortSplit(const Task& task, Routines routines);
  void run(PieceRange pieces, ThreadState& state) const;

 private:
  int64_t stretch_;  // the keys that are read at once
  int64_t room_;     // for pairs, in each of two arrays
};

}  // namespace foothill::cpu
