#include "backend/cpu/kinds/product.h"

#include "ir/segments.h"

namespace foothill::cpu {

Product::Product(const Task& task) : task_(&task) {
  using namespace contract;
  const bool is_cut = has_segments(*task.program);
  swaps_ = !has_scales() && !has_taps() && !is_cut && task.extent(kColumn) <= kDotRows &&
           task.extent(kRow) > task.extent(kColumn);
  const size_t column_dim = swaps_ ? kRow : kColumn;
  add_rows(swaps_ ? kColumn : kRow);
  add_columns(column_dim);
  for (size_t dim = task.rank; dim < task.dims(); ++dim) add_depth(dim);
  add_depth(kDepth);
  for (const Slot slot : {kScale, kZeroPoint}) sheets_[slot].rows.add(task.extent(kGroup), stride(slot, kGroup));
  group_size_ =
      round_up(has_scales() ? std::min(task.arguments[kGroupSize].as<int64_t>(), depth_) : depth_, kGroupUnit);

  const bool is_strip = columns_ == kStripColumns && is_integral() &&
                        task.operand(slot_in_task(kRight)).type == DType::kInt8 && stride(kRight, column_dim) == 1;
  for (size_t dim = is_cut ? kSegment + 1 : kFirstBatch; dim < task.rank; ++dim) {
    if (is_strip && columns_ == kStripColumns && stride(kLeft, dim) == 0 &&
        stride(kResult, dim) == kStripColumns * stride(kResult, column_dim)) {
      columns_ *= task.extent(dim);
      strip_stride_ = stride(kRight, dim);
    } else if (!is_cut && stride(kRight, dim) == 0 && stride(kScale, dim) == 0 && stride(kZeroPoint, dim) == 0) {
      add_rows(dim);
    } else if (!is_cut && joins_columns(dim)) {
      add_columns(dim);
    } else {
      add_batch(dim);
    }
  }

  for (size_t slot = 0; slot < kSheets; ++slot) {
    Sheet& sheet = sheets_[slot];
    sheet.matrix = Matrix::of(task, slot_in_task(slot), kRow, kColumn);
    sheet.matrix.row_stride = sheet.rows.step();
    sheet.matrix.column_stride = sheet.columns.step();
  }
}

void Product::add_rows(size_t dim) {
  using namespace contract;
  rows_ *= task_->extent(dim);
  for (const Slot slot : {kLeft, kResult, kBias}) sheets_[slot].rows.add(task_->extent(dim), stride(slot, dim));
}

void Product::add_columns(size_t dim) {
  using namespace contract;
  columns_ *= task_->extent(dim);
  for (const Slot slot : {kRight, kResult, kScale, kZeroPoint, kBias})
    sheets_[slot].columns.add(task_->extent(dim), stride(slot, dim));
}

void Product::add_depth(size_t dim) {
  using namespace contract;
  depth_ *= task_->extent(dim);
  const bool is_mirrored = dim >= task_->rank && task_->operand(kRight).mirrored;
  sheets_[kLeft].columns.add(task_->extent(dim), stride(kLeft, dim));
  sheets_[kRight].rows.add(task_->extent(dim), is_mirrored ? -stride(kRight, dim) : stride(kRight, dim));
}

void Product::add_batch(size_t dim) {
  if (task_->extent(dim) == 1) return;
  batches_ *= task_->extent(dim);
  batch_dims_[batch_rank_++] = static_cast<uint8_t>(dim);
}

// A plain `right` is the quicker to pack, unless its last panel in each batch would be mostly empty.
bool Product::joins_columns(size_t dim) const {
  constexpr int64_t kWidestPanel = 4 * kMostLanes;
  if (stride(contract::kLeft, dim) != 0 || has_scales() || is_integral()) return false;
  return has_taps() || (rows_ > kMostRowsForDots && 25 * (round_up(columns_, kWidestPanel) - columns_) > columns_);
}

int64_t Product::shift(contract::Slot slot, int64_t batch) const {
  int64_t elements = 0;
  for (size_t d = 0; d + 1 < batch_rank_; batch /= task_->extent(batch_dims_[d]), ++d)
    elements += batch % task_->extent(batch_dims_[d]) * stride(slot, batch_dims_[d]);
  return batch_rank_ > 0 ? elements + batch * stride(slot, batch_dims_[batch_rank_ - 1]) : 0;
}

Product Product::segment(const Task& task, int64_t number, Range range) const {
  using namespace contract;
  const bool of_rows = task.operand(kRowEnds).read;
  Product part = *this;
  for (size_t slot = 0; slot < kSheets; ++slot) {
    part.sheets_[slot].matrix.offset +=
        number * task.stride(slot, kSegment) + range.begin * task.stride(slot, of_rows ? kRow : kDepth);
  }
  (of_rows ? part.rows_ : part.depth_) = range.size();
  return part;
}

double Product::nanoseconds() const {
  // Fetching a weight takes about as long as three products with it.
  return static_cast<double>(batches() * columns_ * depth_) * static_cast<double>(rows() + 3) / 32;
}

bool Product::has_dense_columns() const {
  using contract::kRight;
  const Matrix& right = sheets_[kRight].matrix;
  int64_t offsets = right.offset | right.column_stride;
  for (size_t d = 0; d < batch_rank_; ++d) offsets |= stride(kRight, batch_dims_[d]);
  return is_plain(kRight) && right.row_stride == 1 && (right.type != DType::kInt4 || offsets % 2 == 0);
}

void Product::copy_left(Routines routines, int8_t* to, int64_t pitch, int64_t batch, Range rows, Range depths) const {
  const Matrix left = matrix(contract::kLeft, batch).from(0, depths.begin);
  sheets_[contract::kLeft].rows.for_each_run(rows, [&](int64_t offset, int64_t done, int64_t count) {
    copy_bytes(routines, to + done * pitch, pitch, left.moved(offset), count, depths.size());
  });
}

void Product::copy_result(Routines routines, const Grid& from, int64_t batch, Range rows, Range columns) const {
  const Matrix result = matrix(contract::kResult, batch).from(0, columns.begin);
  sheets_[contract::kResult].rows.for_each_run(rows, [&](int64_t offset, int64_t done, int64_t count) {
    routines.set.copy_rows(
        size_of(result.type), {result.moved(offset).start(), result.column_stride, result.row_stride},
        {from.start + result.bytes_of(done * from.pitch), from.step, from.pitch}, count, columns.size());
  });
}

}  // namespace foothill::cpu
