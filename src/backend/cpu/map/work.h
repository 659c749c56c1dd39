// How a task is cut into pieces for the threads, and which way each piece takes to the kernel.
#pragma once

#include "backend/cpu/map/kernel.h"

namespace foothill::cpu {

// In elements. A piece of the blocked route is a rectangle instead.
inline constexpr int64_t kPiece = 2048;
inline constexpr int64_t kRectangleRows = 64;
inline constexpr int64_t kRectangleColumns = 512;
inline constexpr int64_t kLongRow = 512;

constexpr int64_t ceiling(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

enum class Route : uint8_t {
  kRows,     // long rows, or one: dense operands are used where they lie
  kPacked,   // several short rows to a tile. Reductions go this way, since it keeps to the order of the elements
  kBlocked,  // rectangles, for an input that is dense along another dimension than the output
};

// A task, and how to go about it.
struct Work {
  Work(const Task& its_task, const Kernel& its_kernel);

  const Task* task;
  const Kernel* kernel;
  Route route = Route::kRows;
  size_t across = 0;  // kBlocked: that other dimension
  int64_t pieces = 0;
  int64_t first_piece = 0;    // among those of the whole wave
  bool beyond_cache = false;  // the wave is too large for the cache to be of use
  Value* partials = nullptr;  // of a reduction, one for each piece
};

bool is_broadcast(const Task& task, size_t i);
// Whether the operand is an input that is much denser along `across` than along the rows.
bool is_turned(const Task& task, size_t i, size_t across);

}  // namespace foothill::cpu
