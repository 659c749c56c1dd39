#include "backend/cpu/kinds/tile_runner.h"

#include <cstring>

#include "ir/dispatch.h"

namespace foothill::cpu {
namespace {

constexpr int64_t kLongestShortRow = 32;
static_assert(kLongestShortRow <= kReductionLanes);

// The loops of transcendental functions take whole grains, and a block may end where its operand does.
void apply_in_grains(const Line& line, std::byte* out, const std::byte* a, const std::byte* b, int64_t count) {
  const int64_t whole = count / int64_t{kLoopGrain} * int64_t{kLoopGrain};
  line.loop(out, a, b, nullptr, whole);
  if (whole == count) return;
  const int64_t size = size_of(line.type);
  alignas(kCacheLine) std::array<std::array<std::byte, kLoopGrain * sizeof(Value)>, 2> rest{};
  std::memcpy(rest[0].data(), a + whole * size, (count - whole) * size);
  std::memcpy(rest[1].data(), b + whole * size, (count - whole) * size);
  line.loop(rest[0].data(), rest[0].data(), rest[1].data(), nullptr, kLoopGrain);
  std::memcpy(out + whole * size, rest[0].data(), (count - whole) * size);
}

}  // namespace

TileRunner::TileRunner(const Tiling& tiling, ThreadState& state)
    : tiling_(tiling),
      task_(tiling.task),
      set_(tiling.set),
      lines_(tiling.script.lines),
      state_(state),
      values_(reinterpret_cast<std::byte**>(state.memory + tiling.values)),
      walks_(reinterpret_cast<Walk*>(state.memory + tiling.walks)),
      carries_(reinterpret_cast<Carry*>(state.memory + tiling.carries)) {
  if (state.prepared != ThreadState::kNothing) return;
  state.prepared = 0;
  for (size_t slot = 0; slot < task_.operand_count(); ++slot) {
    walks_[2 * slot] = Walk(task_, set_, slot, 0);
    walks_[2 * slot + 1] = Walk(task_, set_, slot, task_.row_rank);
  }
  run(tiling.script.for_task, {0, 1}, {0, 1});
}

void TileRunner::run(const Script::Order& order, Range rows, Range columns) {
  rows_ = rows;
  columns_ = columns;
  const Range elements{rows.begin * tiling_.length + columns.begin, (rows.end - 1) * tiling_.length + columns.end};
  places_ = {Range{0, 1}, rows, tiling_.across ? rows : elements};
  if (tiling_.fetched != 0) look_ahead(order);
  for (const ValueId i : order) {
    const Line& line = lines_[i];
    if (is_avoided(line)) continue;
    if (tiling_.fetched != 0 && line.level == Level::kElement) {
      for (Lookahead& memory : ahead_) memory.step();
    }
    if (line.has_effect()) {
      take_effect(line);
    } else {
      values_[i] = compute(i);
    }
  }
}

void TileRunner::run_whole_rows(Range rows) {
  // Here `prepared` counts the rows that the kept blocks hold.
  const Script& script = tiling_.script;
  run(rows.size() > state_.prepared ? script.for_whole_rows : script.for_later_rows, rows, {0, tiling_.length});
  state_.prepared = std::max(state_.prepared, rows.size());
}

void TileRunner::look_ahead(const Script::Order& order) {
  const auto works = [&](ValueId i) { return lines_[i].level == Level::kElement && !is_avoided(lines_[i]); };
  const int64_t steps = std::ranges::count_if(order, works);
  const Range elements = places_[index_of(Level::kElement)];
  unsigned slots = steps > 0 ? tiling_.fetched : 0;
  for (size_t n = 0; n < kMostFetched && slots != 0; ++n, slots &= slots - 1) {
    const size_t slot = std::countr_zero(slots);
    const int64_t size = size_of(task_.operand(slot).type);
    const int64_t next =
        tiling_.across ? elements.begin + (columns_.begin + kReductionLanes) * task_.stride(slot, 0) : elements.end;
    ahead_[n] = {.run = task_.addresses[slot] + next * size,
                 .run_bytes = elements.size() * size,
                 .runs = tiling_.across && columns_.begin + kReductionLanes >= tiling_.length ? 0 : 1,
                 .per_step = ceiling(elements.size() * size, steps * kCacheLine)};
  }
}

void TileRunner::run_across(const Script::Stage& stage, Range rows) {
  rows_ = rows;
  for (int64_t first = 0; first < tiling_.length; first += kReductionRun) {
    run_lanes(stage, part_of(tiling_.length, first, kReductionRun), 1, 0);
    for (const ValueId i : stage.for_each_part) {
      const Line& line = lines_[i];
      if (!line.is(Opcode::kReduce)) continue;
      values_[i] = block_of(line);
      Value identity = line.identity;
      std::byte* group = first < kReductionGroup ? values_[i] : partial_of(line, Tiling::kPartials - 1);
      if (first % kReductionGroup == 0)
        set_.copy_rows(size_of(line.type), {group}, {identity.bytes.data(), 0}, 1, rows.size());
      line.loop(group, group, partial_of(line, 0), nullptr, rows.size());
      const int64_t next = first + kReductionRun;
      if (group != values_[i] && (next >= tiling_.length || next % kReductionGroup == 0))
        line.loop(values_[i], values_[i], group, nullptr, rows.size());
    }
  }
}

// Every kReductionLanes-th of the columns.
void TileRunner::run_lane(const Script::Stage& stage, Range columns, int64_t partial) {
  if (stage.sum_columns != nullptr && task_.row_rank == 1) {
    const Line& load = lines_[stage.for_each_part.front()];
    const int64_t stride = task_.stride(load.slot, 0);
    if (const std::byte* terms = walk(load).dense_start(rows_, columns.begin * stride)) {
      return stage.sum_columns(reinterpret_cast<float*>(partial_of(lines_[stage.for_each_part.back()], partial)), terms,
                               kReductionLanes * stride * size_of(load.type), ceiling(columns.size(), kReductionLanes),
                               rows_.size());
    }
  }
  partial_ = partial;
  for (int64_t column = columns.begin; column < columns.end; column += kReductionLanes) {
    starts_lane_ = column == columns.begin;
    run(stage.for_each_part, rows_, {column, column + 1});
  }
}

// Every `lane_step`-th of the columns. Folding lanes in halves joins the even ones to the odd ones last, so each of
// those halves is finished first, and few blocks are needed.
void TileRunner::run_lanes(const Script::Stage& stage, Range columns, int64_t lane_step, int64_t partial) {
  if (lane_step == kReductionLanes) return run_lane(stage, columns, partial);
  run_lanes(stage, columns, 2 * lane_step, partial);
  if (lane_step >= columns.size()) return;
  run_lanes(stage, {columns.begin + lane_step, columns.end}, 2 * lane_step, partial + 1);
  for (const ValueId i : stage.for_each_part) {
    if (const Line& line = lines_[i]; line.is(Opcode::kReduce))
      line.loop(partial_of(line, partial), partial_of(line, partial), partial_of(line, partial + 1), nullptr,
                rows_.size());
  }
}

std::byte* TileRunner::partial_of(const Line& line, int64_t partial) const {
  return state_.memory + tiling_.partials +
         (line.carry * Tiling::kPartials + partial) * tiling_.block_bytes[index_of(Level::kRow)];
}

bool TileRunner::has_rows_for_registers() const {
  return !tiling_.across && tiling_.length > kLongestShortRow && columns_.size() == tiling_.length;
}

bool TileRunner::is_avoided(const Line& line) const {
  if (line.absorbed) return has_rows_for_registers();
  return line.avoidable &&
         (lines_[line.inputs[0]].uniform() || columns_.size() == 1 || columns_.size() > kLongestShortRow);
}

Range TileRunner::places_of_row(int64_t r) const {
  const int64_t begin = places_[index_of(Level::kElement)].begin + r * columns_.size();
  return {begin, begin + columns_.size()};
}

std::byte* TileRunner::block_of(const Line& line) const {
  if (line.output) {
    if (std::byte* memory = walk(*line.output, Level::kElement).dense_start(places(line), shift(*line.output)))
      return memory;
  }
  const size_t level = index_of(line.level);
  return state_.memory + tiling_.blocks[level] + line.block * tiling_.block_bytes[level];
}

std::byte* TileRunner::compute(ValueId id) {
  const Line& line = lines_[id];
  std::byte* block = block_of(line);
  if (line.spreads) return spread(line, block);
  const int64_t count = places(line).size();
  switch (line.opcode) {
    case Opcode::kLoad:
      if (std::byte* memory = line.may_borrow ? walk(line).dense_start(places(line), shift(line.slot)) : nullptr)
        return memory;
      walk(line).load(places(line), block, shift(line.slot));
      break;
    case Opcode::kArgument: std::memcpy(block, &task_.arguments[line.slot], sizeof(Value)); break;
    case Opcode::kConstant: std::memcpy(block, &task_.program->constants[line.slot], sizeof(Value)); break;
    case Opcode::kConvert: line.loop(block, input(line, 0), nullptr, nullptr, count); break;
    case Opcode::kApply: apply(line, block, count); break;
    case Opcode::kPosition:
      walk(line).positions(
          places(line), reinterpret_cast<int64_t*>(block),
          shift(line.slot) + (line.origin ? *reinterpret_cast<const int64_t*>(values_[*line.origin]) : 0));
      break;
    case Opcode::kOffset: add_indices(id, reinterpret_cast<int64_t*>(block)); break;
    case Opcode::kGather: return gather(line, block);
    case Opcode::kReduce: reduce(line, block); break;
    default: scan(line, block); break;
  }
  return block;
}

std::byte* TileRunner::spread(const Line& line, std::byte* block) const {
  const int64_t size = size_of(line.type);
  const int64_t step = lines_[line.inputs[0]].uniform() ? 0 : 1;
  if (step == 0 || columns_.size() == 1) {
    set_.copy_rows(size, {block}, {input(line, 0), step}, 1, places(line).size());
  } else {
    set_.copy_rows(size, {block, 1, columns_.size()}, {input(line, 0), 0, 1}, rows_.size(), columns_.size());
  }
  return block;
}

void TileRunner::apply(const Line& line, std::byte* block, int64_t count) const {
  const unsigned last = arity(line.primitive) - 1;
  if (is_transcendental(line.primitive)) return apply_in_grains(line, block, input(line, 0), input(line, last), count);
  const int64_t size = size_of(line.type);
  const int64_t row_bytes = columns_.size() * size;
  std::array<const std::byte*, 3> in{};
  std::array<int64_t, 3> pitches{};
  unsigned repeated = 0;
  bool by_rows = false;
  for (unsigned k = 0; k <= last; ++k) {
    const Line& source = lines_[line.inputs[k]];
    if (!is_avoided(source)) {
      in[k] = input(line, k);
      pitches[k] = row_bytes;
      continue;
    }
    in[k] = input(source, 0);
    const bool varies = !lines_[source.inputs[0]].uniform();
    if (varies && columns_.size() == 1) continue;
    repeated |= 1U << k;
    pitches[k] = varies ? size : 0;
    by_rows = by_rows || varies;
  }
  const Loop loop = repeated == 0 ? line.loop : (*line.repeating)[repeated];
  if (!by_rows) return loop(block, in[0], in[1], in[2], count);
  for (int64_t r = 0; r < rows_.size(); ++r)
    loop(block + r * row_bytes, in[0] + r * pitches[0], in[1] + r * pitches[1], in[2] + r * pitches[2],
         columns_.size());
}

void TileRunner::add_indices(ValueId id, int64_t* block) {
  const Line& line = lines_[id];
  const int64_t extent = task_.extent(task_.rank + line.dim);
  const int64_t stride = task_.stride(line.slot, task_.rank + line.dim);
  const int64_t* offsets = integers(line, 0);
  const int64_t* indices = integers(line, 1);
  const int64_t count = places(line).size();
  int64_t bad = -1;
  for (int64_t i = 0; i < count; ++i) {
    const bool inside = indices[i] >= 0 && indices[i] < extent;
    if (!inside && bad < 0) bad = i;
    block[i] = inside && offsets[i] != kNoOffset ? offsets[i] + indices[i] * stride : kNoOffset;
  }
  if (bad < 0) return;
  const int64_t place = places(line).begin + bad;
  const int64_t per_row = line.level == Level::kElement ? tiling_.length : 1;
  keep_least(state_.fault, {&task_, place / per_row, id, place % per_row, indices[bad], extent});
}

std::byte* TileRunner::gather(const Line& line, std::byte* block) const {
  const int64_t* shifts = integers(line, 0);
  if (!moves_rows(line, 0)) {
    walk(line).gather(places(line), block, shifts);
    return block;
  }
  if (line.may_borrow && rows_.size() == 1 && shifts[0] != kNoOffset) {
    if (std::byte* memory = walk(line).dense_start(places(line), shifts[0])) return memory;
  }
  const int64_t row_bytes = columns_.size() * size_of(line.type);
  for (int64_t r = 0; r < rows_.size(); ++r) {
    if (shifts[r] == kNoOffset) {
      std::memset(block + r * row_bytes, 0, row_bytes);
    } else {
      walk(line).load(places_of_row(r), block + r * row_bytes, shifts[r]);
    }
  }
  return block;
}

void TileRunner::reduce(const Line& line, std::byte* block) const {
  if (tiling_.across) {
    std::byte* partial = partial_of(line, partial_);
    if (!starts_lane_) return line.loop(partial, partial, input(line, 0), nullptr, rows_.size());
    std::memcpy(partial, input(line, 0), rows_.size() * size_of(line.type));
    return;
  }
  const int64_t length = tiling_.length;
  if (length <= kLongestShortRow)
    return reduce_short_rows(line, set_, block, input(line, 0), rows_.size(), length,
                             state_.memory + tiling_.spare_block);
  if (line.reduce_row != nullptr && has_rows_for_registers()) {
    const Line& reader = lines_[line.inputs[0]].absorbed ? lines_[line.inputs[0]] : line;
    const std::byte* a = input(reader, 0);
    const std::byte* b = input(reader, reader.used_inputs().size() - 1);
    const int64_t pitch = length * size_of(lines_[reader.inputs[0]].type);
    for (int64_t r = 0; r < rows_.size(); ++r)
      reinterpret_cast<float*>(block)[r] = line.reduce_row(a + r * pitch, b + r * pitch, length);
    return;
  }
  const int64_t size = size_of(line.type);
  for (int64_t r = 0; r < rows_.size(); ++r)
    reduce_part(line, block + r * size, input(line, 0) + r * length * size, columns_, length, carries_[line.carry]);
}

void TileRunner::scan(const Line& line, std::byte* block) const {
  const int64_t row_bytes = columns_.size() * size_of(line.type);
  Value& before = carries_[line.carry].total;
  for (int64_t at = 0; at < rows_.size() * row_bytes; at += row_bytes)
    line.scan(block + at, input(line, 0) + at, columns_.begin > 0 ? &before : nullptr, columns_.size());
  before = Value::at(block + row_bytes - size_of(line.type), line.type);
}

void TileRunner::take_effect(const Line& line) const {
  std::byte* block = input(line, 0);
  if (line.opcode == Opcode::kStore) {
    if (line.uniform() && rows_.begin > 0) return;
    if (walk(line).dense_start(places(line), shift(line.slot)) != block)
      walk(line).store(places(line), block, shift(line.slot));
    return;
  }
  const int64_t* shifts = integers(line, 1);
  if (!moves_rows(line, 1)) return walk(line).scatter(places(line), block, shifts, line.loop);
  for (int64_t r = 0; r < rows_.size(); ++r) {
    if (shifts[r] != kNoOffset)
      walk(line).store(places_of_row(r), block + r * columns_.size() * size_of(line.type), shifts[r], line.loop);
  }
}

}  // namespace foothill::cpu
