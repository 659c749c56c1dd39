// A script: code that is not plain, compiled to run a tile at a time. A tile is some whole rows, or a part of one long
// row. Each line of the script makes one dense block, with an entry for each element of the tile, or for each of its
// rows, or just one, as its level says. Where a line needs a value of a lower level, a line before it spreads that.
//
// y = x / sum(x) becomes:
//
//   0  load x      element   borrowed from the operand, if that is dense
//   1  reduce 0    row
//   2  spread 1    element   left out if the rows are long enough for a loop each
//   3  divide 0 2  element   written straight to y, if that is dense
//   4  store 3     element
//
// A row that fits a tile goes through all of those once. A longer one goes through stages, part by part: first lines 0
// and 1, and when the sum is known, lines 0, 2, 3 and 4.
#pragma once

#include <optional>
#include <vector>

#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

// out[i] = out[i - 1] combined with in[i]. `before` is the result before the first, or null at the start of a row.
using ScanLoop = void (*)(void* out, const void* in, const void* before, size_t count);

struct Line : Instruction {
  bool spreads = false;              // it repeats inputs[0], and its opcode means nothing
  bool avoidable = false;            // a spread: each line that uses it can repeat an input for itself
  bool may_borrow = false;           // a load or a gather: its block may be the operand's own memory
  bool absorbed = false;             // the next line is its one user, and its `reduce_row` does this line's work too
  std::optional<uint16_t> output{};  // the operand whose memory may be its block, since it is only stored there
  std::optional<ValueId> origin{};   // a position: the uniform that it counts from
  uint16_t block = 0;                // among the blocks of its level
  uint16_t carry = 0;                // a reduction or a scan: where it keeps its state between the parts of a row
  Loop loop = nullptr;
  const RepeatingLoops* repeating = nullptr;
  ScanLoop scan = nullptr;
  RowReduction reduce_row = nullptr;
  Value identity{};

  bool is(Opcode wanted) const { return !spreads && opcode == wanted; }
};

struct Script {
  using Order = std::vector<ValueId>;
  struct Stage {
    Order once;
    Order for_each_part;
    ColumnSums sum_columns = nullptr;  // if `for_each_part` only loads an operand and sums it in FLOAT
  };

  std::vector<Line> lines;
  Order for_task;
  Order for_whole_rows;
  Order for_later_rows;              // the same, less the lines whose blocks still hold what they did for earlier rows
  std::vector<Stage> stages;         // the same, for a long row
  std::array<uint16_t, 3> blocks{};  // by level
  uint16_t carries = 0;
  int64_t widest = 0;             // of its types, in bytes
  int64_t cost = 0;               // of one element, in units of the cheapest line
  bool needs_whole_rows = false;  // otherwise the parts of a row are independent
  bool can_go_across = true;      // it has no scans and no indices, so a row's elements may come in any order
  bool needs_order = false;       // its effects may meet, and must then come in the order of the elements
};

// `same_in_all_rows` has a bit for each operand that is so, like the weight of a norm.
Script write_script(const Program& program, unsigned same_in_all_rows, const InstructionSet& set);

}  // namespace foothill::cpu
