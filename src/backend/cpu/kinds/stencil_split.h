// A product with taps and hardly any rows, as in a depthwise convolution. Each element of `right` is used once for
// each tap, so packing it would cost more than the product, and it is read where it lies. The vectors run along the
// columns, or for a weight's gradient along the depth.
//
// A piece is some columns of one row of one batch. Neighbouring pieces have the same columns, and share their tables.
#pragma once

#include "backend/cpu/kinds/product.h"

namespace foothill::cpu {

class StencilSplit : public Split {
 public:
  static bool suits(const Product& product) { return product.has_taps() && product.rows() <= 2; }

  StencilSplit(const Task& task, Routines routines, const Product& product);
  void run(PieceRange pieces, ThreadState& state) const;

 private:
  // `layers` counts through the rows of all batches.
  void run_block(Range layers, Range columns, const ThreadState& state) const;

  Product product_;
  bool along_depth_;
  int64_t piece_columns_;
  int64_t stage_depth_;
  Area left_;
  Area sums_;
};

}  // namespace foothill::cpu
