// The inner loops for parts of matrices that no two strides lead through, such as the windows of an image.
#pragma once

#include <span>

#include "backend/cpu/float_rows.h"
#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

// Neighbouring places of a line that lie one step apart in memory, and fit a vector.
struct Stretch {
  int64_t offset;
  int32_t place;
  int32_t count;
};

// Lines that each consist of the same stretches. Offsets and the step count elements.
struct Patch {
  std::byte* start = nullptr;
  std::span<const int64_t> lines;
  std::span<const Stretch> stretches;
  int64_t step = 1;
};

// What is added to a patch as it is stored. At most one is not null.
struct Shifts {
  const float* of_lines = nullptr;
  const float* of_places = nullptr;
};

// For patches of one float type. An array with an entry for each place has kMostLanes spare FLOATs.
struct PatchRoutines {
  // A row for each line, and kMostLanes spare FLOATs after the last.
  void (*gather)(FloatRows to, const Patch& from) = nullptr;
  void (*scatter)(const Patch& to, FloatRows from, Shifts shifts) = nullptr;
  // sums[place] = the total of factors[line] * patch[line, place], plus with `adds` what it held.
  void (*sum_lines)(float* sums, const float* factors, const Patch& patch, bool adds) = nullptr;
  // sums[line] = the total of factors[place] * patch[line, place], likewise.
  void (*sum_places)(float* sums, const float* factors, const Patch& patch, bool adds) = nullptr;
};

ByFormat<PatchRoutines> plain_patch_routines();
template <Simd Target>
ByFormat<PatchRoutines> vector_patch_routines();

}  // namespace foothill::cpu
