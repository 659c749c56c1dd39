#include "backend/cpu/kinds/code_split.h"

#include "ir/scatter_order.h"

namespace foothill::cpu {
namespace {

// Of a block. A few fit the nearest cache.
constexpr int64_t kTileBytes = 8192;
constexpr int64_t kScatteredColumns = 512;
// A longer row is cut into parts, and what several stages need of it is computed again in each.
constexpr int64_t kLongestKeptRow = 8192;
constexpr int64_t kFewestRowsAcross = 32;
// Smaller operands are in a near cache, and a shorter script leaves the processor's own prefetcher no pause.
constexpr int64_t kLeastFetchedElements = 1 << 17;
constexpr int64_t kLeastCostToFetch = 4;
static_assert(kTileBytes / sizeof(Value) % kReductionLanes == 0 && kReductionRun % kTileBytes == 0);
static_assert(kLongestKeptRow <= kReductionRun);

bool goes_across(const Task& task, const Script& script) {
  if (!script.needs_whole_rows || !script.can_go_across || script.needs_order || task.rank == task.row_rank ||
      task.extent(task.row_rank) < kFewestRowsAcross)
    return false;
  int votes = 0;
  for (size_t slot = 0; slot < task.operand_count(); ++slot) {
    if (task.operand(slot).level != Level::kElement || !task.operand(slot).has_memory()) continue;
    votes += int{task.stride(slot, task.row_rank) == 1} - int{task.stride(slot, 0) == 1};
  }
  return votes > 0;
}

unsigned fetched_operands(const Tiling& tiling) {
  const Task& task = tiling.task;
  if (task.count < kLeastFetchedElements || (!tiling.across && tiling.script.cost < kLeastCostToFetch)) return 0;
  unsigned slots = 0;
  for (size_t slot = 0; slot < task.operand_count(); ++slot) {
    const Operand& operand = task.operand(slot);
    const bool has_dense_tiles = tiling.across ? task.rank == 2 && task.stride(slot, 1) == 1 : task.is_dense(slot);
    if (operand.level == Level::kElement && operand.has_memory() && !operand.sparse && has_dense_tiles)
      slots |= 1U << slot;
  }
  return slots;
}

}  // namespace

CodeSplit::CodeSplit(const Task& task, Routines routines, const Script& script, int64_t threads)
    : Split(task, routines),
      tiling_{task, routines.set, script, task.extent_of(0, task.row_rank), goes_across(task, script)},
      rows_(task.extent_of(task.row_rank, task.rank)) {
  const int64_t length = tiling_.length;
  // A script with hardly any blocks has room for larger ones.
  const int64_t tile_bytes = script.cost <= 2 && !tiling_.across ? 4 * kTileBytes : kTileBytes;
  const int64_t tile_elements = tile_bytes / std::max<int64_t>(script.widest, sizeof(float));
  if (tiling_.across) {
    tile_columns_ = 1;
    tile_rows_ = round_up(ceiling(rows_, round_up(ceiling(rows_, tile_elements), threads)), kFewestRowsAcross);
  } else {
    tile_columns_ = length <= (script.needs_whole_rows ? kLongestKeptRow : tile_elements) ? length : tile_elements;
    tile_rows_ = std::clamp<int64_t>(tile_elements / length, 1, rows_);
  }
  piece_rows_ = tile_rows_;
  piece_columns_ = script.needs_whole_rows ? length : tile_columns_;
  if (script.needs_order) cut_in_order();
  pieces_ = ceiling(rows_, piece_rows_) * ceiling(length, piece_columns_);
  nanoseconds_ = static_cast<double>(task.count) * static_cast<double>(script.cost) / 8;
  tiling_.fetched = fetched_operands(tiling_);
  set_memory_aside();
}

void CodeSplit::set_memory_aside() {
  const Script& script = tiling_.script;
  const std::array entries{int64_t{1}, tile_rows_, tile_rows_ * tile_columns_};
  for (size_t level = 0; level < entries.size(); ++level) {
    // An odd number of lines keeps the blocks from sharing their places in the cache.
    tiling_.block_bytes[level] = (ceiling(entries[level] * script.widest, kCacheLine) | 1) * kCacheLine;
    tiling_.blocks[level] = set_aside(script.blocks[level] * tiling_.block_bytes[level]);
  }
  tiling_.spare_block = set_aside(tiling_.block_bytes.back());
  tiling_.values = set_aside(std::ssize(script.lines) * int64_t{sizeof(std::byte*)});
  tiling_.walks = set_aside(2 * std::ssize(task_.program->operands) * int64_t{sizeof(Walk)});
  tiling_.carries = set_aside(script.carries * int64_t{sizeof(Carry)});
  if (tiling_.across) tiling_.partials = set_aside(script.carries * Tiling::kPartials * tiling_.block_bytes.back());
}

void CodeSplit::cut_in_order() {
  piece_rows_ = rows_;
  piece_columns_ = tiling_.length;
  const Program& program = *task_.program;
  if (program.kind != Kind::kScatter) return;
  const size_t target = program.code.back().slot;
  const size_t outermost = task_.rank - 1;
  if (outermost >= task_.row_rank && task_.extent(outermost) > 1 && lands_apart(task_, target, outermost)) {
    piece_rows_ = round_up(tile_rows_, rows_ / task_.extent(outermost));
  } else if (task_.row_rank == 1 && tiling_.length > kScatteredColumns && lands_apart(task_, target, 0)) {
    tile_rows_ = 1;
    piece_columns_ = tile_columns_ = even_part(tiling_.length, kScatteredColumns, kCacheLine);
  }
}

void CodeSplit::run(PieceRange pieces, ThreadState& state) const {
  TileRunner runner(tiling_, state);
  const int64_t per_row = ceiling(tiling_.length, piece_columns_);
  for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
    const Range rows = part_of(rows_, piece / per_row * piece_rows_, piece_rows_);
    const Range columns = part_of(tiling_.length, piece % per_row * piece_columns_, piece_columns_);
    for (int64_t row = rows.begin; row < rows.end; row += tile_rows_) {
      const Range tile_rows = part_of(rows.end, row, tile_rows_);
      if (tiling_.across || (tiling_.script.needs_whole_rows && tile_columns_ < tiling_.length)) {
        run_in_stages(runner, tile_rows);
      } else if (tile_columns_ == tiling_.length) {
        runner.run_whole_rows(tile_rows);
      } else {
        for (int64_t column = columns.begin; column < columns.end; column += tile_columns_)
          runner.run(tiling_.script.for_whole_rows, tile_rows, part_of(columns.end, column, tile_columns_));
      }
    }
  }
}

void CodeSplit::run_in_stages(TileRunner& runner, Range rows) const {
  const int64_t length = tiling_.length;
  for (const Script::Stage& stage : tiling_.script.stages) {
    runner.run(stage.once, rows, {0, length});
    if (stage.for_each_part.empty()) continue;
    if (tiling_.across) {
      runner.run_across(stage, rows);
      continue;
    }
    for (int64_t first = 0; first < length; first += tile_columns_)
      runner.run(stage.for_each_part, rows, part_of(length, first, tile_columns_));
  }
}

}  // namespace foothill::cpu
