// Runs a script's lines on one tile after another, in the memory of one thread.
//
// Where neighbouring rows are closer in memory than a row's own elements, as in a sum of a matrix's columns, it goes
// across: a tile is then one column of many rows.
#pragma once

#include <bit>
#include "backend/cpu/kinds/reduction.h"
#include "backend/cpu/kinds/walk.h"
#include "ir/dispatch.h"

namespace foothill::cpu {

// What all threads of a task have in common.
struct Tiling {
  // Going across, a reduction keeps a block for each halving of its lanes, one more, and one for a group of runs.
  static constexpr int64_t kPartials = std::bit_width(uint64_t{kReductionLanes}) + 1;

  const Task& task;
  const InstructionSet& set;
  const Script& script;
  int64_t length;  // of a row
  bool across = false;
  unsigned fetched = 0;  // a bit for each operand whose next tile is fetched ahead
  // Places in a thread's memory.
  std::array<int64_t, 3> blocks{};  // by level
  std::array<int64_t, 3> block_bytes{};
  int64_t spare_block = 0;
  int64_t values = 0;
  int64_t walks = 0;
  int64_t carries = 0;
  int64_t partials = 0;
};

class TileRunner {
 public:
  TileRunner(const Tiling& tiling, ThreadState& state);

  void run(const Script::Order& order, Range rows, Range columns);
  void run_whole_rows(Range rows);
  // For each column of these rows.
  void run_across(const Script::Stage& stage, Range rows);

 private:
  static constexpr size_t kMostFetched = 4;

  void run_lane(const Script::Stage& stage, Range columns, int64_t partial);
  void run_lanes(const Script::Stage& stage, Range columns, int64_t lane_step, int64_t partial);
  void look_ahead(const Script::Order& order);

  // Returns where the value is.
  std::byte* compute(ValueId id);
  std::byte* spread(const Line& line, std::byte* block) const;
  void apply(const Line& line, std::byte* block, int64_t count) const;
  void add_indices(ValueId id, int64_t* block);
  std::byte* gather(const Line& line, std::byte* block) const;
  void reduce(const Line& line, std::byte* block) const;
  void scan(const Line& line, std::byte* block) const;
  void take_effect(const Line& line) const;

  Range places(const Line& line) const { return places_[index_of(line.level)]; }
  Range places_of_row(int64_t r) const;
  const Walk& walk(size_t slot, Level level) const {
    return walks_[2 * slot + (level == Level::kElement && !tiling_.across ? 0 : 1)];
  }
  const Walk& walk(const Line& line) const { return walk(line.slot, line.level); }
  // From an operand's walk to the tile's column.
  int64_t shift(size_t slot) const {
    return tiling_.across ? task_.offset_of(slot, 0, task_.row_rank, columns_.begin) : 0;
  }
  std::byte* block_of(const Line& line) const;
  std::byte* partial_of(const Line& line, int64_t partial) const;
  std::byte* input(const Line& line, size_t k) const { return values_[line.inputs[k]]; }
  const int64_t* integers(const Line& line, size_t k) const { return reinterpret_cast<const int64_t*>(input(line, k)); }
  bool is_avoided(const Line& line) const;
  bool has_rows_for_registers() const;
  // Whether input k is an offset that stands for several places.
  bool moves_rows(const Line& line, size_t k) const {
    return lines_[line.inputs[k]].level != line.level && columns_.size() > 1;
  }

  const Tiling& tiling_;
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
  std::array<Lookahead, kMostFetched> ahead_;
  // Going across: the block that reductions add to, and whether this column is its first.
  int64_t partial_ = 0;
  bool starts_lane_ = false;
};

}  // namespace foothill::cpu
