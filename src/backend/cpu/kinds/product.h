// A Contract task in the form that is quickest to compute. Batches that share `right` become further rows, and narrow
// ones that share `left` further columns. With very few columns the sides are swapped, so that `right` is always the
// large operand, which is read once. The depth counts through the taps first.
//
// [3, 3, M, 64] x [3, 1, 64, 256] becomes 3 batches of 3 M rows. Of integers, batches of 32 columns that share `left`
// become further columns, so that the strips of a tiled weight are read side by side.
#pragma once

#include "backend/cpu/kinds/sheet.h"

namespace foothill::cpu {

class Product {
 public:
  explicit Product(const Task& task);
  // Of a task with segments: the product of one, which covers that range of the rows or of the depth.
  Product segment(const Task& task, int64_t number, Range range) const;

  int64_t batches() const { return batches_; }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  int64_t depth() const { return depth_; }
  int64_t group_size() const { return group_size_; }
  bool has_scales() const { return task_->operand(contract::kScale).read; }
  bool has_zero_points() const { return task_->operand(contract::kZeroPoint).read; }
  bool has_bias() const { return task_->operand(contract::kBias).read; }
  bool has_taps() const { return task_->indexed_rank > 0; }
  bool is_integral() const { return task_->operand(contract::kResult).type == DType::kInt32; }
  bool has_strips() const { return strip_stride_ != kStripColumns; }
  int64_t strip_stride() const { return strip_stride_; }
  // A rough guess at the time on one thread.
  double nanoseconds() const;

  // kLeft is [rows, depth], kRight [depth, columns], kResult and kBias [rows, columns], and the other two [groups,
  // columns]. This is the first batch's.
  const Sheet& sheet(contract::Slot slot) const { return sheets_[slot]; }
  // Its strides lead through all of an even sheet.
  Matrix matrix(contract::Slot slot, int64_t batch) const { return sheets_[slot].matrix.moved(shift(slot, batch)); }
  // With strips, its strides lead only to the end of that column's strip.
  Matrix right_from(int64_t batch, int64_t depth, int64_t column) const {
    const Matrix right = matrix(contract::kRight, batch).from(depth, column);
    return right.moved(column / kStripColumns * (strip_stride_ - kStripColumns));
  }
  // Whether the sheet is even, and each of its strides counts forwards.
  bool is_plain(contract::Slot slot) const { return sheets_[slot].is_even() && !task_->operand(slot).mirrored; }
  // Whether `right` is plain, and every column of it in every batch is dense and starts on a byte.
  bool has_dense_columns() const;

  void widen(Routines routines, contract::Slot slot, FloatRows to, int64_t batch, Range rows, Range columns) const {
    PatchTables tables;
    widen(routines, slot, to, batch, rows, columns, tables);
  }
  void widen(Routines routines, contract::Slot slot, FloatRows to, int64_t batch, Range rows, Range columns,
             PatchTables& tables) const {
    cpu::widen(routines, to, sheets_[slot], shift(slot, batch), rows, columns, tables);
  }
  Lookahead lookahead(contract::Slot slot, int64_t batch, Range rows, Range columns, int64_t steps,
                      PatchTables* tables = nullptr) const {
    return lookahead_for(sheets_[slot], shift(slot, batch), rows, columns, steps, tables);
  }
  // Of a product of integers.
  void copy_left(Routines routines, int8_t* to, int64_t pitch, int64_t batch, Range rows, Range depths) const;
  // To a result whose columns are even.
  void copy_result(Routines routines, const Grid& from, int64_t batch, Range rows, Range columns) const;

 private:
  static constexpr size_t kSheets = contract::kBias + 1;

  void add_rows(size_t dim);
  void add_columns(size_t dim);
  void add_depth(size_t dim);
  void add_batch(size_t dim);
  bool joins_columns(size_t dim) const;
  int64_t stride(contract::Slot slot, size_t dim) const { return task_->stride(slot_in_task(slot), dim); }
  size_t slot_in_task(size_t slot) const { return swaps_ && slot <= contract::kRight ? 1 - slot : slot; }
  int64_t shift(contract::Slot slot, int64_t batch) const;

  const Task* task_;
  bool swaps_;
  std::array<Sheet, kSheets> sheets_;
  // The result moves along each of them, so there are no more than this.
  std::array<uint8_t, kMaxRank> batch_dims_{};
  size_t batch_rank_ = 0;
  int64_t batches_ = 1;
  int64_t rows_ = 1;
  int64_t columns_ = 1;
  int64_t depth_ = 1;
  int64_t group_size_;
  int64_t strip_stride_ = kStripColumns;
};

}  // namespace foothill::cpu
