// A Contract task in the form that is quickest to compute. Batches that share `right` become further rows. With very
// few columns the sides are swapped, so that `right` is always the large operand, which is read once.
//
// [3, 3, M, 64] x [3, 1, 64, 256] becomes 3 batches of 3 M rows. Of integers, batches of 32 columns that share `left`
// become further columns, so that the strips of a tiled weight are read side by side.
#pragma once

#include <algorithm>

#include "backend/cpu/kinds/matrix.h"

namespace foothill::cpu {

class Product {
 public:
  explicit Product(const Task& task);
  // Of a task with segments: the product of one, which covers that range of the rows or of the depth.
  Product segment(const Task& task, int64_t number, Range range) const;

  int64_t batches() const { return batches_.count; }
  int64_t rows() const { return rows_.count; }
  int64_t columns() const { return columns_; }
  int64_t depth() const { return depth_; }
  int64_t group_size() const { return group_size_; }
  bool has_scales() const { return has_scales_; }
  bool has_zero_points() const { return has_zero_points_; }
  bool is_integral() const { return matrices_[contract::kResult].type == DType::kInt32; }
  bool has_strips() const { return strip_stride_ != kStripColumns; }
  int64_t strip_stride() const { return strip_stride_; }
  // A rough guess at the time on one thread.
  double nanoseconds() const;

  // kLeft is [rows, depth], kRight [depth, columns], kResult [rows, columns], and the other two [groups, columns].
  Matrix matrix(contract::Slot slot, int64_t batch) const {
    return matrices_[slot].moved(batches_.offset(slot, batch));
  }
  // With strips, its strides lead only to the end of that column's strip.
  Matrix right_from(int64_t batch, int64_t depth, int64_t column) const {
    const Matrix right = matrix(contract::kRight, batch).from(depth, column);
    return right.moved(column / kStripColumns * (strip_stride_ - kStripColumns));
  }
  // Whether every column of `right` in every batch is dense and starts on a byte.
  bool has_dense_columns() const;
  // Whether one stride leads through all the rows.
  bool has_even_rows() const { return rows_.rank <= 1; }

  void widen_left(Routines routines, FloatRows to, int64_t batch, Range rows, Range depths) const;
  void narrow_result(Routines routines, FloatRows from, int64_t batch, Range rows, Range columns) const;
  void copy_left(Routines routines, int8_t* to, int64_t pitch, int64_t batch, Range rows, Range depths) const;
  void copy_result(Routines routines, const Grid& from, int64_t batch, Range rows, Range columns) const;

 private:
  static constexpr size_t kMatrices = contract::kZeroPoint + 1;

  // Several dimensions that are counted through as one, the first of them fastest.
  struct Axes {
    struct Axis {
      int64_t extent;
      std::array<int64_t, kMatrices> strides;
    };
    // The result moves along each of them, and it has no more dimensions than this.
    std::array<Axis, kMaxRank> axes{};
    size_t rank = 0;
    int64_t count = 1;

    void add(const Axis& axis);
    int64_t offset(contract::Slot slot, int64_t n) const;
  };

  // Calls visit(matrix, rows done so far, rows) for each stretch of rows that one stride leads through.
  template <class Visit>
  void for_each_stretch(contract::Slot slot, int64_t batch, Range rows, Visit visit) const;

  std::array<Matrix, kMatrices> matrices_;
  Axes rows_;
  Axes batches_;
  int64_t columns_;
  int64_t depth_;
  int64_t group_size_;
  int64_t strip_stride_ = kStripColumns;
  bool has_scales_;
  bool has_zero_points_;
};

}  // namespace foothill::cpu
