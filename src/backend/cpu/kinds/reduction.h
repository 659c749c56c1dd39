// Reducing the rows of a tile, with the bits that the order in ir/program.h gives.
//
// That order starts each lane from the identity, which changes nothing but a sum of -0 alone, to +0. So here the lanes
// start from their first terms, lanes without a term are left out, and the identity joins in once, at the end.
#pragma once

#include "backend/cpu/kinds/script.h"
#include "backend/cpu/kinds/split.h"

namespace foothill::cpu {

// The state of a reduction or a scan between the parts of a row.
struct alignas(kCacheLine) Carry {
  std::array<std::byte, kReductionLanes * sizeof(Value)> lanes;
  Value total;
  Value group;  // of the runs so far, after the first kReductionGroup
};

// `columns` of a row of `length`. They start at a multiple of kReductionLanes, and lie within one kReductionRun.
// The row's last part writes the result.
void reduce_part(const Line& line, std::byte* result, const std::byte* terms, Range columns, int64_t length,
                 Carry& carry);

// Many rows of at most kReductionLanes terms, side by side. `spare` has room for all the terms.
void reduce_short_rows(const Line& line, const InstructionSet& set, std::byte* results, std::byte* terms, int64_t rows,
                       int64_t length, std::byte* spare);

}  // namespace foothill::cpu
