#include "backend/cpu/kinds/brick_split.h"

#include <utility>

#include "backend/cpu/kinds/delivery.h"

namespace foothill::cpu {
namespace {

// What is packed of `left` stays in the second-level cache, and a course of `right` in the first.
constexpr int64_t kMostLeftBytes = 1 << 20;
constexpr int64_t kMostCourseBricks = 24;
constexpr int64_t kStagedDepth = 4 * kBrickDepth;
constexpr int64_t kNarrowBlock = 4 * kCourseLines;
constexpr int64_t kWideBlock = 16 * kCourseLines;

std::array<int64_t, 2> limbs_of(const Product& product) {
  const auto bits = [&](contract::Slot slot) { return significant_bits(product.matrix(slot, 0).type); };
  const int64_t right = bits(contract::kRight) + (product.has_scales() ? bits(contract::kScale) : 0);
  return {limbs_for(bits(contract::kLeft)), limbs_for(right)};
}

// Whether it can be packed from where it lies.
bool has_dense_side(const Product& product, contract::Slot slot) {
  const Matrix matrix = product.matrix(slot, 0);
  return product.is_plain(slot) && (matrix.row_stride == 1 || matrix.column_stride == 1);
}

}  // namespace

bool BrickSplit::suits(const Product& product, const BrickRoutines& routines) {
  const auto [left_limbs, right_limbs] = limbs_of(product);
  const bool has_plain_scales =
      product.has_dense_columns() && !product.has_zero_points() && product.depth() % kBrickDepth == 0;
  // Packing and padding are repaid sooner with fewer limbs.
  const int64_t least = left_limbs + right_limbs == 2 ? kBrickLines / 2 : kBrickLines * 3 / 2;
  return routines.multiply[left_limbs - 1][right_limbs - 1] != nullptr && (!product.has_scales() || has_plain_scales) &&
         std::min({product.rows(), product.columns(), product.depth()}) > least;
}

BrickSplit::BrickSplit(const Task& task, Routines routines, const Product& product, int64_t threads)
    : Split(task, routines), product_(product), limbs_(limbs_of(product)) {
  const int64_t most_elements = kMostLeftBytes / (limbs_[0] * int64_t{sizeof(uint16_t)});
  const int64_t rows_of_whole_depth = most_elements / round_up(product.depth(), kBrickDepth);
  const int64_t most_rows = std::clamp<int64_t>(rows_of_whole_depth / kCourseLines, limbs_[0] == 1 ? 16 : 8, 32);
  // With few columns, the threads can share only the rows.
  const int64_t across = product.batches() * ceiling(product.columns(), kNarrowBlock);
  int64_t row_blocks = ceiling(product.rows(), most_rows * kCourseLines);
  if (across < 2 * threads && product.rows() > product.columns()) row_blocks = round_up(row_blocks, threads);
  block_rows_ = round_up(ceiling(product.rows(), row_blocks), kCourseLines);
  stage_depth_ = even_part(product.depth(), most_elements / block_rows_ / kBrickDepth * kBrickDepth, kBrickDepth);
  course_depth_ = even_part(stage_depth_, kMostCourseBricks / (2 * limbs_[1]) * kBrickDepth, kBrickDepth);

  // If each piece has to pack `left` anew, wide ones repay that best.
  const int64_t layers = product.batches() * ceiling(product.rows(), block_rows_);
  const int64_t column_blocks = ceiling(product.columns(), stage_depth_ < product.depth() ? kWideBlock : kNarrowBlock);
  block_columns_ =
      round_up(ceiling(product.columns(), round_up(layers * column_blocks, threads) / layers), kCourseLines);
  pieces_ = layers * ceiling(product.columns(), block_columns_);
  nanoseconds_ = product.nanoseconds() / 2;

  left_ = set_aside(block_rows_ * round_up(stage_depth_, course_depth_) * limbs_[0] * int64_t{sizeof(uint16_t)});
  right_ = set_aside(kMostCourseBricks * int64_t{sizeof(Brick)});
  sums_ = set_aside_floats(block_rows_ * block_columns_ / kCourseLines, kCourseLines);
  staged_ = set_aside_floats(kStagedDepth, kCourseLines).start;
  if (product.has_scales()) scales_ = set_aside_floats(kCourseLines, ceiling(product.depth(), product.group_size()));
}

BrickSplit::Block BrickSplit::block_of(int64_t piece) const {
  const int64_t column_blocks = ceiling(product_.columns(), block_columns_);
  const int64_t row_blocks = ceiling(product_.rows(), block_rows_);
  return {piece / column_blocks / row_blocks,
          part_of(product_.rows(), piece / column_blocks % row_blocks * block_rows_, block_rows_),
          part_of(product_.columns(), piece % column_blocks * block_columns_, block_columns_)};
}

void BrickSplit::pack(contract::Slot slot, Brick* course, int64_t batch, Range lines, Range depths, Magnitudes& seen,
                      const ThreadState& state) const {
  const bool is_right = slot == contract::kRight;
  const int64_t limbs = limbs_[is_right ? 1 : 0];
  if (has_dense_side(product_, slot)) {
    const Matrix whole = product_.matrix(slot, batch);
    const Matrix by_line = (is_right ? whole.transposed() : whole).from(lines.begin, depths.begin);
    const bool dense_in_depth = by_line.column_stride == 1;
    Lines where{.start = by_line.start(),
                .type = by_line.type,
                .dense_in_depth = dense_in_depth,
                .pitch = by_line.bytes_of(dense_in_depth ? by_line.row_stride : by_line.column_stride),
                .count = lines.size(),
                .depth = depths.size()};
    if (is_right && product_.has_scales()) {
      where.scales = scales_.in(state);
      where.steps_per_scale = product_.group_size() / kBrickDepth;
      where.first_step = depths.begin / kBrickDepth;
    }
    return routines_.bricks.pack(course, where, limbs, is_right, seen);
  }
  const FloatRows staged = Area{staged_, is_right ? kCourseLines : kStagedDepth}.in(state);
  for (int64_t first = depths.begin; first < depths.end; first += kStagedDepth) {
    const Range some = part_of(depths.end, first, kStagedDepth);
    product_.widen(routines_, slot, staged, batch, is_right ? some : lines, is_right ? lines : some);
    const Lines where{.start = reinterpret_cast<std::byte*>(staged.start),
                      .type = DType::kFloat,
                      .dense_in_depth = !is_right,
                      .pitch = staged.pitch * int64_t{sizeof(float)},
                      .count = lines.size(),
                      .depth = some.size()};
    routines_.bricks.pack(course + (first - depths.begin) / kBrickDepth * 2 * limbs, where, limbs, is_right, seen);
  }
}

// The courses lie in the order in which they are multiplied.
Brick* BrickSplit::left_course(int64_t row, int64_t course, const ThreadState& state) const {
  return reinterpret_cast<Brick*>(state.memory + left_) +
         (course * block_rows_ + row) / kBrickLines * (course_depth_ / kBrickDepth) * limbs_[0];
}

void BrickSplit::run(PieceRange pieces, ThreadState& state) const {
  const int64_t depth = product_.depth();
  std::array<Magnitudes, 2> seen;
  routines_.bricks.begin();
  for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
    const Block block = block_of(piece);
    for (int64_t first = 0; first < depth; first += stage_depth_) {
      const Range depths = part_of(depth, first, stage_depth_);
      // Batches may share it.
      const int64_t left = product_.matrix(contract::kLeft, block.batch).offset * product_.rows() + block.rows.begin;
      if (stage_depth_ < depth || std::exchange(state.prepared, left) != left) pack_left(block, depths, seen[0], state);
      multiply_stage(block, depths.end < depth ? block : block_of((piece + 1) % pieces_), depths, seen[1], state);
    }
  }
  routines_.bricks.end();
  seen_.add(seen);
}

void BrickSplit::pack_left(const Block& block, Range depths, Magnitudes& seen, const ThreadState& state) const {
  const auto pack_part = [&](int64_t row, int64_t first, int64_t most) {
    Brick* course = left_course(row - block.rows.begin, (first - depths.begin) / course_depth_, state);
    pack(contract::kLeft, course + (first - depths.begin) % course_depth_ / kBrickDepth * 2 * limbs_[0], block.batch,
         part_of(block.rows.end, row, kCourseLines), part_of(depths.end, first, most), seen, state);
  };
  // Memory is read in its own order, in which the processor can fetch it ahead.
  if (has_dense_side(product_, contract::kLeft) && product_.matrix(contract::kLeft, 0).column_stride != 1) {
    for (int64_t first = depths.begin; first < depths.end; first += kBrickDepth) {
      for (int64_t row = block.rows.begin; row < block.rows.end; row += kCourseLines)
        pack_part(row, first, kBrickDepth);
    }
    return;
  }
  for (int64_t row = block.rows.begin; row < block.rows.end; row += kCourseLines) {
    for (int64_t first = depths.begin; first < depths.end; first += course_depth_) pack_part(row, first, course_depth_);
  }
}

// `next` is the block of the stage after this one.
void BrickSplit::multiply_stage(const Block& block, const Block& next, Range depths, Magnitudes& seen,
                                const ThreadState& state) const {
  using namespace contract;
  const BrickRoutines::Multiply multiply = routines_.bricks.multiply[limbs_[0] - 1][limbs_[1] - 1];
  auto* right = reinterpret_cast<Brick*>(state.memory + right_);
  const int64_t depth = product_.depth();
  for (int64_t column = block.columns.begin; column < block.columns.end; column += kCourseLines) {
    const Range columns = part_of(block.columns.end, column, kCourseLines);
    if (product_.has_scales()) {
      widen(routines_, scales_.in(state), product_.matrix(kScale, block.batch).from(0, column).transposed(),
            columns.size(), scales_.pitch);
    }
    // Without further stages, no sums outlast their columns.
    const FloatRows course_sums =
        sums_.in(state).from(stage_depth_ < depth ? (column - block.columns.begin) / kCourseLines * block_rows_ : 0, 0);
    Delivery delivery(routines_, product_, columns);
    for (int64_t first = depths.begin; first < depths.end; first += course_depth_) {
      const Range some = part_of(depths.end, first, course_depth_);
      pack(kRight, right, block.batch, columns, some, seen, state);
      const int64_t steps = ceiling(some.size(), kBrickDepth);
      const auto fetch = [&](const Block& of, int64_t from_depth, int64_t from_column) {
        return product_.lookahead(kRight, of.batch, part_of(depth, from_depth, course_depth_),
                                  part_of(of.columns.end, from_column, kCourseLines),
                                  steps * ceiling(block.rows.size(), kCourseLines));
      };
      Lookahead ahead = some.end < depths.end             ? fetch(block, some.end, column)
                        : columns.end < block.columns.end ? fetch(block, depths.begin, columns.end)
                                                          : fetch(next, depths.end % depth, next.columns.begin);
      for (int64_t r = 0; r < block.rows.size(); r += kCourseLines) {
        const FloatRows sums = course_sums.from(some.size() < depth ? r : 0, 0);
        multiply(sums, left_course(r, (first - depths.begin) / course_depth_, state), right, steps, first > 0, ahead);
        if (some.end == depth)
          delivery.put(block.batch, part_of(block.rows.end, block.rows.begin + r, kCourseLines), sums);
      }
    }
  }
}

}  // namespace foothill::cpu
