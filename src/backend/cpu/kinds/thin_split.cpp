#include "backend/cpu/kinds/thin_split.h"

#include <utility>

#include "backend/cpu/kinds/delivery.h"

namespace foothill::cpu {
namespace {

constexpr int64_t kThinPieceColumns = 4 * kBrickLines;
// So that what is packed of `left` stays in the second-level cache.
constexpr int64_t kMostThinElements = 256 << 10;

Lines dense_lines(const Matrix& by_line, int64_t count, int64_t depth) {
  return {by_line.start(), by_line.type, true, by_line.bytes_of(by_line.row_stride), count, depth};
}

}  // namespace

bool ThinSplit::suits(const Product& product, const BrickRoutines& routines) {
  const Matrix left = product.matrix(contract::kLeft, 0);
  return routines.thin.pack != nullptr && left.type == DType::kBFloat16 && left.column_stride == 1 &&
         product.matrix(contract::kRight, 0).type == DType::kBFloat16 && product.has_dense_columns() &&
         product.is_plain(contract::kLeft) && product.rows() <= kCourseLines && product.columns() >= kBrickLines &&
         product.depth() > 0 && product.depth() % kBrickDepth == 0 &&
         round_up(product.rows(), kBrickLines) * product.depth() <= kMostThinElements;
}

ThinSplit::ThinSplit(const Task& task, Routines routines, const Product& product)
    : Split(task, routines), product_(product), bricks_(ceiling(product.rows(), kBrickLines)) {
  pieces_ = product.batches() * ceiling(product.columns(), kThinPieceColumns);
  nanoseconds_ = product.nanoseconds() / 2;
  left_ = set_aside(bricks_ * product.depth() / kBrickDepth * int64_t{sizeof(Brick)});
  sums_ = set_aside_floats(bricks_ * kBrickLines, kThinPieceColumns);
}

void ThinSplit::run(PieceRange pieces, ThreadState& state) const {
  const ThinRoutines& thin = routines_.bricks.thin;
  const int64_t per_batch = ceiling(product_.columns(), kThinPieceColumns);
  auto* packed = reinterpret_cast<Brick*>(state.memory + left_);
  std::array<Magnitudes, 2> seen;
  for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
    const int64_t batch = piece / per_batch;
    const Range columns = part_of(product_.columns(), piece % per_batch * kThinPieceColumns, kThinPieceColumns);
    const Matrix left = product_.matrix(contract::kLeft, batch);
    if (std::exchange(state.prepared, left.offset) != left.offset)
      thin.pack(packed, dense_lines(left, product_.rows(), product_.depth()), seen[0]);
    const Matrix right = product_.matrix(contract::kRight, batch).transposed().from(columns.begin, 0);
    thin.multiply[bricks_ - 1](sums_.in(state), packed, dense_lines(right, columns.size(), product_.depth()), seen[1]);
    Delivery(routines_, product_, columns).put(batch, {0, product_.rows()}, sums_.in(state));
  }
  seen_.add(seen);
}

}  // namespace foothill::cpu
