// The inner loops of Contract and Attention, for one SIMD target. They may fuse a multiply with an add.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "backend/cpu/byte_routines.h"
#include "backend/cpu/lookahead.h"
#include "backend/cpu/patch_routines.h"
#include "core/dtype.h"
#include "core/settings.h"

namespace foothill::cpu {

// The rows that `multiply` keeps in registers at once, and that one routine of `dots` takes at most.
inline constexpr int64_t kPanelRows = 6;
inline constexpr int64_t kDotRows = 4;
// With more rows than this, it pays to pack the other side into panels.
inline constexpr int64_t kMostRowsForDots = 2 * kDotRows;
// A row that `arrange` rewrites has room for a multiple of this many FLOATs.
inline constexpr int64_t kArrangedUnit = 8 * kMostLanes;

// sums[row, column] is the dot product of a row of `left` with a column of `right`, which is read where it lies.
struct DotProducts {
  FloatRows sums;
  FloatRows left;
  const std::byte* right = nullptr;  // each column is dense
  int64_t column_bytes = 0;          // from one column to the next
  FloatRows scales{};  // integers alone: a row for each column, and kMostLanes spare FLOATs after the last
  int64_t columns = 0;
  int64_t depth = 0;  // integers have a multiple of 32, and a scale for every 32
  bool adds = false;  // to what `sums` holds
  Lookahead ahead{};  // integers alone: it takes a step for every two columns
};

struct DotRoutines {
  std::array<void (*)(const DotProducts&), kDotRows> by_rows{};  // for 1 row, 2 rows, ...
  void (*arrange)(float* row, int64_t depth) = nullptr;  // if not null, each row of `left` goes through it first
};

inline void multiply_by_dots(const DotRoutines& routines, DotProducts job, int64_t rows) {
  for (; rows > kDotRows; rows -= kDotRows) {
    routines.by_rows[kDotRows - 1](job);
    job.sums = job.sums.from(kDotRows, 0);
    job.left = job.left.from(kDotRows, 0);
  }
  routines.by_rows[rows - 1](job);
}

// The bias of a key that a query does not see.
inline constexpr float kUnseen = -std::numeric_limits<float>::infinity();

// Of the scores that one query has met so far.
struct RunningSoftmax {
  float largest = kUnseen;
  float total = 0;  // of e^(score - largest)
};

struct MatrixRoutines {
  int64_t lanes = kMostLanes;
  int64_t panel_width = 0;
  // sums[rows, panel_width] = left[rows, depth] * panel[depth, panel_width]. Each sum takes its terms in order, so its
  // bits do not depend on how the rows, the columns or the depth were cut.
  void (*multiply)(FloatRows sums, FloatRows left, FloatRows panel, int64_t rows, int64_t depth, bool adds) = nullptr;
  // to[row, column] = from[column, row]
  void (*transpose)(FloatRows to, FloatRows from, int64_t rows, int64_t columns) = nullptr;
  // Two FLOATs for each byte, from its lower half first.
  void (*widen_nibbles)(float* to, const std::byte* from, int64_t bytes) = nullptr;
  // Each row of a panel becomes (row + zero_points) * scales.
  void (*scale_panel)(FloatRows panel, int64_t rows, const float* zero_points, const float* scales) = nullptr;
  // Turns each product into the weight e^(product * scale + bias - largest), or 0 if the bias is kUnseen. Returns the
  // factor by which earlier weights shrink. Both arrays have kMostLanes spare FLOATs.
  float (*weigh)(float* products, const float* bias, int64_t count, float scale, RunningSoftmax& softmax) = nullptr;
  // By the type of `right`. The scalar target has none.
  std::array<DotRoutines, kTypeCount + 1> dots{};
  ByteRoutines bytes{};
  ByFormat<PatchRoutines> patches{};

  const PatchRoutines& patches_of(DType type) const { return patches[static_cast<size_t>(format_of(type))]; }
  const DotRoutines& dots_of(DType type) const { return dots[static_cast<size_t>(type)]; }
};

MatrixRoutines matrix_routines(Simd simd);

// Each replaces some of the scalar routines.
template <Simd Target>
void add_panel_routines(MatrixRoutines& routines);
template <Simd Target>
void add_dot_routines(MatrixRoutines& routines);
template <Simd Target>
void add_softmax_routine(MatrixRoutines& routines);

// Nibble 0 is the lower half of the first byte.
inline float nibble_at(const std::byte* bytes, int64_t n) {
  return static_cast<float>(((std::to_integer<int>(bytes[n / 2]) >> (n % 2 * 4) & 15) ^ 8) - 8);
}

}  // namespace foothill::cpu
