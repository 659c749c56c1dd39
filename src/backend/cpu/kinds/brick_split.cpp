#include "backend/cpu/kinds/brick_split.h"

#include <utility>

namespace foothill::cpu {
namespace {

// What is packed of `left` stays in the second-level cache, and a course of `right` in the first.
constexpr int64_t kMostLeftBytes = 1 << 20;
constexpr int64_t kMostCourseBricks = 24;
constexpr int64_t kNarrowBlock = 4 * kCourseLines;
constexpr int64_t kWideBlock = 16 * kCourseLines;

std::array<int64_t, 2> limbs_of(const Product& product) {
  const auto bits = [&](contract::Slot slot) { return significant_bits(product.matrix(slot, 0).type); };
  const int64_t right = bits(contract::kRight) + (product.has_scales() ? bits(contract::kScale) : 0);
  return {limbs_for(bits(contract::kLeft)), limbs_for(right)};
}

Lookahead lookahead_for(const Lines& lines, int64_t steps) {
  const int64_t elements = lines.dense_in_depth ? lines.depth : lines.count;
  const int64_t bytes = elements * info_of(lines.type).bits / 8;
  const int64_t runs = lines.dense_in_depth ? lines.count : lines.depth;
  const int64_t skew = static_cast<int64_t>((reinterpret_cast<uintptr_t>(lines.start) | lines.pitch) % kCacheLine);
  return {lines.start, bytes + skew, lines.pitch, runs, ceiling(runs * ceiling(bytes + skew, kCacheLine), steps)};
}

}  // namespace

bool BrickSplit::suits(const Product& product, const BrickRoutines& routines) {
  const auto [left_limbs, right_limbs] = limbs_of(product);
  const auto has_dense_side = [&](contract::Slot slot) {
    const Matrix matrix = product.matrix(slot, 0);
    return matrix.row_stride == 1 || matrix.column_stride == 1;
  };
  const bool has_plain_scales =
      product.has_dense_columns() && !product.has_zero_points() && product.depth() % kBrickDepth == 0;
  // Packing and padding are repaid sooner with fewer limbs.
  const int64_t least = left_limbs + right_limbs == 2 ? kBrickLines / 2 : kBrickLines * 3 / 2;
  return routines.multiply[left_limbs - 1][right_limbs - 1] != nullptr && product.has_even_rows() &&
         has_dense_side(contract::kLeft) && has_dense_side(contract::kRight) &&
         (!product.has_scales() || has_plain_scales) &&
         std::min({product.rows(), product.columns(), product.depth()}) > least;
}

BrickSplit::BrickSplit(const Task& task, Routines routines, const Product& product, int64_t threads)
    : Split(task, routines), product_(product), limbs_(limbs_of(product)) {
  course_depth_ = kMostCourseBricks / (2 * limbs_[1]) * kBrickDepth;
  const int64_t most_elements = kMostLeftBytes / (limbs_[0] * int64_t{sizeof(uint16_t)});
  const int64_t rows_of_whole_depth = most_elements / round_up(product.depth(), kBrickDepth);
  const int64_t most_rows = std::clamp<int64_t>(rows_of_whole_depth / kCourseLines, limbs_[0] == 1 ? 16 : 8, 32);
  // With few columns, the threads can share only the rows.
  const int64_t across = product.batches() * ceiling(product.columns(), kNarrowBlock);
  int64_t row_blocks = ceiling(product.rows(), most_rows * kCourseLines);
  if (across < 2 * threads && product.rows() > product.columns()) row_blocks = round_up(row_blocks, threads);
  block_rows_ = round_up(ceiling(product.rows(), row_blocks), kCourseLines);
  stage_depth_ = even_part(product.depth(), most_elements / block_rows_ / kBrickDepth * kBrickDepth, kBrickDepth);

  // If each piece has to pack `left` anew, wide ones repay that best.
  const int64_t layers = product.batches() * ceiling(product.rows(), block_rows_);
  const int64_t column_blocks = ceiling(product.columns(), stage_depth_ < product.depth() ? kWideBlock : kNarrowBlock);
  block_columns_ =
      round_up(ceiling(product.columns(), round_up(layers * column_blocks, threads) / layers), kCourseLines);
  pieces_ = layers * ceiling(product.columns(), block_columns_);
  nanoseconds_ = product.nanoseconds() / 2;

  left_ = set_aside(block_rows_ * stage_depth_ * limbs_[0] * int64_t{sizeof(uint16_t)});
  right_ = set_aside(kMostCourseBricks * int64_t{sizeof(Brick)});
  sums_ = set_aside_floats(block_rows_, block_columns_ + kMostLanes);
  if (product.has_scales()) scales_ = set_aside_floats(kCourseLines, ceiling(product.depth(), product.group_size()));
}

BrickSplit::Block BrickSplit::block_of(int64_t piece) const {
  const int64_t column_blocks = ceiling(product_.columns(), block_columns_);
  const int64_t row_blocks = ceiling(product_.rows(), block_rows_);
  return {piece / column_blocks / row_blocks,
          part_of(product_.rows(), piece / column_blocks % row_blocks * block_rows_, block_rows_),
          part_of(product_.columns(), piece % column_blocks * block_columns_, block_columns_)};
}

Lines BrickSplit::lines_of(contract::Slot slot, int64_t batch, Range lines, Range depths) const {
  const Matrix whole = product_.matrix(slot, batch);
  const Matrix by_line = (slot == contract::kLeft ? whole : whole.transposed()).from(lines.begin, depths.begin);
  const bool dense_in_depth = by_line.column_stride == 1;
  return {.start = by_line.start(),
          .type = by_line.type,
          .dense_in_depth = dense_in_depth,
          .pitch = by_line.bytes_of(dense_in_depth ? by_line.row_stride : by_line.column_stride),
          .count = std::min(lines.size(), kCourseLines),
          .depth = depths.size()};
}

Brick* BrickSplit::left_course(int64_t row, const ThreadState& state) const {
  return reinterpret_cast<Brick*>(state.memory + left_) + row / kBrickLines * (stage_depth_ / kBrickDepth) * limbs_[0];
}

void BrickSplit::run(PieceRange pieces, ThreadState& state) const {
  using namespace contract;
  const int64_t depth = product_.depth();
  const auto first_course = [&](const Block& block, int64_t first) {
    return lines_of(kRight, block.batch, block.columns, part_of(depth, first, course_depth_));
  };
  std::array<Magnitudes, 2> seen;
  routines_.bricks.begin();
  for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
    const Block block = block_of(piece);
    for (int64_t first = 0; first < depth; first += stage_depth_) {
      const Range depths = part_of(depth, first, stage_depth_);
      // Batches may share it.
      const int64_t left = product_.matrix(kLeft, block.batch).offset * product_.rows() + block.rows.begin;
      if (stage_depth_ < depth || std::exchange(state.prepared, left) != left) pack_left(block, depths, seen[0], state);
      const Lines after =
          depths.end < depth ? first_course(block, depths.end) : first_course(block_of((piece + 1) % pieces_), 0);
      multiply_stage(block, depths, after, seen[1], state);
    }
    product_.narrow_result(routines_, sums_.in(state), block.batch, block.rows, block.columns);
  }
  routines_.bricks.end();
  seen_.add(seen);
}

void BrickSplit::pack_left(const Block& block, Range depths, Magnitudes& seen, const ThreadState& state) const {
  // Memory is read in its own order, in which the processor can fetch it ahead.
  const bool by_lines = product_.matrix(contract::kLeft, 0).column_stride == 1;
  const int64_t depth_at_once = by_lines ? depths.size() : kBrickDepth;
  for (int64_t first = depths.begin; first < depths.end; first += depth_at_once) {
    for (int64_t row = block.rows.begin; row < block.rows.end; row += kCourseLines) {
      routines_.bricks.pack(
          left_course(row - block.rows.begin, state) + (first - depths.begin) / kBrickDepth * 2 * limbs_[0],
          lines_of(contract::kLeft, block.batch, {row, block.rows.end}, part_of(depths.end, first, depth_at_once)),
          limbs_[0], false, seen);
    }
  }
}

// `after` is the course of `right` that comes after these.
void BrickSplit::multiply_stage(const Block& block, Range depths, const Lines& after, Magnitudes& seen,
                                const ThreadState& state) const {
  using namespace contract;
  const BrickRoutines::Multiply multiply = routines_.bricks.multiply[limbs_[0] - 1][limbs_[1] - 1];
  auto* right = reinterpret_cast<Brick*>(state.memory + right_);
  const int64_t course_depth = even_part(depths.size(), course_depth_, kBrickDepth);
  const auto course = [&](int64_t column, int64_t first) {
    if (first >= depths.end) std::tie(column, first) = std::pair(column + kCourseLines, depths.begin);
    if (column >= block.columns.end) return after;
    return lines_of(kRight, block.batch, {column, block.columns.end}, part_of(depths.end, first, course_depth));
  };
  for (int64_t column = block.columns.begin; column < block.columns.end; column += kCourseLines) {
    for (int64_t first = depths.begin; first < depths.end; first += course_depth) {
      Lines lines = course(column, first);
      if (product_.has_scales()) {
        lines.scales = scales_.in(state);
        lines.steps_per_scale = product_.group_size() / kBrickDepth;
        lines.first_step = first / kBrickDepth;
        if (first == depths.begin) {
          widen(routines_, lines.scales, product_.matrix(kScale, block.batch).from(0, column).transposed(), lines.count,
                scales_.pitch);
        }
      }
      routines_.bricks.pack(right, lines, limbs_[1], true, seen);
      const int64_t steps = ceiling(lines.depth, kBrickDepth);
      Lookahead ahead =
          lookahead_for(course(column, first + course_depth), steps * ceiling(block.rows.size(), kCourseLines));
      for (int64_t row = 0; row < block.rows.size(); row += kCourseLines) {
        multiply(sums_.in(state).from(row, column - block.columns.begin),
                 left_course(row, state) + (first - depths.begin) / kBrickDepth * 2 * limbs_[0], right, steps,
                 first > 0, ahead);
      }
    }
  }
}

}  // namespace foothill::cpu
