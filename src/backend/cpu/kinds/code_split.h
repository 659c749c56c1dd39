// A Map that is not plain, a Rows or a Scatter, run by its script. A piece is a tile, or a long row with all its
// parts. A piece of a Scatter is a run of rows or of columns whose effects cannot meet those of another, or else the
// task.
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

  void cut_in_order();
  void run_in_stages(TileRunner& runner, Range row) const;

  const Script& script_;
  int64_t length_;  // of a row
  int64_t rows_;
  int64_t tile_rows_;
  int64_t tile_columns_;
  int64_t piece_rows_;
  int64_t piece_columns_;
  // Places in a thread's memory.
  std::array<int64_t, 3> blocks_{};  // by level
  std::array<int64_t, 3> block_bytes_{};
  int64_t spare_block_;
  int64_t values_;
  int64_t walks_;
  int64_t carries_;
};

}  // namespace foothill::cpu
