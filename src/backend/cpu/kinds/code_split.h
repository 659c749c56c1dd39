// A Map that is not plain, a Rows or a Scatter, run by its script. A piece is a tile, or a long row with all its parts.
#pragma once

#include "backend/cpu/kinds/script.h"
#include "backend/cpu/kinds/split.h"

namespace foothill::cpu {

class CodeSplit : public Split {
 public:
  CodeSplit(const Task& task, Routines routines, const Script& script);
  void run(PieceRange pieces, ThreadState& state) const;

 private:
  class TileRunner;

  const Script& script_;
  int64_t length_;  // of a row
  int64_t rows_;
  int64_t tile_rows_;
  int64_t tile_columns_;
  int64_t parts_;  // into how many pieces a row is cut
  int64_t tiles_;
  // Places in a thread's memory.
  std::array<int64_t, 3> blocks_{};  // by level
  std::array<int64_t, 3> block_bytes_{};
  int64_t spare_block_;
  int64_t values_;
  int64_t walks_;
  int64_t carries_;
};

}  // namespace foothill::cpu
