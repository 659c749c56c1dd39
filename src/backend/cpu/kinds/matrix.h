// Moving blocks between an operand of any type and strides, and FLOATs with dense rows.
#pragma once

#include "backend/cpu/kinds/split.h"

namespace foothill::cpu {

// Two dimensions of an operand. The offset and the strides count elements, so for INT4 they count nibbles.
struct Matrix {
  std::byte* base = nullptr;
  DType type{};
  int64_t offset = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  static Matrix of(const Task& task, size_t slot, size_t row_dim, size_t column_dim) {
    return {task.addresses[slot], task.operand(slot).type, task.operand(slot).high_nibble ? 1 : 0,
            task.stride(slot, row_dim), task.stride(slot, column_dim)};
  }

  Matrix moved(int64_t elements) const { return {base, type, offset + elements, row_stride, column_stride}; }
  Matrix from(int64_t row, int64_t column) const { return moved(row * row_stride + column * column_stride); }
  Matrix transposed() const { return {base, type, offset, column_stride, row_stride}; }
  int64_t bytes_of(int64_t elements) const { return type == DType::kInt4 ? elements / 2 : elements * size_of(type); }
  std::byte* start() const { return base + bytes_of(offset); }
};

void widen(Routines routines, FloatRows to, const Matrix& from, int64_t rows, int64_t columns);
// Zeros after the columns, up to a multiple of the panel's width.
void fill_panels(Routines routines, FloatRows to, int64_t rows, int64_t columns);
// As widen(), and then zeros up to a multiple of the panel's width.
void widen_to_panels(Routines routines, FloatRows to, const Matrix& from, int64_t rows, int64_t columns);
void narrow(Routines routines, const Matrix& to, FloatRows from, int64_t rows, int64_t columns);
// From INT8 or INT4.
void copy_bytes(Routines routines, int8_t* to, int64_t pitch, const Matrix& from, int64_t rows, int64_t columns);

}  // namespace foothill::cpu
