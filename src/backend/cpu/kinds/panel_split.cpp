#include "backend/cpu/kinds/panel_split.h"

namespace foothill::cpu {
namespace {

// A block's sums and a stage of its `left` fit the second-level cache together.
constexpr int64_t kMostBlockRows = 44 * kPanelRows;
constexpr int64_t kMostBlockColumns = 128;
constexpr int64_t kMostStageDepth = 256;
constexpr int64_t kMostPanelFloats = 8192;

}  // namespace

PanelSplit::PanelSplit(const Task& task, Routines routines, const Product& product, int64_t threads)
    : Split(task, routines), product_(product) {
  using contract::kGroupUnit;
  const int64_t width = routines.matrix.panel_width;
  stage_depth_ = even_part(product.depth(), std::min(kMostStageDepth, kMostPanelFloats / width), kGroupUnit);

  // The threads get equal numbers of blocks: by cutting the columns finer, and if they run out, the rows.
  const int64_t panels = ceiling(product.columns(), width);
  int64_t row_blocks = ceiling(product.rows(), kMostBlockRows);
  const int64_t column_blocks = ceiling(product.columns(), kMostBlockColumns);
  const int64_t layers = product.batches() * row_blocks;
  block_columns_ = ceiling(panels, round_up(layers * column_blocks, threads) / layers) * width;
  const int64_t across = product.batches() * ceiling(product.columns(), block_columns_);
  row_blocks = std::max(row_blocks, threads / across);
  block_rows_ = round_up(ceiling(product.rows(), row_blocks), kPanelRows);
  pieces_ = across * ceiling(product.rows(), block_rows_);
  nanoseconds_ = product.nanoseconds();

  const Matrix left = product.matrix(contract::kLeft, 0);
  borrows_left_ = left.type == DType::kFloat && left.column_stride == 1 && product.has_even_rows();
  if (!borrows_left_) left_ = set_aside_floats(block_rows_, stage_depth_ + kMostLanes);
  panel_ = set_aside_floats(stage_depth_, width);
  sums_ = set_aside_floats(block_rows_, block_columns_ + kMostLanes);
  scales_ = set_aside_floats(stage_depth_ / kGroupUnit, width);
  zero_points_ = set_aside_floats(stage_depth_ / kGroupUnit, width);
}

void PanelSplit::run(PieceRange pieces, ThreadState& state) const {
  const int64_t width = routines_.matrix.panel_width;
  const int64_t column_blocks = ceiling(product_.columns(), block_columns_);
  const int64_t row_blocks = ceiling(product_.rows(), block_rows_);
  const FloatRows sums = sums_.in(state);
  for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
    const Range columns = part_of(product_.columns(), piece % column_blocks * block_columns_, block_columns_);
    const Range rows = part_of(product_.rows(), piece / column_blocks % row_blocks * block_rows_, block_rows_);
    const int64_t batch = piece / column_blocks / row_blocks;
    for (int64_t first = 0; first < product_.depth(); first += stage_depth_) {
      const Range depths = part_of(product_.depth(), first, stage_depth_);
      const FloatRows left = left_as_floats(batch, rows, depths, state);
      for (int64_t column = columns.begin; column < columns.end; column += width) {
        pack_panel(batch, depths, part_of(columns.end, column, width), state);
        routines_.matrix.multiply(sums.from(0, column - columns.begin), left, panel_.in(state), rows.size(),
                                  depths.size(), first > 0);
      }
    }
    product_.narrow_result(routines_, sums, batch, rows, columns);
  }
}

FloatRows PanelSplit::left_as_floats(int64_t batch, Range rows, Range depths, const ThreadState& state) const {
  if (borrows_left_) {
    const Matrix left = product_.matrix(contract::kLeft, batch).from(rows.begin, depths.begin);
    return {reinterpret_cast<float*>(left.start()), left.row_stride};
  }
  product_.widen_left(routines_, left_.in(state), batch, rows, depths);
  return left_.in(state);
}

void PanelSplit::pack_panel(int64_t batch, Range depths, Range columns, const ThreadState& state) const {
  using namespace contract;
  const auto pack = [&](const Area& area, Slot slot, Range rows) {
    widen_to_panels(routines_, area.in(state), product_.matrix(slot, batch).from(rows.begin, columns.begin),
                    rows.size(), columns.size());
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
