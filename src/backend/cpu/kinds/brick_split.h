// A product of many rows, by bricks (bricks/bricks.h). A piece is a block of the result. A thread packs the block's
// rows of `left`, and keeps them for its next pieces if they hold the whole depth. `right` is packed 32 columns at a
// time, and only as deep as the nearest cache holds, while the next such course is being fetched. A factor that is not
// plain, such as the windows of an image, is first widened a little at a time.
//
// Packing notes the magnitudes that it meets. If the whole task's are not safe, it is run again by panels.
#pragma once

#include "backend/cpu/bricks/bricks.h"
#include "backend/cpu/kinds/product.h"

namespace foothill::cpu {

class BrickSplit : public Split {
 public:
  static bool suits(const Product& product, const BrickRoutines& routines);

  // The number of threads changes the blocks, but not the order of any sum.
  BrickSplit(const Task& task, Routines routines, const Product& product, int64_t threads);

  void run(PieceRange pieces, ThreadState& state) const;
  const Product& product() const { return product_; }
  // Once all its pieces have run.
  bool was_safe() const { return seen_.are_safe(product_.depth()); }

 private:
  struct Block {
    int64_t batch = 0;
    Range rows;
    Range columns;
  };

  Block block_of(int64_t piece) const;
  void pack(contract::Slot slot, Brick* course, int64_t batch, Range lines, Range depths, Magnitudes& seen,
            const ThreadState& state) const;
  void pack_left(const Block& block, Range depths, Magnitudes& seen, const ThreadState& state) const;
  void multiply_stage(const Block& block, const Block& next, Range depths, Magnitudes& seen,
                      const ThreadState& state) const;
  // `row` counts within the block, and `course` within the stage.
  Brick* left_course(int64_t row, int64_t course, const ThreadState& state) const;

  Product product_;
  std::array<int64_t, 2> limbs_;
  int64_t block_rows_;
  int64_t block_columns_;
  int64_t stage_depth_;  // of what is packed of `left`
  int64_t course_depth_;
  int64_t left_;
  int64_t right_;
  Area sums_;
  Area scales_;
  int64_t staged_;
  mutable SharedMagnitudes seen_;
};

}  // namespace foothill::cpu
