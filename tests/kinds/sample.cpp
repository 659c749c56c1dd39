#include "kinds/sample.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/verify.h"

namespace foothill::test {

size_t Sample::add(DType type, Sizes strides, int64_t offset, const Draw& draw) {
  int64_t last = offset;
  for (size_t d = 0; d < strides.size(); ++d) last += (extents[d] - 1) * strides[d];
  const int64_t size = size_of(type);
  std::vector<std::byte>& block = memory.emplace_back((type == DType::kInt4 ? last / 2 + 1 : last + 1) * size);
  for (size_t at = 0; at < block.size(); at += size) std::copy_n(draw().bytes.begin(), size, &block[at]);
  arrays.push_back({type, std::move(strides), offset, memory.size() - 1});
  return arrays.size() - 1;
}

size_t Sample::add_somehow(Dice& dice, DType type, std::vector<size_t> dims, const Draw& draw) {
  if (dice.one_in(3)) {
    for (int64_t d = 1; d < std::ssize(dims); ++d) std::swap(dims[d], dims[dice.between(0, d)]);
  }
  const bool has_gaps = dice.one_in(3);
  Sizes strides(extents.size());
  int64_t step = has_gaps && dice.one_in(2) ? 2 : 1;
  for (const size_t d : dims) {
    strides[d] = extents[d] == 1 && dice.one_in(2) ? 0 : step;
    step = step * extents[d] + (has_gaps ? dice.between(0, 3) : 0);
  }
  return add(type, std::move(strides), dice.one_in(2) ? dice.between(1, 19) : 0, draw);
}

size_t Sample::add_dense(DType type, const std::vector<size_t>& dims, const Draw& draw) {
  Sizes strides(extents.size());
  for (int64_t step = 1; const size_t d : dims) strides[d] = std::exchange(step, step * extents[d]);
  return add(type, std::move(strides), 0, draw);
}

size_t Sample::add_absent() {
  memory.emplace_back();
  arrays.push_back({.strides = {}, .block = memory.size() - 1});
  return arrays.size() - 1;
}

void Sample::set_program(Kind kind, const std::vector<size_t>& outputs, std::vector<DType> argument_types) {
  std::vector<Operand> operands;
  for (const Array& array : arrays) {
    const bool written = std::ranges::count(outputs, operands.size()) > 0;
    operands.push_back({.type = array.type,
                        .read = !written && !memory[array.block].empty(),
                        .written = written,
                        .high_nibble = array.type == DType::kInt4 && array.offset % 2 != 0,
                        .mirrored = array.mirrored});
  }
  program = make_program(kind, std::move(operands), std::move(argument_types));
}

Task Sample::task_on(Memory& copy, Arena& arena) const {
  Sizes layout = extents;
  std::vector<std::byte*> addresses;
  for (const Array& array : arrays) {
    for (size_t d = 0; d < extents.size(); ++d) layout.push_back(d < array.strides.size() ? array.strides[d] : 0);
    addresses.push_back(copy[array.block].data() + array.offset * info_of(array.type).bits / 8);
  }
  Task task{.program = program.get(),
            .name = "the sample",
            .rank = extents.size() - indexed_rank,
            .row_rank = static_cast<uint8_t>(row_rank),
            .indexed_rank = static_cast<uint8_t>(indexed_rank),
            .layout = layout.data(),
            .addresses = addresses.data(),
            .arguments = arguments.data()};
  task.count = task.extent_of(0, task.rank);
  verify(*program);
  verify(task);
  return task.copy_to(arena);
}

std::string Sample::describe() const {
  std::string text = fmt::format("{} over {}, with {} in a row and {} indexed", name_of(program->kind), extents,
                                 row_rank, indexed_rank);
  for (size_t slot = 0; const Array& array : arrays) {
    text += fmt::format("\n  operand {}: {} in block {} from {} by {}", slot++, name_of(array.type), array.block,
                        array.offset, array.strides);
  }
  for (size_t id = 0; const Instruction& step : program->code) {
    text += fmt::format("\n  {}: opcode {} {} primitive {} level {} slot {} of {}", id++, static_cast<int>(step.opcode),
                        name_of(step.type), static_cast<int>(step.primitive), static_cast<int>(step.level), step.slot,
                        step.used_inputs());
  }
  return text;
}

}  // namespace foothill::test
