// A task: a program, and the views and arguments to run it on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/arena.h"
#include "core/footprint.h"
#include "core/tensor.h"
#include "ir/program.h"

namespace foothill {

// The arrays live in an Arena. Dimension 0 is the innermost, and strides count elements.
struct Task {
  const Program* program = nullptr;
  const char* name = "";  // of the call that queued it, for messages alone
  uint64_t call = 0;      // that call's position in its stream
  int64_t count = 0;      // of elements, above 0
  size_t rank = 1;
  const int64_t* layout = nullptr;  // the shape, then each operand's strides; null when every operand is dense
  std::byte* const* addresses = nullptr;
  const Value* arguments = nullptr;

  size_t operand_count() const { return program->operands.size(); }
  const Operand& operand(size_t i) const { return program->operands[i]; }
  int64_t extent(size_t dim) const { return layout != nullptr ? layout[dim] : count; }
  int64_t stride(size_t i, size_t dim) const {
    return layout != nullptr ? layout[(i + 1) * rank + dim] : static_cast<int64_t>(!operand(i).single);
  }

  // Whether element n of the task is element n of the operand's memory.
  bool is_dense(size_t i) const;
  Footprint footprint(size_t i) const;
  ByteRange range(size_t i) const {
    if (layout != nullptr) return footprint(i).range();
    return ByteRange::of(addresses[i], static_cast<size_t>(size_of(operand(i).type) * (operand(i).single ? 1 : count)));
  }
  // The bytes of all elements read and written.
  int64_t traffic() const;

  Task copy_to(Arena& arena) const {
    Task copy = *this;
    if (layout != nullptr) copy.layout = arena.copy(layout, (operand_count() + 1) * rank);
    copy.addresses = arena.copy(addresses, operand_count());
    copy.arguments = arena.copy(arguments, program->arguments.size());
    return copy;
  }
};

bool same_shape(const Task& a, const Task& b);

// Whether element n of one operand lies exactly on element n of the other, for every n.
bool same_elements(const Task& a, size_t i, const Task& b, size_t j);

using Strides = std::array<int64_t, kMaxRank>;

// Gives the task the simplest layout that visits `shape` (outermost first, as in descriptors) with one Strides for each
// operand: dimensions go in the memory order of operand `leader`, and neighbours merge where every operand allows it.
void lay_out(Task& task, Dims shape, std::span<const Strides> strides, size_t leader, Arena& arena);

}  // namespace foothill
