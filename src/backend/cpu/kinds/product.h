// A Contract task in the form that is quickest to compute. Batches that share `right` become further rows. With very
// few columns the sides are swapped, so that `right` is always the large operand, which is read once.
//
// [3, 3, M, 64] x [3, 1, 64, 256] becomes 3 batches of 3 M rows.
#pragma once

#include <algorithm>

#include "backend/cpu/kinds/matrix.h"

namespace foothill::cpu {

class Product {
 public:
  explicit Product(const Task& task);

  int64_t batches() const { return batches_.count; }
  int64_t rows() const { return rows_.count; }
  int64_t columns() const { return columns_; }
  int64_t depth() const { return depth_; }
  int64_t group_size() const { return group_size_; }
  bool has_scales() const { return has_scales_; }
  bool has_zero_points() const { return has_zero_points_; }
  // A rough guess at the time on one thread.
  double nanoseconds() const;

  // kLeft is [rows, depth], kRight [depth, columns], kResult [rows, columns], and the other two [groups, columns].
  Matrix matrix(contract::Slot slot, int64_t batch) const {
    return matrices_[slot].moved(batches_.offset(slot, batch));
  }
  // Whether every column of `right` in every batch is dense and starts on a byte.
  bool has_dense_columns() const;
  // Whether one stride leads through all the rows.
  bool has_even_rows() const { return rows_.rank <= 1; }

  void widen_left(Routines routines, FloatRows to, int64_t batch, Range rows, Range depths) const;
  void narrow_result(Routines routines, FloatRows from, int64_t batch, Range rows, Range columns) const;

 private:
  // Several dimensions that are counted through as one, the first of them fastest.
  struct Axes {
    struct Axis {
      int64_t extent;
      std::array<int64_t, contract::kSlots> strides;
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

  std::array<Matrix, contract::kSlots> matrices_;
  Axes rows_;
  Axes batches_;
  int64_t columns_;
  int64_t depth_;
  int64_t group_size_;
  bool has_scales_;
  bool has_zero_points_;
};

}  // namespace foothill::cpu
