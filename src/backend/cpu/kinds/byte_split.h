// A product of integers (byte_routines.h). A piece is a block of the result, which is summed in the thread's memory.
// `left` is copied there a stage of the depth at a time, with zeros up to whole units. For a few rows `right` is read
// once, where it lies. For many, and at its ragged edges, it is packed one panel at a time.
#pragma once

#include "backend/cpu/kinds/product.h"

namespace foothill::cpu {

class ByteSplit : public Split {
 public:
  ByteSplit(const Task& task, Routines routines, const Product& product, int64_t threads);
  void run(PieceRange pieces, ThreadState& state) const;

 private:
  enum class Reading : uint8_t { kByPanels, kByRows, kByColumns };
  struct Block {
    int64_t batch = 0;
    Range rows;
    Range columns;
  };

  void run_block(const Block& block, ThreadState& state) const;
  void prepare_left(const Block& block, Range depths, ThreadState& state) const;
  void multiply_stage(const Block& block, Range depths, const ThreadState& state) const;
  const uint32_t* packed_panel(int64_t batch, Range depths, Range columns, const ThreadState& state) const;
  SumRows sums(const ThreadState& state) const;

  Product product_;
  const ByteRoutines& bytes_;
  Reading reading_ = Reading::kByPanels;
  int64_t block_rows_;
  int64_t block_columns_;
  int64_t stage_depth_;
  int64_t left_pitch_;
  int64_t left_;
  int64_t totals_;  // of each row of `left`, so far
  int64_t sums_;
  int64_t panel_;
  int64_t staged_;  // a panel's bytes, if they cannot be packed from where they lie
};

}  // namespace foothill::cpu
