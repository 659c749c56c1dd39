// A product of many rows. Neighbouring pieces make a block of the result, which is summed in FLOAT in the thread's
// memory. The depth is taken in stages, and in each `right` is widened one panel at a time: a few vectors wide, so that
// it stays in the nearest cache while all the block's rows are multiplied by it. Meanwhile the next panel's memory is
// fetched.
//
// With AVX2, [256, 576] x [576, 1536] has 24 pieces of 256 rows and 64 columns. Each has 3 stages of
// depth 192, and each of those has 4 panels of 192 by 16 FLOATs. No more of the weight than one panel is ever widened.
#pragma once

#include "backend/cpu/kinds/product.h"

namespace foothill::cpu {

class PanelSplit : public Split {
 public:
  // The number of threads changes the blocks, but not the order of any sum.
  PanelSplit(const Task& task, Routines routines, const Product& product, int64_t threads);
  void run(PieceRange pieces, ThreadState& state) const;

 private:
  struct Block {
    int64_t batch = 0;
    Range rows;
    Range columns;
  };

  Block block_of(int64_t piece, int64_t most_pieces) const;
  void run_block(const Block& block, const Block& next, const ThreadState& state) const;
  FloatRows left_as_floats(int64_t batch, Range rows, Range depths, const ThreadState& state) const;
  void pack_panel(int64_t batch, Range depths, Range columns, PatchTables& tables, const ThreadState& state) const;

  Product product_;
  int64_t block_rows_;
  int64_t piece_columns_;
  int64_t stage_depth_;
  bool borrows_left_;  // it is FLOAT with dense rows already
  Area left_;
  Area panel_;
  Area sums_;
  Area scales_;
  Area zero_points_;
};

}  // namespace foothill::cpu
