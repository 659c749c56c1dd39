// A task with everything that it points to, so that it can be run again and again from the same start.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/task.h"
#include "kinds/dice.h"

namespace foothill::test {

using Sizes = std::vector<int64_t>;
// A block for each array. Each ends with its last element, so that the address sanitizer sees any step beyond.
using Memory = std::vector<std::vector<std::byte>>;

struct Array {
  DType type = DType::kFloat;
  Sizes strides;       // for each dimension of the task
  int64_t offset = 0;  // in elements, from the start of its block
  size_t block = 0;
  bool mirrored = false;
};

class Sample {
 public:
  // The walked dimensions, and then the indexed ones.
  Sizes extents;
  size_t indexed_rank = 0;
  size_t row_rank = 1;
  std::vector<Array> arrays;  // by slot
  std::vector<Value> arguments;
  std::shared_ptr<const Program> program;
  Memory memory;

  // Each returns the new slot. Every element of the block, in the gaps too, comes from `draw`.
  using Draw = std::function<Value()>;
  size_t add(DType type, Sizes strides, int64_t offset, const Draw& draw);
  // It moves along `dims`, of which the first is the innermost, unless the dice permute them. They may also leave gaps.
  size_t add_somehow(Dice& dice, DType type, std::vector<size_t> dims, const Draw& draw);
  size_t add_dense(DType type, const std::vector<size_t>& dims, const Draw& draw);
  size_t add_absent();

  // For the kinds without code, in which the slots that are not `outputs` are read if they are present.
  void set_program(Kind kind, const std::vector<size_t>& outputs, std::vector<DType> argument_types);

  // The task on a copy of `memory`. It lasts as long as this sample, that copy and the arena.
  Task task_on(Memory& copy, Arena& arena) const;
  std::string describe() const;
};

}  // namespace foothill::test
