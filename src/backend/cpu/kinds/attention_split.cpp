#include "backend/cpu/kinds/attention_split.h"

#include <cmath>
#include <functional>

#include "backend/cpu/map/prefetch.h"

namespace foothill::cpu {
namespace {

constexpr int64_t kMostTileRows = 16 * kPanelRows;
constexpr int64_t kKeyBlock = 128;

}  // namespace

AttentionSplit::AttentionSplit(const Task& task, Routines routines) : Split(task, routines) {
  using namespace attention;
  depth_ = task.extent(kDepth);
  value_depth_ = task.extent(kValueDepth);
  tile_members_ = even_part(task.extent(kMember), kMostTileRows, 1);
  tile_queries_ = even_part(task.extent(kQueryRow), kMostTileRows / tile_members_, 1);
  members_share_bias_ = task.stride(kBias, kMember) == 0 && task.stride(kMask, kMember) == 0;
  query_tiles_ = AttentionSequence::tiles_of(task, tile_queries_);
  pieces_ = task.extent_of(kGroup, kDims) * ceiling(task.extent(kMember), tile_members_) * query_tiles_;
  nanoseconds_ = AttentionSequence::pairs_of(task) * static_cast<double>(task.extent_of(kMember, kBatch)) *
                 static_cast<double>(depth_ + value_depth_) / 16;

  const int64_t rows = tile_members_ * tile_queries_;
  const int64_t width = routines.matrix.panel_width;
  terms_ = {Term{kQuery, kKey, kDepth, depth_},
            Term{kQueryPart, kKeyPart, kPartDepth, task.operand(kKeyPart).read ? task.extent(kPartDepth) : 0}};
  for (Term& term : terms_) term.queries = set_aside_floats(rows, round_up(term.depth, kMostLanes));
  bias_ = set_aside_floats(rows, kKeyBlock + kMostLanes);
  key_panel_ = set_aside_floats(std::max(depth_, terms_[1].depth), width);
  no_bias_ = set_aside_floats(1, kKeyBlock);
  no_bias_.pitch = 0;
  weights_ = set_aside_floats(round_up(rows, kCourseLines), kKeyBlock + kMostLanes);
  values_ = set_aside_floats(kKeyBlock, round_up(value_depth_, width));
  if (task.operand(kKeyScale).read || task.operand(kValueScale).read)
    factors_ = set_aside_floats(1, std::max(depth_ * width, kKeyBlock * values_.pitch));
  sums_ = set_aside_floats(rows, values_.pitch);
  softmaxes_ = set_aside(rows * int64_t{sizeof(RunningSoftmax)});

  const auto limbs = [&](Slot slot) { return limbs_for(significant_bits(task.operand(slot).type)); };
  if (rows < kBrickLines || task.operand(kKeyScale).read || task.stride(kKey, kDepth) != 1 ||
      std::max(limbs(kQuery), limbs(kKey)) == kMostLimbs)
    return;
  const int64_t limb_bytes = 2 * ceiling(depth_, kBrickDepth) * int64_t{sizeof(Brick)};
  bricks_ = {routines.bricks.multiply[limbs(kQuery) - 1][limbs(kKey) - 1], limbs(kQuery), limbs(kKey),
             set_aside(ceiling(rows, kCourseLines) * limbs(kQuery) * limb_bytes), set_aside(limbs(kKey) * limb_bytes)};
}

void AttentionSplit::run(PieceRange pieces, ThreadState& state) const {
  using namespace attention;
  const int64_t member_tiles = ceiling(task_.extent(kMember), tile_members_);
  std::fill_n(no_bias_.in(state).start, kKeyBlock + kMostLanes, 0.0F);
  if (bricks_.multiply != nullptr) routines_.bricks.begin();
  for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
    const int64_t heads = piece / query_tiles_;
    const int64_t group = heads / member_tiles;
    const auto [sequence, first] =
        AttentionSequence::at_tile(task_, group / task_.extent(kGroup), piece % query_tiles_, tile_queries_);
    Tile tile{sequence, group % task_.extent(kGroup),
              part_of(task_.extent(kMember), heads % member_tiles * tile_members_, tile_members_),
              part_of(sequence.queries(), first, tile_queries_)};
    if (first == 0 && tile.group == 0 && tile.members.begin == 0) sequence.check_pages(state);
    if (first >= 0 && tile.queries.size() > 0) run_tile(tile, state);
  }
  if (bricks_.multiply != nullptr) routines_.bricks.end();
}

void AttentionSplit::run_tile(Tile& tile, const ThreadState& state) const {
  for (const Term& term : terms_) {
    for (int64_t m = 0; m < tile.members.size() && term.depth > 0; ++m) {
      widen(routines_, term.queries.in(state).from(m * tile.queries.size(), 0),
            matrix(term.query, tile, m, attention::kQueryRow, term.dim), tile.queries.size(), term.depth);
    }
  }
  tile.is_packed = bricks_.multiply != nullptr && tile.rows() > kMostRowsForDots;
  if (tile.is_packed) pack_queries(tile, state);
  // An unseen value has the weight 0, which hides it unless it is infinite or NaN. That is rare, and always shows.
  attend(tile, false, state);
  if (has_nan(tile, state)) attend(tile, true, state);
  write_results(tile, state);
}

Brick* AttentionSplit::query_course(int64_t row, const ThreadState& state) const {
  return reinterpret_cast<Brick*>(state.memory + bricks_.queries) +
         row / kBrickLines * ceiling(depth_, kBrickDepth) * bricks_.query_limbs;
}

void AttentionSplit::pack_queries(Tile& tile, const ThreadState& state) const {
  for (int64_t row = 0; row < tile.rows(); row += kCourseLines) {
    const Lines lines{.start = reinterpret_cast<std::byte*>(terms_[0].queries.in(state).row(row)),
                      .type = DType::kFloat,
                      .dense_in_depth = true,
                      .pitch = terms_[0].queries.pitch * int64_t{sizeof(float)},
                      .count = std::min(tile.rows() - row, kCourseLines),
                      .depth = depth_};
    routines_.bricks.pack(query_course(row, state), lines, bricks_.query_limbs, false, tile.magnitudes);
  }
}

// Returns whether the products can be trusted.
bool AttentionSplit::multiply_by_bricks(const Tile& tile, const Matrix& right, int64_t keys,
                                        const ThreadState& state) const {
  auto* course = reinterpret_cast<Brick*>(state.memory + bricks_.keys);
  Magnitudes seen;
  Lookahead nothing;
  for (int64_t k = 0; k < keys; k += kCourseLines) {
    const Lines lines{.start = right.from(0, k).start(),
                      .type = right.type,
                      .dense_in_depth = true,
                      .pitch = right.bytes_of(right.column_stride),
                      .count = std::min(keys - k, kCourseLines),
                      .depth = depth_};
    routines_.bricks.pack(course, lines, bricks_.key_limbs, true, seen);
    for (int64_t row = 0; row < tile.rows(); row += kCourseLines) {
      bricks_.multiply(weights_.in(state).from(row, k), query_course(row, state), course, ceiling(depth_, kBrickDepth),
                       false, nothing);
    }
  }
  return are_safe(tile.magnitudes, seen, depth_);
}

// From the tile's first query, and from that member of the tile. It holds for the keys of the present page.
Matrix AttentionSplit::matrix(attention::Slot slot, const Tile& tile, int64_t member, size_t row_dim,
                              size_t column_dim) const {
  using namespace attention;
  const AttentionSequence& sequence = tile.sequence;
  Matrix whole = Matrix::of(task_, slot, row_dim, column_dim);
  whole.row_stride = sequence.step(slot, row_dim);
  whole.column_stride = sequence.step(slot, column_dim);
  return whole.moved(sequence.start(slot) + tile.group * task_.stride(slot, kGroup) +
                     (tile.members.begin + member) * task_.stride(slot, kMember) +
                     tile.queries.begin * sequence.step(slot, kQueryRow));
}

void AttentionSplit::attend(Tile& tile, bool guarded, const ThreadState& state) const {
  const FloatRows sums = sums_.in(state);
  std::fill(sums.start, sums.row(tile.rows()), 0.0F);
  std::fill_n(softmaxes(state), tile.rows(), RunningSoftmax());
  const auto scale = task_.arguments[attention::kScale].as<float>();
  const Range seen{tile.sequence.seen_by(tile.queries.begin).begin, tile.sequence.seen_by(tile.queries.end - 1).end};
  const Range seen_by_all{tile.sequence.seen_by(tile.queries.end - 1).begin,
                          tile.sequence.seen_by(tile.queries.begin).end};
  for (int64_t next = seen.begin; next < seen.end;) {
    const int64_t first = next;
    Range keys = tile.sequence.turn_to_page(part_of(seen.end, first, kKeyBlock));
    next = keys.end;
    if (!tile.sequence.has_page()) continue;
    const bool is_plain = !task_.operand(attention::kBias).read && !task_.operand(attention::kMask).read &&
                          keys.begin >= seen_by_all.begin && keys.end <= seen_by_all.end;
    if (!is_plain) keys = prepare_bias(tile, keys, state);
    if (keys.size() <= 0) continue;
    const FloatRows bias = (is_plain ? no_bias_ : bias_).in(state).from(0, keys.begin - first);
    if (tile.rows() <= kMostRowsForDots) fetch_block(tile, keys);
    for (const Term& term : terms_) {
      if (term.depth > 0) multiply_keys(tile, term, keys, state);
    }
    for (int64_t r = 0; r < tile.rows(); ++r) {
      const float shrink = routines_.matrix.weigh(weights_.in(state).row(r), bias.row(r % bias_rows(tile)), keys.size(),
                                                  scale, softmaxes(state)[r]);
      if (shrink == 1) continue;
      for (float& sum : std::span(sums.row(r), value_depth_)) sum *= shrink;
    }
    add_values(tile, keys, bias, guarded, state);
  }
}

// With a few rows the time is that of reading the cache. A head's part of it may be short runs far apart, which the
// processor does not fetch ahead.
void AttentionSplit::fetch_block(const Tile& tile, Range keys) const {
  using namespace attention;
  for (const auto& [slot, dim] : {std::pair(kKey, kDepth), {kValue, kValueDepth}}) {
    const Matrix rows = matrix(slot, tile, 0, kKeyRow, dim).from(keys.begin, 0);
    if (rows.column_stride != 1 || rows.row_stride <= task_.extent(dim)) continue;
    for (int64_t k = 0; k < keys.size(); ++k) prefetch_bytes(rows.from(k, 0).start(), rows.bytes_of(task_.extent(dim)));
  }
}

// Returns the keys from the first that any row sees to the last.
Range AttentionSplit::prepare_bias(const Tile& tile, Range keys, const ThreadState& state) const {
  using namespace attention;
  const int64_t count = keys.size();
  Range seen{count, 0};
  for (int64_t m = 0; m < (members_share_bias_ ? 1 : tile.members.size()); ++m) {
    const FloatRows bias = bias_.in(state).from(m * tile.queries.size(), 0);
    if (task_.operand(kBias).read) {
      widen(routines_, bias, matrix(kBias, tile, m, kQueryRow, kKeyRow).from(0, keys.begin), tile.queries.size(),
            count);
    } else {
      std::fill(bias.start, bias.row(tile.queries.size()), 0.0F);
    }
    for (int64_t q = 0; q < tile.queries.size(); ++q) {
      float* row = bias.row(q);
      if (task_.operand(kMask).read) {
        const Matrix mask = matrix(kMask, tile, m, kQueryRow, kKeyRow).from(q, keys.begin);
        const std::byte* bytes = mask.start();
        for (int64_t k = 0; k < count; ++k) row[k] = bytes[k * mask.column_stride] != std::byte{} ? kUnseen : row[k];
      }
      const Range band = tile.sequence.seen_by(tile.queries.begin + q);
      std::fill(row, row + std::clamp<int64_t>(band.begin - keys.begin, 0, count), kUnseen);
      std::fill(row + std::clamp<int64_t>(band.end - keys.begin, 0, count), row + count, kUnseen);

      int64_t begin = 0;
      while (begin < seen.begin && row[begin] == kUnseen) ++begin;
      if (begin == count) continue;
      int64_t end = count;
      while (end > seen.end && row[end - 1] == kUnseen) --end;
      seen = {begin, end};
    }
  }
  return {keys.begin + seen.begin, keys.begin + seen.end};
}

void AttentionSplit::multiply_keys(const Tile& tile, const Term& term, Range keys, const ThreadState& state) const {
  using namespace attention;
  const Matrix right = matrix(term.key, tile, 0, term.dim, kKeyRow).from(0, keys.begin);
  const bool adds = term.key == kKeyPart;
  const bool are_integers = !adds && task_.operand(kKeyScale).read;
  const DotRoutines& dots = routines_.matrix.dots_of(right.type);
  if (tile.rows() <= kMostRowsForDots && right.row_stride == 1 && !are_integers && dots.by_rows[0] != nullptr) {
    const DotProducts job{.sums = weights_.in(state),
                          .left = term.queries.in(state),
                          .right = right.start(),
                          .column_bytes = right.bytes_of(right.column_stride),
                          .columns = keys.size(),
                          .depth = term.depth,
                          .adds = adds};
    return multiply_by_dots(dots, job, tile.rows());
  }
  if (tile.is_packed && !adds && multiply_by_bricks(tile, right, keys.size(), state)) return;
  const int64_t width = routines_.matrix.panel_width;
  for (int64_t k = 0; k < keys.size(); k += width) {
    const Range own = part_of(keys.end, keys.begin + k, width);
    widen_to_panels(routines_, key_panel_.in(state), right.from(0, k), term.depth, own.size());
    if (are_integers) restore(tile, kKey, key_panel_.in(state), own, state);
    routines_.matrix.multiply(weights_.in(state).from(0, k), term.queries.in(state), key_panel_.in(state), tile.rows(),
                              term.depth, adds);
  }
}

// Turns widened integers into what they stand for. Keys lie in columns, and values in rows.
void AttentionSplit::restore(const Tile& tile, attention::Slot slot, FloatRows integers, Range keys,
                             const ThreadState& state) const {
  using namespace attention;
  const bool are_keys = slot == kKey;
  const int64_t rows = are_keys ? depth_ : keys.size();
  const int64_t columns = are_keys ? keys.size() : value_depth_;
  const FloatRows factors{factors_.in(state).start, integers.pitch};
  const auto apply = [&](Slot of, auto combine) {
    if (!task_.operand(of).read) return;
    const Matrix from = matrix(of, tile, 0, kKeyRow, are_keys ? kDepth : kValueDepth).from(keys.begin, 0);
    widen(routines_, factors, are_keys ? from.transposed() : from, rows, columns);
    for (int64_t r = 0; r < rows; ++r)
      std::transform(integers.row(r), integers.row(r) + columns, factors.row(r), integers.row(r), combine);
  };
  apply(are_keys ? kKeyZeroPoint : kValueZeroPoint, std::plus());
  apply(are_keys ? kKeyScale : kValueScale, std::multiplies());
}

// When `guarded`, each row takes only the keys that it sees. The sums have the same terms in the same order either way.
void AttentionSplit::add_values(const Tile& tile, Range keys, FloatRows bias, bool guarded,
                                const ThreadState& state) const {
  using namespace attention;
  const FloatRows values = values_.in(state);
  widen_to_panels(routines_, values, matrix(kValue, tile, 0, kKeyRow, kValueDepth).from(keys.begin, 0), keys.size(),
                  value_depth_);
  if (task_.operand(kValueScale).read) restore(tile, kValue, values, keys, state);
  const auto add = [&](Range rows, Range terms) {
    for (int64_t c = 0; c < value_depth_; c += routines_.matrix.panel_width) {
      routines_.matrix.multiply(sums_.in(state).from(rows.begin, c), weights_.in(state).from(rows.begin, terms.begin),
                                values.from(terms.begin, c), rows.size(), terms.size(), true);
    }
  };
  if (!guarded) return add({0, tile.rows()}, {0, keys.size()});
  for (int64_t r = 0; r < tile.rows(); ++r) {
    const float* row = bias.row(r % bias_rows(tile));
    for (int64_t begin = 0, end = 0; begin < keys.size(); begin = end + 1) {
      end = std::find(row + begin, row + keys.size(), kUnseen) - row;
      if (end > begin) add({r, r + 1}, {begin, end});
    }
  }
}

bool AttentionSplit::has_nan(const Tile& tile, const ThreadState& state) const {
  const FloatRows sums = sums_.in(state);
  // With no early exit, the loop is vectorised.
  int found = 0;
  for (const float sum : std::span(sums.start, sums.row(tile.rows()))) found |= int{std::isnan(sum)};
  return found != 0;
}

void AttentionSplit::write_results(const Tile& tile, const ThreadState& state) const {
  using namespace attention;
  const int64_t queries = tile.queries.size();
  for (int64_t m = 0; m < tile.members.size(); ++m) {
    const FloatRows sums = sums_.in(state).from(m * queries, 0);
    for (int64_t q = 0; q < queries; ++q) {
      RunningSoftmax softmax = softmaxes(state)[m * queries + q];
      const float factor = softmax.total == 0 ? 0 : 1 / softmax.total;
      for (float& sum : std::span(sums.row(q), value_depth_)) sum *= factor;
      if (!task_.operand(kLargest).written) continue;
      if (std::isnan(softmax.total)) softmax.largest = softmax.total;
      narrow(routines_, matrix(kLargest, tile, m, kQueryRow, kDepth).from(q, 0), {&softmax.largest}, 1, 1);
      narrow(routines_, matrix(kTotal, tile, m, kQueryRow, kDepth).from(q, 0), {&softmax.total}, 1, 1);
    }
    narrow(routines_, matrix(kResult, tile, m, kQueryRow, kValueDepth), sums, queries, value_depth_);
  }
}

}  // namespace foothill::cpu
