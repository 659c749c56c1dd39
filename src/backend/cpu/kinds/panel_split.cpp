#include "backend/cpu/kinds/panel_split.h"

#include "backend/cpu/kinds/delivery.h"

namespace foothill::cpu {
namespace {

// A block's sums and a stage of its `left` fit the second-level cache together.
constexpr int64_t kMostBlockRows = 44 * kPanelRows;
constexpr int64_t kMostBlockColumns = 256;
constexpr int64_t kMostStageDepth = 256;
constexpr int64_t kMostPanelFloats = 8192;

}  // namespace

PanelSplit::PanelSplit(const Task& task, Routines routines, const Product& product, int64_t threads)
    : Split(task, routines), product_(product) {
  using contract::kGroupUnit;
  const int64_t width = routines.matrix.panel_width;
  stage_depth_ = even_part(product.depth(), std::min(kMostStageDepth, kMostPanelFloats / width), kGroupUnit);

  const Matrix left = product.matrix(contract::kLeft, 0);
  borrows_left_ = left.type == DType::kFloat && left.column_stride == 1 && product.is_plain(contract::kLeft);

  // Narrow pieces let the threads end together, but each block has to widen `left` for itself.
  const int64_t most_columns = kMostBlockColumns / (borrows_left_ ? 4 : 2);
  // The threads get equal numbers of pieces: by cutting the columns finer, and if they run out, the rows.
  const int64_t panels = ceiling(product.columns(), width);
  int64_t row_blocks = ceiling(product.rows(), kMostBlockRows);
  const int64_t layers = product.batches() * row_blocks;
  piece_columns_ =
      ceiling(panels, round_up(layers * ceiling(product.columns(), most_columns), threads) / layers) * width;
  const int64_t across = product.batches() * ceiling(product.columns(), piece_columns_);
  row_blocks = std::max(row_blocks, threads / across);
  block_rows_ = round_up(ceiling(product.rows(), row_blocks), kPanelRows);
  pieces_ = across * ceiling(product.rows(), block_rows_);
  nanoseconds_ = product.nanoseconds();

  if (!borrows_left_) left_ = set_aside_floats(block_rows_, stage_depth_ + kMostLanes);
  panel_ = set_aside_floats(stage_depth_, width);
  sums_ = set_aside_floats(block_rows_ * kMostBlockColumns / width, width);
  scales_ = set_aside_floats(stage_depth_ / kGroupUnit, width);
  zero_points_ = set_aside_floats(stage_depth_ / kGroupUnit, width);
}

PanelSplit::Block PanelSplit::block_of(int64_t piece, int64_t most_pieces) const {
  const int64_t across = ceiling(product_.columns(), piece_columns_);
  const int64_t row_blocks = ceiling(product_.rows(), block_rows_);
  const int64_t pieces = std::min(most_pieces, kMostBlockColumns / piece_columns_);
  return {piece / across / row_blocks, part_of(product_.rows(), piece / across % row_blocks * block_rows_, block_rows_),
          part_of(product_.columns(), piece % across * piece_columns_, pieces * piece_columns_)};
}

void PanelSplit::run(PieceRange pieces, ThreadState& state) const {
  while (pieces.begin < pieces.end) {
    const Block block = block_of(pieces.begin, pieces.end - pieces.begin);
    pieces.begin += ceiling(block.columns.size(), piece_columns_);
    run_block(block, block_of(pieces.begin % pieces_, 1), state);
  }
}

void PanelSplit::run_block(const Block& block, const Block& next, const ThreadState& state) const {
  const int64_t width = routines_.matrix.panel_width;
  const int64_t depth = product_.depth();
  PatchTables tables;
  const auto fetch = [&](const Block& of, int64_t first, int64_t column) {
    return product_.lookahead(contract::kRight, of.batch, part_of(depth, first, stage_depth_),
                              part_of(of.columns.end, column, width), ceiling(block.rows.size(), kPanelRows), &tables);
  };
  for (int64_t first = 0; first < depth; first += stage_depth_) {
    const Range depths = part_of(depth, first, stage_depth_);
    const FloatRows left = left_as_floats(block.batch, block.rows, depths, state);
    for (int64_t column = block.columns.begin; column < block.columns.end; column += width) {
      const Range columns = part_of(block.columns.end, column, width);
      pack_panel(block.batch, depths, columns, tables, state);
      Lookahead ahead = columns.end < block.columns.end ? fetch(block, first, columns.end)
                        : depths.end < depth            ? fetch(block, depths.end, block.columns.begin)
                                                        : fetch(next, 0, next.columns.begin);
      Delivery delivery(routines_, product_, columns);
      const FloatRows panel_sums = sums_.in(state).from((column - block.columns.begin) / width * block_rows_, 0);
      for (int64_t r = 0; r < block.rows.size(); r += kPanelRows) {
        const Range rows = part_of(block.rows.end, block.rows.begin + r, kPanelRows);
        const FloatRows sums = depths.size() < depth ? panel_sums.from(r, 0) : sums_.in(state);
        ahead.step();
        if (depths.end == depth) delivery.fetch(block.batch, rows);
        routines_.matrix.multiply(sums, left.from(r, 0), panel_.in(state), rows.size(), depths.size(), first > 0);
        if (depths.end == depth) delivery.put(block.batch, rows, sums);
      }
    }
  }
}

FloatRows PanelSplit::left_as_floats(int64_t batch, Range rows, Range depths, const ThreadState& state) const {
  if (borrows_left_) {
    const Matrix left = product_.matrix(contract::kLeft, batch).from(rows.begin, depths.begin);
    return {reinterpret_cast<float*>(left.start()), left.row_stride};
  }
  product_.widen(routines_, contract::kLeft, left_.in(state), batch, rows, depths);
  return left_.in(state);
}

void PanelSplit::pack_panel(int64_t batch, Range depths, Range columns, PatchTables& tables,
                            const ThreadState& state) const {
  using namespace contract;
  const auto pack = [&](const Area& area, Slot slot, Range rows) {
    product_.widen(routines_, slot, area.in(state), batch, rows, columns, tables);
    fill_panels(routines_, area.in(state), rows.size(), columns.size());
  };
  pack(panel_, kRight, depths);
  if (!product_.has_scales()) return;

  const int64_t size = product_.group_size();
  const Range groups{depths.begin / size, ceiling(depths.end, size)};
  const FloatRows zero_points = zero_points_.in(state);
  pack(scales_, kScale, groups);
  if (product_.has_zero_points()) {
    pack(zero_points_, kZeroPoint, groups);
  } else {
    std::fill(zero_points.start, zero_points.row(groups.size()), 0.0F);
  }
  for (int64_t g = 0; g < groups.size(); ++g) {
    const int64_t begin = std::max(depths.begin, (groups.begin + g) * size);
    const int64_t end = std::min(depths.end, (groups.begin + g + 1) * size);
    routines_.matrix.scale_panel(panel_.in(state).from(begin - depths.begin, 0), end - begin, zero_points.row(g),
                                 scales_.in(state).row(g));
  }
}

}  // namespace foothill::cpu
