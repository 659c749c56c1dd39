// A BFLOAT16 product of up to 32 rows, as a server's batch of tokens makes (bricks/thin_products.cpp). A piece is some
// columns of `right`, which is read once where it lies. Each thread packs `left` for itself.
//
// As with bricks, the task is run again by panels if its magnitudes were not safe.
#pragma once

#include "backend/cpu/kinds/product.h"

namespace foothill::cpu {

class ThinSplit : public Split {
 public:
  static bool suits(const Product& product, const BrickRoutines& routines);

  ThinSplit(const Task& task, Routines routines, const Product& product);
  void run(PieceRange pieces, ThreadState& state) const;
  const Product& product() const { return product_; }
  // Once all its pieces have run.
  bool was_safe() const { return seen_.are_safe(product_.depth()); }

 private:
  Product product_;
  int64_t bricks_;  // of `left`, for each step of the depth
  int64_t left_;
  Area sums_;
  mutable SharedMagnitudes seen_;
};

}  // namespace foothill::cpu
