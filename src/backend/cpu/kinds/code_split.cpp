#include "backend/cpu/kinds/code_split.h"

#include <cstring>

#include "backend/cpu/kinds/reduction.h"
#include "backend/cpu/kinds/scatter_order.h"
#include "backend/cpu/kinds/walk.h"
#include "ir/dispatch.h"

namespace foothill::cpu {
namespace {

constexpr int64_t kTileElements = 2048;
constexpr int64_t kScatteredColumns = 512;
// A longer row is cut into parts, and what several stages need of it is computed again in each.
constexpr int64_t kLongestKeptRow = 8192;
constexpr int64_t kLongestShortRow = 32;
static_assert(kTileElements % kReductionLanes == 0 && kReductionRun % kTileElements == 0);
static_assert(kLongestKeptRow <= kReductionRun && kLongestShortRow <= kReductionLanes);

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

// Runs the script's lines on one tile after another.
class CodeSplit::TileRunner {
 public:
  TileRunner(const CodeSplit& split, ThreadState& state)
      : split_(split),
        task_(split.task_),
        set_(split.routines_.set),
        lines_(split.script_.lines),
        state_(state),
        values_(reinterpret_cast<std::byte**>(state.memory + split.values_)),
        walks_(reinterpret_cast<Walk*>(state.memory + split.walks_)),
        carries_(reinterpret_cast<Carry*>(state.memory + split.carries_)) {
    if (state.prepared != ThreadState::kNothing) return;
    state.prepared = 0;
    for (size_t slot = 0; slot < task_.operand_count(); ++slot) {
      walks_[2 * slot] = Walk(task_, set_, slot, 0);
      walks_[2 * slot + 1] = Walk(task_, set_, slot, task_.row_rank);
    }
    run(split.script_.for_task, {0, 1}, {0, 1});
  }

  void run(const Script::Order& order, Range rows, Range columns) {
    rows_ = rows;
    columns_ = columns;
    places_ = {Range{0, 1}, rows,
               Range{rows.begin * split_.length_ + columns.begin, (rows.end - 1) * split_.length_ + columns.end}};
    for (const ValueId i : order) {
      if (lines_[i].has_effect()) {
        take_effect(lines_[i]);
      } else {
        values_[i] = compute(i);
      }
    }
  }

 private:
  Range places(const Line& line) const { return places_[index_of(line.level)]; }
  const Walk& walk(const Line& line) const { return walks_[2 * line.slot + (line.level == Level::kElement ? 0 : 1)]; }
  std::byte* input(const Line& line, size_t k) const { return values_[line.inputs[k]]; }
  const int64_t* integers(const Line& line, size_t k) const { return reinterpret_cast<const int64_t*>(input(line, k)); }

  // The places of the tile's r-th row.
  Range places_of_row(int64_t r) const {
    const int64_t begin = places_[index_of(Level::kElement)].begin + r * columns_.size();
    return {begin, begin + columns_.size()};
  }
  // Whether input k is an offset that stands for several places.
  bool moves_rows(const Line& line, size_t k) const {
    return lines_[line.inputs[k]].level != line.level && columns_.size() > 1;
  }

  std::byte* block_of(const Line& line) const {
    if (line.output) {
      if (std::byte* memory = walks_[2 * *line.output].dense_start(places(line))) return memory;
    }
    const size_t level = index_of(line.level);
    return state_.memory + split_.blocks_[level] + line.block * split_.block_bytes_[level];
  }

  // Returns where the value is.
  std::byte* compute(ValueId id) {
    const Line& line = lines_[id];
    std::byte* block = block_of(line);
    if (line.spreads) return spread(line, block);
    const int64_t count = places(line).size();
    switch (line.opcode) {
      case Opcode::kLoad:
        if (std::byte* memory = line.may_borrow ? walk(line).dense_start(places(line)) : nullptr) return memory;
        walk(line).load(places(line), block);
        break;
      case Opcode::kArgument: std::memcpy(block, &task_.arguments[line.slot], sizeof(Value)); break;
      case Opcode::kConstant: std::memcpy(block, &task_.program->constants[line.slot], sizeof(Value)); break;
      case Opcode::kConvert: line.loop(block, input(line, 0), nullptr, nullptr, count); break;
      case Opcode::kApply: apply(line, block, count); break;
      case Opcode::kPosition: walk(line).positions(places(line), reinterpret_cast<int64_t*>(block)); break;
      case Opcode::kOffset: add_indices(id, reinterpret_cast<int64_t*>(block)); break;
      case Opcode::kGather: return gather(line, block);
      case Opcode::kReduce: reduce(line, block); break;
      default: scan(line, block); break;
    }
    return block;
  }

  std::byte* spread(const Line& line, std::byte* block) const {
    const int64_t size = size_of(line.type);
    const int64_t step = lines_[line.inputs[0]].uniform() ? 0 : 1;
    if (step == 0 || columns_.size() == 1) {
      set_.copy_rows(size, {block}, {input(line, 0), step}, 1, places(line).size());
    } else {
      set_.copy_rows(size, {block, 1, columns_.size()}, {input(line, 0), 0, 1}, rows_.size(), columns_.size());
    }
    return block;
  }

  void apply(const Line& line, std::byte* block, int64_t count) const {
    const unsigned last = arity(line.primitive) - 1;
    if (is_transcendental(line.primitive))
      return apply_in_grains(line, block, input(line, 0), input(line, last), count);
    line.loop(block, input(line, 0), input(line, std::min(1U, last)), input(line, last), count);
  }

  void add_indices(ValueId id, int64_t* block) {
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
    const int64_t per_row = line.level == Level::kElement ? split_.length_ : 1;
    keep_least(state_.fault, {&task_, place / per_row, id, place % per_row, indices[bad], extent});
  }

  std::byte* gather(const Line& line, std::byte* block) const {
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

  void reduce(const Line& line, std::byte* block) const {
    const int64_t length = split_.length_;
    if (length <= kLongestShortRow)
      return reduce_short_rows(line, set_, block, input(line, 0), rows_.size(), length,
                               state_.memory + split_.spare_block_);
    const auto in_registers = line.type == DType::kFloat ? set_.reduce_floats[index_of(line.primitive)] : nullptr;
    if (in_registers != nullptr && columns_.size() == length) {
      const auto* terms = reinterpret_cast<const float*>(input(line, 0));
      for (int64_t r = 0; r < rows_.size(); ++r)
        reinterpret_cast<float*>(block)[r] = in_registers(terms + r * length, length);
      return;
    }
    const int64_t size = size_of(line.type);
    for (int64_t r = 0; r < rows_.size(); ++r)
      reduce_part(line, block + r * size, input(line, 0) + r * length * size, columns_, length, carries_[line.carry]);
  }

  void scan(const Line& line, std::byte* block) const {
    const int64_t row_bytes = columns_.size() * size_of(line.type);
    Value& before = carries_[line.carry].total;
    for (int64_t at = 0; at < rows_.size() * row_bytes; at += row_bytes)
      line.scan(block + at, input(line, 0) + at, columns_.begin > 0 ? &before : nullptr, columns_.size());
    before = Value::at(block + row_bytes - size_of(line.type), line.type);
  }

  void take_effect(const Line& line) const {
    std::byte* block = input(line, 0);
    if (line.opcode == Opcode::kStore) {
      if (line.uniform() && rows_.begin > 0) return;
      if (walk(line).dense_start(places(line)) != block) walk(line).store(places(line), block);
      return;
    }
    const int64_t* shifts = integers(line, 1);
    if (!moves_rows(line, 1)) return walk(line).scatter(places(line), block, shifts, line.loop);
    for (int64_t r = 0; r < rows_.size(); ++r) {
      if (shifts[r] != kNoOffset)
        walk(line).store(places_of_row(r), block + r * columns_.size() * size_of(line.type), shifts[r], line.loop);
    }
  }

  const CodeSplit& split_;
  const Task& task_;
  const InstructionSet& set_;
  std::span<const Line> lines_;
  ThreadState& state_;
  std::byte** values_;  // where each line's block is
  Walk* walks_;         // for each operand, through the elements and through the rows
  Carry* carries_;
  Range rows_;
  Range columns_;
  std::array<Range, 3> places_;  // by level
};

CodeSplit::CodeSplit(const Task& task, Routines routines, const Script& script)
    : Split(task, routines),
      script_(script),
      length_(task.extent_of(0, task.row_rank)),
      rows_(task.extent_of(task.row_rank, task.rank)) {
  const bool keeps_rows = length_ <= (script.needs_whole_rows ? kLongestKeptRow : kTileElements);
  tile_columns_ = keeps_rows ? length_ : kTileElements;
  tile_rows_ = std::clamp<int64_t>(kTileElements / length_, 1, rows_);
  piece_rows_ = tile_rows_;
  piece_columns_ = script.needs_whole_rows ? length_ : tile_columns_;
  if (script.needs_order) cut_in_order();
  pieces_ = ceiling(rows_, piece_rows_) * ceiling(length_, piece_columns_);
  nanoseconds_ = static_cast<double>(task.count) * static_cast<double>(script.cost) / 8;

  const std::array entries{int64_t{1}, tile_rows_, tile_rows_ * tile_columns_};
  for (size_t level = 0; level < entries.size(); ++level) {
    // An odd number of lines keeps the blocks from sharing their places in the cache.
    block_bytes_[level] = (ceiling(entries[level] * script.widest, kCacheLine) | 1) * kCacheLine;
    blocks_[level] = set_aside(script.blocks[level] * block_bytes_[level]);
  }
  spare_block_ = set_aside(block_bytes_.back());
  values_ = set_aside(std::ssize(script.lines) * int64_t{sizeof(std::byte*)});
  walks_ = set_aside(2 * std::ssize(task.program->operands) * int64_t{sizeof(Walk)});
  carries_ = set_aside(script.carries * int64_t{sizeof(Carry)});
}

void CodeSplit::cut_in_order() {
  piece_rows_ = rows_;
  piece_columns_ = length_;
  const Program& program = *task_.program;
  if (program.kind != Kind::kScatter) return;
  const size_t target = program.code.back().slot;
  const size_t outermost = task_.rank - 1;
  if (outermost >= task_.row_rank && task_.extent(outermost) > 1 && lands_apart(task_, target, outermost)) {
    piece_rows_ = round_up(tile_rows_, rows_ / task_.extent(outermost));
  } else if (task_.row_rank == 1 && length_ > kScatteredColumns && lands_apart(task_, target, 0)) {
    tile_rows_ = 1;
    piece_columns_ = tile_columns_ = even_part(length_, kScatteredColumns, kCacheLine);
  }
}

void CodeSplit::run(PieceRange pieces, ThreadState& state) const {
  TileRunner runner(*this, state);
  const int64_t across = ceiling(length_, piece_columns_);
  for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
    const Range rows = part_of(rows_, piece / across * piece_rows_, piece_rows_);
    const Range columns = part_of(length_, piece % across * piece_columns_, piece_columns_);
    for (int64_t row = rows.begin; row < rows.end; row += tile_rows_) {
      const Range tile_rows = part_of(rows.end, row, tile_rows_);
      if (script_.needs_whole_rows && tile_columns_ < length_) {
        run_in_stages(runner, tile_rows);
        continue;
      }
      for (int64_t column = columns.begin; column < columns.end; column += tile_columns_)
        runner.run(script_.for_whole_rows, tile_rows, part_of(columns.end, column, tile_columns_));
    }
  }
}

void CodeSplit::run_in_stages(TileRunner& runner, Range row) const {
  for (const Script::Stage& stage : script_.stages) {
    runner.run(stage.once, row, {0, length_});
    for (int64_t first = 0; first < length_ && !stage.for_each_part.empty(); first += tile_columns_)
      runner.run(stage.for_each_part, row, part_of(length_, first, tile_columns_));
  }
}

}  // namespace foothill::cpu
