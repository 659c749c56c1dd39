#include "backend/cpu/kinds/matrix.h"

#include <algorithm>

#include "ir/dispatch.h"

namespace foothill::cpu {
namespace {

// Elements that cannot be converted where they lie go through the stack, this many at a time.
constexpr int64_t kStaged = 256;

void widen_nibble_row(Routines routines, float* to, const Matrix& from, int64_t count) {
  int64_t done = 0;
  if (from.column_stride == 1) {
    if (from.offset % 2 != 0) to[done++] = nibble_at(from.base, from.offset);
    const int64_t bytes = (count - done) / 2;
    routines.matrix.widen_nibbles(to + done, from.moved(done).start(), bytes);
    done += 2 * bytes;
  }
  for (; done < count; ++done) to[done] = nibble_at(from.base, from.offset + done * from.column_stride);
}

void widen_rows(Routines routines, FloatRows to, const Matrix& from, int64_t rows, int64_t columns) {
  if (from.type == DType::kInt4) {
    for (int64_t r = 0; r < rows; ++r) widen_nibble_row(routines, to.row(r), from.from(r, 0), columns);
    return;
  }
  if (from.type == DType::kFloat) {
    return routines.set.copy_rows(sizeof(float), {reinterpret_cast<std::byte*>(to.start), 1, to.pitch},
                                  {from.start(), from.column_stride, from.row_stride}, rows, columns);
  }
  const Loop convert = routines.set.convert[index_of(from.type)][index_of(DType::kFloat)];
  if (from.column_stride == 1) {
    const std::byte* start = from.start();
    const int64_t pitch = from.bytes_of(from.row_stride);
    for (int64_t r = 0; r < rows; ++r) convert(to.row(r), start + r * pitch, nullptr, nullptr, columns);
    return;
  }
  alignas(kCacheLine) std::array<std::byte, kStaged * sizeof(uint16_t)> staged;
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; c += kStaged) {
      const int64_t count = std::min(kStaged, columns - c);
      routines.set.copy_rows(size_of(from.type), {staged.data()}, {from.from(r, c).start(), from.column_stride}, 1,
                             count);
      convert(to.row(r) + c, staged.data(), nullptr, nullptr, count);
    }
  }
}

// Its columns are dense, so they are converted as they lie, and then turned.
void widen_columns(Routines routines, FloatRows to, const Matrix& from, int64_t rows, int64_t columns) {
  if (from.type == DType::kFloat)
    return routines.matrix.transpose(to, {reinterpret_cast<float*>(from.start()), from.column_stride}, rows, columns);
  alignas(kCacheLine) std::array<float, kMostLanes * kStaged> memory;
  for (int64_t c = 0; c < columns; c += kMostLanes) {
    const int64_t width = std::min(kMostLanes, columns - c);
    for (int64_t r = 0; r < rows; r += kStaged) {
      const int64_t height = std::min(kStaged, rows - r);
      const FloatRows staged{memory.data(), round_up(height, kMostLanes)};
      widen_rows(routines, staged, from.from(r, c).transposed(), width, height);
      routines.matrix.transpose(to.from(r, c), staged, height, width);
    }
  }
}

}  // namespace

void widen(Routines routines, FloatRows to, const Matrix& from, int64_t rows, int64_t columns) {
  if (from.column_stride == 1 && from.row_stride == columns && to.pitch == columns)
    return widen_rows(routines, to, from, 1, rows * columns);
  if (from.column_stride != 1 && from.row_stride == 1 && rows > 1)
    return widen_columns(routines, to, from, rows, columns);
  widen_rows(routines, to, from, rows, columns);
}

void widen_to_panels(Routines routines, FloatRows to, const Matrix& from, int64_t rows, int64_t columns) {
  widen(routines, to, from, rows, columns);
  fill_panels(routines, to, rows, columns);
}

void fill_panels(Routines routines, FloatRows to, int64_t rows, int64_t columns) {
  const int64_t padded = round_up(columns, routines.matrix.panel_width);
  for (int64_t r = 0; r < rows && padded > columns; ++r) std::fill(to.row(r) + columns, to.row(r) + padded, 0.0F);
}

void narrow(Routines routines, const Matrix& to, FloatRows from, int64_t rows, int64_t columns) {
  if (to.type == DType::kFloat) {
    return routines.set.copy_rows(sizeof(float), {to.start(), to.column_stride, to.row_stride},
                                  {reinterpret_cast<std::byte*>(from.start), 1, from.pitch}, rows, columns);
  }
  const Loop convert = routines.set.convert[index_of(DType::kFloat)][index_of(to.type)];
  alignas(kCacheLine) std::array<std::byte, kStaged * sizeof(uint16_t)> staged;
  for (int64_t r = 0; r < rows; ++r) {
    if (to.column_stride == 1) {
      convert(to.from(r, 0).start(), from.row(r), nullptr, nullptr, columns);
      continue;
    }
    for (int64_t c = 0; c < columns; c += kStaged) {
      const int64_t count = std::min(kStaged, columns - c);
      convert(staged.data(), from.row(r) + c, nullptr, nullptr, count);
      routines.set.copy_rows(size_of(to.type), {to.from(r, c).start(), to.column_stride}, {staged.data()}, 1, count);
    }
  }
}

void copy_bytes(Routines routines, int8_t* to, int64_t pitch, const Matrix& from, int64_t rows, int64_t columns) {
  if (from.type == DType::kInt8) {
    return routines.set.copy_rows(1, {reinterpret_cast<std::byte*>(to), 1, pitch},
                                  {from.start(), from.column_stride, from.row_stride}, rows, columns);
  }
  for (int64_t r = 0; r < rows; ++r, to += pitch) {
    const Matrix row = from.from(r, 0);
    const int64_t pairs = row.column_stride == 1 && row.offset % 2 == 0 ? columns / 2 : 0;
    const auto* both = reinterpret_cast<const int8_t*>(row.start());
    for (int64_t n = 0; n < pairs; ++n) {
      to[2 * n] = static_cast<int8_t>(((both[n] & 15) ^ 8) - 8);
      to[2 * n + 1] = static_cast<int8_t>(both[n] >> 4);
    }
    for (int64_t c = 2 * pairs; c < columns; ++c)
      to[c] = static_cast<int8_t>(nibble_at(row.base, row.offset + c * row.column_stride));
  }
}

}  // namespace foothill::cpu
