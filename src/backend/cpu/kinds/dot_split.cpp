#include "backend/cpu/kinds/dot_split.h"

#include <numeric>

#include "backend/cpu/kinds/delivery.h"

namespace foothill::cpu {
namespace {

constexpr int64_t kPieceColumns = 32;
// Neighbouring pieces run as one block of about this many weights, since long streams are the quicker to read.
constexpr int64_t kBlockWeights = 128 << 10;
constexpr int64_t kMostBlockPieces = 16;
static_assert(kMostBlockPieces * kPieceColumns <= Delivery::kMostColumns);
constexpr int64_t kDotDepth = 8192;

}  // namespace

bool DotSplit::suits(const Product& product, const MatrixRoutines& routines) {
  return product.rows() <= kMostRowsForDots && product.has_dense_columns() &&
         routines.dots_of(product.matrix(contract::kRight, 0).type).by_rows[0] != nullptr &&
         (!product.has_scales() || product.depth() % contract::kGroupUnit == 0);
}

DotSplit::DotSplit(const Task& task, Routines routines, const Product& product)
    : Split(task, routines),
      product_(product),
      dots_(routines.matrix.dots_of(product.matrix(contract::kRight, 0).type)) {
  pieces_ = product.batches() * ceiling(product.columns(), kPieceColumns);
  nanoseconds_ = product.nanoseconds();
  const int64_t depth = round_up(std::min(product.depth(), kDotDepth), kArrangedUnit);
  block_pieces_ = std::clamp<int64_t>(kBlockWeights / (depth * kPieceColumns), 1, kMostBlockPieces);
  const int64_t columns = block_pieces_ * kPieceColumns;
  left_ = set_aside_floats(product.rows(), depth);
  sums_ = set_aside_floats(product.rows(), columns);
  if (product.has_scales()) scales_ = set_aside_floats(columns, depth / contract::kGroupUnit);
  if (!product.has_zero_points()) return;
  zero_points_ = set_aside_floats(columns, scales_.pitch);
  unit_sums_ = set_aside_floats(product.rows(), scales_.pitch);
}

void DotSplit::run(PieceRange pieces, ThreadState& state) const {
  const int64_t per_batch = ceiling(product_.columns(), kPieceColumns);
  while (pieces.begin < pieces.end) {
    const int64_t first = pieces.begin % per_batch;
    const int64_t count = std::min({block_pieces_, per_batch - first, pieces.end - pieces.begin});
    run_block(pieces.begin / per_batch, part_of(product_.columns(), first * kPieceColumns, count * kPieceColumns),
              state);
    pieces.begin += count;
  }
}

void DotSplit::run_block(int64_t batch, Range columns, ThreadState& state) const {
  using namespace contract;
  const Matrix right = product_.matrix(kRight, batch);
  for (int64_t first = 0; first < product_.depth(); first += kDotDepth) {
    const Range depths = part_of(product_.depth(), first, kDotDepth);
    prepare_left(batch, depths, state);
    DotProducts job{.sums = sums_.in(state),
                    .left = left_.in(state),
                    .right = right.from(first, columns.begin).start(),
                    .column_bytes = right.bytes_of(right.column_stride),
                    .columns = columns.size(),
                    .depth = depths.size(),
                    .adds = first > 0};
    if (product_.has_scales()) {
      job.scales = widen_per_unit(scales_.in(state), kScale, batch, depths, columns);
      job.ahead = scales_ahead(batch, columns);
    }
    multiply_by_dots(dots_, job, product_.rows());
    if (!product_.has_zero_points()) continue;
    add_zero_points(job, widen_per_unit(zero_points_.in(state), kZeroPoint, batch, depths, columns),
                    unit_sums_.in(state));
  }
  Delivery(routines_, product_, columns).put(batch, {0, product_.rows()}, sums_.in(state));
}

// The next block's scales are a stream too short for the processor's own prefetcher.
Lookahead DotSplit::scales_ahead(int64_t batch, Range columns) const {
  const Matrix scales = product_.matrix(contract::kScale, batch);
  const int64_t groups = ceiling(product_.depth(), product_.group_size());
  if (columns.end == product_.columns() || scales.column_stride != groups) return {};
  const int64_t bytes = scales.bytes_of(groups * columns.size());
  return {.run = scales.from(0, columns.end).start(),
          .run_bytes = bytes,
          .runs = 1,
          .per_step = ceiling(2 * bytes, columns.size() * kCacheLine)};
}

void DotSplit::prepare_left(int64_t batch, Range depths, ThreadState& state) const {
  using contract::kGroupUnit;
  const int64_t wanted = batch * product_.depth() + depths.begin;
  if (state.prepared == wanted) return;
  state.prepared = wanted;
  const FloatRows left = left_.in(state);
  product_.widen(routines_, contract::kLeft, left, batch, {0, product_.rows()}, depths);
  for (int64_t r = 0; r < product_.rows(); ++r) {
    for (int64_t k = 0; k < depths.size() && product_.has_zero_points(); k += kGroupUnit)
      unit_sums_.in(state).row(r)[k / kGroupUnit] =
          std::accumulate(left.row(r) + k, left.row(r) + k + kGroupUnit, 0.0F);
    if (dots_.arrange != nullptr) dots_.arrange(left.row(r), depths.size());
  }
}

// A row for each column, in which a larger group's value is repeated for each of its units.
FloatRows DotSplit::widen_per_unit(FloatRows to, contract::Slot slot, int64_t batch, Range depths,
                                   Range columns) const {
  using contract::kGroupUnit;
  const int64_t size = product_.group_size();
  const int64_t first_group = depths.begin / size;
  const int64_t groups = ceiling(depths.end, size) - first_group;
  to.pitch = depths.size() / kGroupUnit;
  widen(routines_, to, product_.matrix(slot, batch).from(first_group, columns.begin).transposed(), columns.size(),
        groups);
  for (int64_t unit = to.pitch - 1; unit > 0 && size > kGroupUnit; --unit) {
    const int64_t group = (depths.begin + unit * kGroupUnit) / size - first_group;
    for (int64_t c = 0; c < columns.size(); ++c) to.row(c)[unit] = to.row(c)[group];
  }
  return to;
}

// A zero point adds the same to every weight of a unit, so it needs only the sum of the unit's activations.
void DotSplit::add_zero_points(const DotProducts& job, FloatRows zero_points, FloatRows unit_sums) const {
  for (int64_t r = 0; r < product_.rows(); ++r) {
    for (int64_t unit = 0; unit < job.depth / contract::kGroupUnit; ++unit) {
      for (int64_t c = 0; c < job.columns; ++c)
        job.sums.row(r)[c] += zero_points.row(c)[unit] * job.scales.row(c)[unit] * unit_sums.row(r)[unit];
    }
  }
}

}  // namespace foothill::cpu
