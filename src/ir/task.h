// A task: a program, and the views and arguments to run it on. Its head says what it costs and which memory it touches,
// in the same way for every kind, and that is all that the runtime, check mode and the trace read.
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
  const char* name = "";            // of the call that queued it, for messages alone
  uint64_t call = 0;                // that call's position in its stream
  int64_t count = 0;                // the product of the walked extents, above 0, and a measure of the cost
  size_t rank = 1;                  // of the dimensions that are walked
  uint8_t row_rank = 1;             // a row runs along this many of the innermost
  uint8_t indexed_rank = 0;         // of further dimensions, along which only indices or a Sort's results move
  const int64_t* layout = nullptr;  // the extents, then each operand's strides; null for a plain Map of dense operands
  std::byte* const* addresses = nullptr;
  const Value* arguments = nullptr;

  size_t operand_count() const { return program->operands.size(); }
  const Operand& operand(size_t i) const { return program->operands[i]; }
  size_t dims() const { return rank + indexed_rank; }
  int64_t extent(size_t dim) const { return layout != nullptr ? layout[dim] : count; }
  int64_t stride(size_t i, size_t dim) const {
    return layout != nullptr ? layout[(i + 1) * dims() + dim] : static_cast<int64_t>(!operand(i).single());
  }
  // The product of the extents from `first` up to `end`.
  int64_t extent_of(size_t first, size_t end) const;
  // In elements, of the n-th of those combinations, counted with dimension `first` the fastest.
  int64_t offset_of(size_t i, size_t first, size_t end, int64_t n) const {
    int64_t offset = 0;
    for (; first + 1 < end; n /= extent(first), ++first) offset += n % extent(first) * stride(i, first);
    return first < end ? offset + n * stride(i, first) : 0;
  }

  // Whether element n of the task is element n of the operand's memory.
  bool is_dense(size_t i) const;
  Footprint footprint(size_t i) const;
  ByteRange range(size_t i) const {
    if (layout != nullptr) return footprint(i).range();
    return ByteRange::of(addresses[i],
                         static_cast<size_t>(size_of(operand(i).type) * (operand(i).single() ? 1 : count)));
  }
  // The bytes of all elements read and written.
  int64_t traffic() const;

  Task copy_to(Arena& arena) const {
    Task copy = *this;
    if (layout != nullptr) copy.layout = arena.copy(layout, (operand_count() + 1) * dims());
    copy.addresses = arena.copy(addresses, operand_count());
    copy.arguments = arena.copy(arguments, program->arguments.size());
    return copy;
  }
};

bool same_shape(const Task& a, const Task& b);

// Whether element n of one operand lies exactly on element n of the other, for every n.
bool same_elements(const Task& a, size_t i, const Task& b, size_t j);

// Whether the operand is an input that lies exactly on this output, and the program allows that.
bool may_coincide(const Task& task, size_t input, size_t output);

// Whether the task only copies elements to where they already are. It need not run, and must not if another stream may
// be writing them.
inline bool copies_onto_itself(const Task& task) {
  const Program& program = *task.program;
  return program.operands.size() == 2 && task.addresses[0] == task.addresses[1] && program.code.size() == 2 &&
         program.code[0].opcode == Opcode::kLoad && program.code[1].opcode == Opcode::kStore &&
         same_elements(task, 0, task, 1);
}

// An index that a task found outside its dimension.
struct Fault {
  int64_t index = 0;
  int64_t extent = 0;
};

}  // namespace foothill
