#include "backend/cpu/grid.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace foothill::cpu {
namespace {

// Elements are moved as bytes, since a complex one is aligned only to its parts.
template <size_t Size>
std::byte* at(Grid grid, int64_t row, int64_t column) {
  return grid.start + (row * grid.pitch + column * grid.step) * static_cast<int64_t>(Size);
}

template <size_t Size>
void copy_each(Grid to, Grid from, int64_t rows, int64_t columns) {
  for (int64_t r = 0; r < rows; ++r) {
#pragma GCC unroll 4
    for (int64_t c = 0; c < columns; ++c) std::memcpy(at<Size>(to, r, c), at<Size>(from, r, c), Size);
  }
}

// With a width that is known when it is compiled, a short row costs a move or two.
template <size_t Size, size_t Columns>
void copy_short_rows(Grid to, Grid from, int64_t rows) {
#pragma GCC unroll 4
  for (int64_t r = 0; r < rows; ++r) std::memcpy(at<Size>(to, r, 0), at<Size>(from, r, 0), Size * Columns);
}

// A row has at least `Run` bytes, and its last run overlaps the one before.
template <size_t Size, int64_t Run>
void copy_in_runs(Grid to, Grid from, int64_t rows, int64_t columns) {
  const int64_t last = columns * int64_t{Size} - Run;
  for (int64_t r = 0; r < rows; ++r) {
    std::byte* target = at<Size>(to, r, 0);
    const std::byte* source = at<Size>(from, r, 0);
    for (int64_t done = 0; done < last; done += Run) std::memcpy(target + done, source + done, Run);
    std::memcpy(target + last, source + last, Run);
  }
}

template <size_t Size>
void copy_dense_rows(Grid to, Grid from, int64_t rows, int64_t columns) {
  if (columns == 2) return copy_short_rows<Size, 2>(to, from, rows);
  if (columns == 3) return copy_short_rows<Size, 3>(to, from, rows);
  if (columns == 4) return copy_short_rows<Size, 4>(to, from, rows);
  if (columns * Size >= 16) return copy_in_runs<Size, 16>(to, from, rows, columns);
  if (columns * Size >= 4) return copy_in_runs<Size, 4>(to, from, rows, columns);
  copy_each<Size>(to, from, rows, columns);
}

// Likewise, with runs of `Count` elements.
template <class T, int64_t Count>
void repeat_in_runs(Grid to, Grid from, int64_t rows, int64_t columns) {
  for (int64_t r = 0; r < rows; ++r) {
    T element;
    std::memcpy(&element, at<sizeof(T)>(from, r, 0), sizeof(T));
    std::array<T, Count> run;
    run.fill(element);
    for (int64_t c = 0; c < columns - Count; c += Count)
      std::memcpy(at<sizeof(T)>(to, r, 0) + c * sizeof(T), &run, sizeof run);
    std::memcpy(at<sizeof(T)>(to, r, columns - Count), &run, sizeof run);
  }
}

template <class T>
void repeat_along_rows(Grid to, Grid from, int64_t rows, int64_t columns) {
  constexpr int64_t kMany = 16 / sizeof(T);
  if (columns >= kMany) return repeat_in_runs<T, kMany>(to, from, rows, columns);
  if (columns >= 2) return repeat_in_runs<T, 2>(to, from, rows, columns);
  copy_each<sizeof(T)>(to, from, rows, columns);
}

// `from` is dense down its columns and `to` along its rows. Squares of 4 by 4 turn in registers.
template <class T>
void transpose(Grid to, Grid from, int64_t rows, int64_t columns) {
  using Four [[gnu::vector_size(4 * sizeof(T))]] = T;
  constexpr size_t kSize = sizeof(T);
  constexpr int64_t kColumnsAhead = 8;
  const int64_t square_rows = rows / 4 * 4;
  const int64_t square_columns = columns / 4 * 4;
  for (int64_t c = 0; c < square_columns; c += 4) {
    // No prefetcher follows a walk that enters a new page with each column.
    for (int64_t ahead = c + kColumnsAhead; ahead < std::min(c + kColumnsAhead + 4, columns); ++ahead) {
      for (int64_t r = 0; r < rows; r += 64 / kSize) __builtin_prefetch(at<kSize>(from, r, ahead));
    }
    for (int64_t r = 0; r < square_rows; r += 4) {
      Four in[4];
      for (int64_t k = 0; k < 4; ++k) std::memcpy(&in[k], at<kSize>(from, r, c + k), sizeof(Four));
      const Four low01 = __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5);
      const Four low23 = __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5);
      const Four high01 = __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7);
      const Four high23 = __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7);
      const Four out[4] = {
          __builtin_shufflevector(low01, low23, 0, 1, 4, 5), __builtin_shufflevector(low01, low23, 2, 3, 6, 7),
          __builtin_shufflevector(high01, high23, 0, 1, 4, 5), __builtin_shufflevector(high01, high23, 2, 3, 6, 7)};
      for (int64_t k = 0; k < 4; ++k) std::memcpy(at<kSize>(to, r + k, c), &out[k], sizeof(Four));
    }
  }
  const auto rest = [](Grid grid, int64_t row, int64_t column) {
    return Grid{at<kSize>(grid, row, column), grid.step, grid.pitch};
  };
  copy_each<kSize>(rest(to, square_rows, 0), rest(from, square_rows, 0), rows - square_rows, square_columns);
  copy_each<kSize>(rest(to, 0, square_columns), rest(from, 0, square_columns), rows, columns - square_columns);
}

template <class T>
void copy_as(Grid to, Grid from, int64_t rows, int64_t columns) {
  if (to.step == 1 && from.step == 1) return copy_dense_rows<sizeof(T)>(to, from, rows, columns);
  if (to.step == 1 && from.step == 0) return repeat_along_rows<T>(to, from, rows, columns);
  if constexpr (sizeof(T) <= sizeof(uint32_t)) {
    if (to.step == 1 && from.pitch == 1 && rows >= 4) return transpose<T>(to, from, rows, columns);
  }
  copy_each<sizeof(T)>(to, from, rows, columns);
}

}  // namespace

void copy_rows(int64_t size, const Grid& to, const Grid& from, int64_t rows, int64_t columns) {
  switch (size) {
    case 1: return copy_as<uint8_t>(to, from, rows, columns);
    case 2: return copy_as<uint16_t>(to, from, rows, columns);
    case 4: return copy_as<uint32_t>(to, from, rows, columns);
    case 8: return copy_as<uint64_t>(to, from, rows, columns);
    default: return copy_as<std::array<uint64_t, 2>>(to, from, rows, columns);
  }
}

}  // namespace foothill::cpu
