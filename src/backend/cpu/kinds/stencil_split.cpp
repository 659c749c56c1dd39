#include "backend/cpu/kinds/stencil_split.h"

#include "backend/cpu/kinds/delivery.h"

namespace foothill::cpu {
namespace {

constexpr int64_t kMostBlockLayers = 32;

}  // namespace

StencilSplit::StencilSplit(const Task& task, Routines routines, const Product& product)
    : Split(task, routines), product_(product) {
  const Sheet& right = product.sheet(contract::kRight);
  // Sums along the depth end by adding up a vector's lanes, which only a long depth repays.
  along_depth_ = product.depth() > product.columns() &&
                 right.rows.cost(routines.matrix.lanes) < right.columns.cost(routines.matrix.lanes);
  piece_columns_ = even_part(product.columns(), along_depth_ ? PatchTables::kMostLines : PatchTables::kMostPlaces, 1);
  stage_depth_ = along_depth_ ? PatchTables::kMostPlaces : PatchTables::kMostLines;
  pieces_ = product.batches() * product.rows() * ceiling(product.columns(), piece_columns_);
  nanoseconds_ = product.nanoseconds() / 2;
  left_ = set_aside_floats(1, stage_depth_);
  sums_ = set_aside_floats(kMostBlockLayers, round_up(piece_columns_, kMostLanes) + kMostLanes);
}

void StencilSplit::run(PieceRange pieces, ThreadState& state) const {
  const int64_t layers = product_.batches() * product_.rows();
  while (pieces.begin < pieces.end) {
    const Range block = part_of(layers, pieces.begin % layers, std::min(kMostBlockLayers, pieces.end - pieces.begin));
    run_block(block, part_of(product_.columns(), pieces.begin / layers * piece_columns_, piece_columns_), state);
    pieces.begin += block.size();
  }
}

void StencilSplit::run_block(Range layers, Range columns, const ThreadState& state) const {
  using namespace contract;
  const Sheet& right = product_.sheet(kRight);
  const PatchRoutines& patches = routines_.matrix.patches_of(right.matrix.type);
  const auto multiply = along_depth_ ? patches.sum_places : patches.sum_lines;
  Delivery delivery(routines_, product_, columns);
  PatchTables tables;
  for (int64_t first = 0; first < product_.depth(); first += stage_depth_) {
    const Range depths = part_of(product_.depth(), first, stage_depth_);
    tables.set_lines(along_depth_ ? right.columns : right.rows, along_depth_ ? columns : depths);
    tables.set_places(along_depth_ ? right.rows : right.columns, along_depth_ ? depths : columns,
                      routines_.matrix.lanes);
    for (int64_t layer = layers.begin; layer < layers.end; ++layer) {
      const int64_t batch = layer / product_.rows();
      const Range row = part_of(product_.rows(), layer % product_.rows(), 1);
      const FloatRows sums = sums_.in(state).from(depths.size() < product_.depth() ? layer - layers.begin : 0, 0);
      product_.widen(routines_, kLeft, left_.in(state), batch, row, depths);
      multiply(sums.start, left_.in(state).start, tables.at(product_.matrix(kRight, batch)), first > 0);
      if (depths.end == product_.depth()) delivery.put(batch, row, sums);
    }
  }
}

}  // namespace foothill::cpu
