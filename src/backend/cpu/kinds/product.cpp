#include "backend/cpu/kinds/product.h"

#include "ir/segments.h"

namespace foothill::cpu {

void Product::Axes::add(const Axis& axis) {
  if (axis.extent == 1) return;
  count *= axis.extent;
  if (rank > 0) {
    Axis& last = axes[rank - 1];
    const auto continues = [&](int64_t stride, int64_t next) { return stride * last.extent == next; };
    if (std::ranges::equal(last.strides, axis.strides, continues)) {
      last.extent *= axis.extent;
      return;
    }
  }
  axes[rank++] = axis;
}

int64_t Product::Axes::offset(contract::Slot slot, int64_t n) const {
  int64_t elements = 0;
  for (size_t d = 0; n > 0; n /= axes[d].extent, ++d) elements += n % axes[d].extent * axes[d].strides[slot];
  return elements;
}

Product::Product(const Task& task)
    : depth_(task.extent(contract::kDepth)),
      has_scales_(task.operand(contract::kScale).read),
      has_zero_points_(task.operand(contract::kZeroPoint).read) {
  using namespace contract;
  const bool is_cut = has_segments(*task.program);
  const bool swaps =
      !has_scales_ && !is_cut && task.extent(kColumn) <= kDotRows && task.extent(kRow) > task.extent(kColumn);
  const std::array slots{swaps ? kRight : kLeft, swaps ? kLeft : kRight, kResult, kScale, kZeroPoint};
  const size_t row_dim = swaps ? kColumn : kRow;
  const size_t column_dim = swaps ? kRow : kColumn;
  columns_ = task.extent(column_dim);
  group_size_ = round_up(has_scales_ ? std::min(task.arguments[kGroupSize].as<int64_t>(), depth_) : depth_, kGroupUnit);

  const auto axis_of = [&](size_t dim) {
    Axes::Axis axis{task.extent(dim), {}};
    for (size_t i = 0; i < kMatrices; ++i) axis.strides[i] = task.stride(slots[i], dim);
    return axis;
  };
  rows_.add(axis_of(row_dim));
  const bool is_strip = columns_ == kStripColumns && task.operand(kResult).type == DType::kInt32 &&
                        task.operand(slots[kRight]).type == DType::kInt8 && task.stride(slots[kRight], column_dim) == 1;
  for (size_t dim = is_cut ? kSegment + 1 : kFirstBatch; dim < task.rank; ++dim) {
    const Axes::Axis axis = axis_of(dim);
    if (is_strip && columns_ == kStripColumns && axis.strides[kLeft] == 0 &&
        axis.strides[kResult] == kStripColumns * task.stride(kResult, column_dim)) {
      columns_ *= axis.extent;
      strip_stride_ = axis.strides[kRight];
      continue;
    }
    const bool shares_right = axis.strides[kRight] == 0 && axis.strides[kScale] == 0 && axis.strides[kZeroPoint] == 0;
    (shares_right && !is_cut ? rows_ : batches_).add(axis);
  }

  matrices_ = {Matrix::of(task, slots[kLeft], row_dim, kDepth), Matrix::of(task, slots[kRight], kDepth, column_dim),
               Matrix::of(task, kResult, row_dim, column_dim), Matrix::of(task, kScale, kGroup, column_dim),
               Matrix::of(task, kZeroPoint, kGroup, column_dim)};
  for (const Slot slot : {kLeft, kResult}) matrices_[slot].row_stride = rows_.axes[0].strides[slot];
}

Product Product::segment(const Task& task, int64_t number, Range range) const {
  using namespace contract;
  const bool of_rows = task.operand(kRowEnds).read;
  Product part = *this;
  for (size_t slot = 0; slot < kMatrices; ++slot) {
    part.matrices_[slot].offset +=
        number * task.stride(slot, kSegment) + range.begin * task.stride(slot, of_rows ? kRow : kDepth);
  }
  (of_rows ? part.rows_.count : part.depth_) = range.size();
  return part;
}

double Product::nanoseconds() const {
  // Fetching a weight takes about as long as three products with it.
  return static_cast<double>(batches() * columns_ * depth_) * static_cast<double>(rows() + 3) / 32;
}

bool Product::has_dense_columns() const {
  const Matrix& right = matrices_[contract::kRight];
  int64_t offsets = right.offset | right.column_stride;
  for (size_t d = 0; d < batches_.rank; ++d) offsets |= batches_.axes[d].strides[contract::kRight];
  return right.row_stride == 1 && (right.type != DType::kInt4 || offsets % 2 == 0);
}

template <class Visit>
void Product::for_each_stretch(contract::Slot slot, int64_t batch, Range rows, Visit visit) const {
  const Matrix whole = matrix(slot, batch);
  if (has_even_rows()) return visit(whole.from(rows.begin, 0), 0, rows.size());
  const int64_t extent = rows_.axes[0].extent;
  for (int64_t row = rows.begin, count = 0; row < rows.end; row += count) {
    count = std::min(rows.end - row, extent - row % extent);
    visit(whole.moved(rows_.offset(slot, row)), row - rows.begin, count);
  }
}

void Product::widen_left(Routines routines, FloatRows to, int64_t batch, Range rows, Range depths) const {
  for_each_stretch(contract::kLeft, batch, rows, [&](const Matrix& left, int64_t done, int64_t count) {
    widen(routines, to.from(done, 0), left.from(0, depths.begin), count, depths.size());
  });
}

void Product::narrow_result(Routines routines, FloatRows from, int64_t batch, Range rows, Range columns) const {
  for_each_stretch(contract::kResult, batch, rows, [&](const Matrix& result, int64_t done, int64_t count) {
    narrow(routines, result.from(0, columns.begin), from.from(done, 0), count, columns.size());
  });
}

void Product::copy_left(Routines routines, int8_t* to, int64_t pitch, int64_t batch, Range rows, Range depths) const {
  for_each_stretch(contract::kLeft, batch, rows, [&](const Matrix& left, int64_t done, int64_t count) {
    copy_bytes(routines, to + done * pitch, pitch, left.from(0, depths.begin), count, depths.size());
  });
}

void Product::copy_result(Routines routines, const Grid& from, int64_t batch, Range rows, Range columns) const {
  for_each_stretch(contract::kResult, batch, rows, [&](const Matrix& result, int64_t done, int64_t count) {
    routines.set.copy_rows(
        size_of(result.type), {result.from(0, columns.begin).start(), result.column_stride, result.row_stride},
        {from.start + result.bytes_of(done * from.pitch), from.step, from.pitch}, count, columns.size());
  });
}

}  // namespace foothill::cpu
