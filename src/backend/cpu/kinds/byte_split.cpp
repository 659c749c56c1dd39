#include "backend/cpu/kinds/byte_split.h"

#include <span>
#include <utility>

namespace foothill::cpu {
namespace {

// A block's sums and a stage of its `left` fit the second-level cache together, and a panel the first.
constexpr int64_t kMostByteRows = 44 * kPanelRows;
constexpr int64_t kMostLeftStage = 320 << 10;
constexpr int64_t kBytePanelDepth = 256;
constexpr int64_t kPackedColumns = 256;
// A block of a few rows reads each row of `right` in one long run, or each column or strip to its end.
constexpr int64_t kColumnsOfRows = 2048;
constexpr int64_t kColumnsOfStrips = 64;
constexpr int64_t kBytesOfColumns = 256 << 10;
constexpr int64_t kWordBytes = sizeof(uint32_t);

ByteRows rows_of(const Matrix& matrix, int64_t strip_stride = kStripColumns) {
  return {reinterpret_cast<const int8_t*>(matrix.start()), matrix.row_stride, strip_stride};
}

}  // namespace

ByteSplit::ByteSplit(const Task& task, Routines routines, const Product& product, int64_t threads)
    : Split(task, routines), product_(product), bytes_(routines.matrix.bytes) {
  const Matrix right = product.matrix(contract::kRight, 0);
  int64_t most_columns = kPackedColumns;
  if (product.rows() <= kMostRowsForDots && right.type == DType::kInt8 && bytes_.multiply_by_rows != nullptr) {
    if (right.column_stride == 1) {
      reading_ = Reading::kByRows;
      most_columns = product.has_strips() ? kColumnsOfStrips : kColumnsOfRows;
    } else if (right.row_stride == 1) {
      reading_ = Reading::kByColumns;
      most_columns = std::clamp(kBytesOfColumns / product.depth(), kByteUnit, kColumnsOfRows);
    }
  }

  // The threads get equal numbers of blocks: by cutting the columns finer, and if they run out, the rows.
  int64_t row_blocks = ceiling(product.rows(), kMostByteRows);
  const int64_t layers = product.batches() * row_blocks;
  const int64_t column_blocks = round_up(layers * ceiling(product.columns(), most_columns), threads) / layers;
  block_columns_ = round_up(ceiling(product.columns(), column_blocks), kByteUnit);
  const int64_t across = product.batches() * ceiling(product.columns(), block_columns_);
  if (reading_ == Reading::kByPanels) row_blocks = std::max(row_blocks, threads / across);
  block_rows_ = std::min(round_up(ceiling(product.rows(), row_blocks), kPanelRows), product.rows());
  pieces_ = across * ceiling(product.rows(), block_rows_);
  nanoseconds_ = product.nanoseconds() / 3;

  stage_depth_ = even_part(product.depth(), kMostLeftStage / block_rows_, kByteUnit);
  // An odd number of cache lines, so that the rows do not compete for a few sets of the cache.
  left_pitch_ = stage_depth_ | kByteUnit;
  left_ = set_aside(block_rows_ * left_pitch_);
  totals_ = set_aside(block_rows_ * kWordBytes);
  sums_ = set_aside(block_rows_ * (block_columns_ + kMostLanes) * kWordBytes);
  panel_ = set_aside(kBytePanelDepth * bytes_.panel_width);
  staged_ = set_aside(kBytePanelDepth * bytes_.panel_width);
}

SumRows ByteSplit::sums(const ThreadState& state) const {
  return {reinterpret_cast<uint32_t*>(state.memory + sums_), block_columns_ + kMostLanes};
}

void ByteSplit::run(PieceRange pieces, ThreadState& state) const {
  const int64_t column_blocks = ceiling(product_.columns(), block_columns_);
  const int64_t row_blocks = ceiling(product_.rows(), block_rows_);
  for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
    run_block({piece / column_blocks / row_blocks,
               part_of(product_.rows(), piece / column_blocks % row_blocks * block_rows_, block_rows_),
               part_of(product_.columns(), piece % column_blocks * block_columns_, block_columns_)},
              state);
  }
}

void ByteSplit::run_block(const Block& block, ThreadState& state) const {
  const SumRows all = sums(state);
  std::fill(all.start, all.row(block.rows.size()), 0U);
  for (int64_t first = 0; first < product_.depth(); first += stage_depth_) {
    const Range depths = part_of(product_.depth(), first, stage_depth_);
    prepare_left(block, depths, state);
    multiply_stage(block, depths, state);
  }
  for (int64_t r = 0; r < block.rows.size(); ++r) {
    const uint32_t excess = kByteShift * reinterpret_cast<const uint32_t*>(state.memory + totals_)[r];
    for (uint32_t& sum : std::span(all.row(r), static_cast<size_t>(block.columns.size()))) sum -= excess;
  }
  product_.copy_result(routines_, {state.memory + sums_, 1, all.pitch}, block.batch, block.rows, block.columns);
}

// The next block finds it there, if one stage is the whole depth.
void ByteSplit::prepare_left(const Block& block, Range depths, ThreadState& state) const {
  const int64_t wanted = block.batch * product_.rows() + block.rows.begin;
  if (std::exchange(state.prepared, wanted) == wanted && depths.size() == product_.depth()) return;
  auto* left = reinterpret_cast<int8_t*>(state.memory + left_);
  auto* totals = reinterpret_cast<uint32_t*>(state.memory + totals_);
  const int64_t padded = round_up(depths.size(), kByteUnit);
  product_.copy_left(routines_, left, left_pitch_, block.batch, block.rows, depths);
  for (int64_t r = 0; r < block.rows.size(); ++r, left += left_pitch_) {
    std::fill(left + depths.size(), left + padded, int8_t{0});
    totals[r] = (depths.begin > 0 ? totals[r] : 0) + bytes_.total(left, padded);
  }
}

void ByteSplit::multiply_stage(const Block& block, Range depths, const ThreadState& state) const {
  const int64_t width = bytes_.panel_width;
  ByteProducts job{sums(state), {reinterpret_cast<const int8_t*>(state.memory + left_), left_pitch_}, {}};
  job.rows = block.rows.size();
  if (reading_ != Reading::kByPanels) {
    const Matrix right = product_.right_from(block.batch, depths.begin, block.columns.begin);
    const bool by_rows = reading_ == Reading::kByRows;
    job.right = by_rows ? rows_of(right, product_.strip_stride()) : rows_of(right.transposed());
    job.columns = by_rows ? block.columns.size() / width * width : block.columns.size();
    job.depth = depths.size() / kByteUnit * kByteUnit;
    (by_rows ? bytes_.multiply_by_rows : bytes_.multiply_by_columns)(job);
  }

  // Panels take what that job has left.
  for (int64_t c = 0; c < block.columns.size(); c += width) {
    const Range columns = part_of(block.columns.end, block.columns.begin + c, width);
    for (int64_t k = c < job.columns ? job.depth : 0; k < depths.size(); k += kBytePanelDepth) {
      const Range part = part_of(depths.end, depths.begin + k, kBytePanelDepth);
      bytes_.multiply(job.sums.from(0, c), job.left.from(0, k), packed_panel(block.batch, part, columns, state),
                      job.rows, round_up(part.size(), kByteUnit));
    }
  }
}

// What lies past the depth is of no account, since `left` has zeros there.
const uint32_t* ByteSplit::packed_panel(int64_t batch, Range depths, Range columns, const ThreadState& state) const {
  auto* panel = reinterpret_cast<uint32_t*>(state.memory + panel_);
  auto* staged = reinterpret_cast<int8_t*>(state.memory + staged_);
  const int64_t width = bytes_.panel_width;
  const int64_t depth = round_up(depths.size(), kByteUnit);
  const Matrix right = product_.right_from(batch, depths.begin, columns.begin);
  const bool is_whole = right.type == DType::kInt8 && depths.size() == depth && columns.size() == width;
  if (right.row_stride == 1 && right.column_stride != 1) {
    if (!is_whole) copy_bytes(routines_, staged, depth, right.transposed(), columns.size(), depths.size());
    bytes_.pack_columns(panel, is_whole ? rows_of(right.transposed()) : ByteRows{staged, depth}, depth);
  } else if (is_whole && right.column_stride == 1) {
    bytes_.pack_rows(panel, rows_of(right, product_.strip_stride()), depth);
  } else {
    for (int64_t c = 0; c < columns.size(); c += kStripColumns) {
      copy_bytes(routines_, staged + c, width, product_.right_from(batch, depths.begin, columns.begin + c),
                 depths.size(), std::min(kStripColumns, columns.size() - c));
    }
    bytes_.pack_rows(panel, {staged, width}, depth);
  }
  return panel;
}

}  // namespace foothill::cpu
