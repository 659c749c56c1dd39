// A Map that is not plain, a Rows or a Scatter, run by its script. A piece is a tile, or a long row with all its
// parts. A piece of a Scatter is a run of rows or of columns whose effects cannot meet those of another, or else the
// task.
#pragma once

#include "backend/cpu/kinds/tile_runner.h"

namespace foothill::cpu {

class CodeSplit : public Split {
 public:
  CodeSplit(const Task& task, Routines routines, const Script& script, int64_t threads);
  void run(PieceRange pieces, ThreadState& state) const;

 private:
  void cut_in_order();
  void set_memory_aside();
  void run_in_stages(TileRunner& runner, Range rows) const;

  Tiling tiling_;
  int64_t rows_;
  int64_t tile_rows_;
  int64_t tile_columns_;
  int64_t piece_rows_;
  int64_t piece_columns_;
};

}  // namespace foothill::cpu
