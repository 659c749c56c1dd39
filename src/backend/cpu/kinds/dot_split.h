// A product of a few rows. Its time is that of reading `right`, so that is read once, where it lies, and a piece is a
// few of its columns. Each thread widens `left` for itself.
#pragma once

#include "backend/cpu/kinds/product.h"

namespace foothill::cpu {

class DotSplit : public Split {
 public:
  static bool suits(const Product& product, const MatrixRoutines& routines);

  DotSplit(const Task& task, Routines routines, const Product& product);
  void run(PieceRange pieces, ThreadState& state) const;

 private:
  void run_block(int64_t batch, Range columns, ThreadState& state) const;
  Lookahead scales_ahead(int64_t batch, Range columns) const;
  void prepare_left(int64_t batch, Range depths, ThreadState& state) const;
  FloatRows widen_per_unit(FloatRows to, contract::Slot slot, int64_t batch, Range depths, Range columns) const;
  void add_zero_points(const DotProducts& job, FloatRows zero_points, FloatRows unit_sums) const;

  Product product_;
  const DotRoutines& dots_;
  int64_t block_pieces_;
  Area left_;
  Area sums_;
  // These have a column for each contract::kGroupUnit of the depth.
  Area scales_;
  Area zero_points_;
  Area unit_sums_;  // of `left`
};

}  // namespace foothill::cpu
