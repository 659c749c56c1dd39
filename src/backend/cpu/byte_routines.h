// The inner loops of a Contract of integers, for one SIMD target.
//
// VNNI multiplies unsigned bytes by signed ones, four pairs into each 32-bit sum. So every loop here takes `right` with
// 128 added, and the caller takes 128 times the total of the row of `left` off each sum. Sums wrap around, which keeps
// that exact.
#pragma once

#include <cstdint>

#include "core/settings.h"

namespace foothill::cpu {

inline constexpr uint32_t kByteShift = 128;
// Every depth here is a multiple of this, and every panel's width divides it.
inline constexpr int64_t kByteUnit = 64;
// The width of a strip of FRACTAL_NZ.
inline constexpr int64_t kStripColumns = 32;

// A matrix of INT8 whose rows are dense within each strip of columns.
struct ByteRows {
  const int8_t* start = nullptr;
  int64_t pitch = 0;
  int64_t strip_stride = kStripColumns;

  const int8_t* row(int64_t r) const { return start + r * pitch; }
  const int8_t* at(int64_t r, int64_t column) const {
    return row(r) + column / kStripColumns * strip_stride + column % kStripColumns;
  }
  ByteRows from(int64_t r, int64_t column) const { return {at(r, column), pitch, strip_stride}; }
};

struct SumRows {
  uint32_t* start = nullptr;
  int64_t pitch = 0;

  uint32_t* row(int64_t r) const { return start + r * pitch; }
  SumRows from(int64_t r, int64_t column) const { return {row(r) + column, pitch}; }
};

// sums[rows, columns] += left[rows, depth] * right, which is read where it lies.
struct ByteProducts {
  SumRows sums;
  ByteRows left;
  ByteRows right;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
};

// A panel is [depth / 4, panel_width] words, each with four depths of one column.
struct ByteRoutines {
  int64_t panel_width = 0;
  // From [depth, panel_width], and from [panel_width, depth].
  void (*pack_rows)(uint32_t* panel, ByteRows right, int64_t depth) = nullptr;
  void (*pack_columns)(uint32_t* panel, ByteRows right, int64_t depth) = nullptr;
  // sums[rows, panel_width] += left[rows, depth] * panel
  void (*multiply)(SumRows sums, ByteRows left, const uint32_t* panel, int64_t rows, int64_t depth) = nullptr;
  uint32_t (*total)(const int8_t* row, int64_t depth) = nullptr;
  // For a few rows. The scalar target has neither. `right` is [depth, columns] in whole panels, or [columns, depth].
  void (*multiply_by_rows)(const ByteProducts& job) = nullptr;
  void (*multiply_by_columns)(const ByteProducts& job) = nullptr;
};

ByteRoutines byte_routines(Simd simd);

template <Simd Target>
ByteRoutines vector_byte_routines();

}  // namespace foothill::cpu
