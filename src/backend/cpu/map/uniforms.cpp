#include "backend/cpu/grid.h"
#include "backend/cpu/map/kernel.h"
#include "ir/dispatch.h"

namespace foothill::cpu {
namespace {

void spread(const Value& value, DType type, std::byte* block, size_t count) {
  copy_rows(size_of(type), {block, 1, 0}, {const_cast<std::byte*>(value.bytes.data()), 0, 0}, 1,
            static_cast<int64_t>(count));
}

// Fusion can make a value uniform, and that may not change its bits. So it goes through the same loop as any other.
Value through_loop(const Instruction& step, const Value* values, const InstructionSet& set) {
  alignas(Value) std::array<std::array<std::byte, kLoopGrain * sizeof(Value)>, 2> blocks;
  for (size_t k = 0; k < arity(step.primitive); ++k)
    spread(values[step.inputs[k]], step.type, blocks[k].data(), kLoopGrain);
  set.apply[index_of(step.type)][index_of(step.primitive)](blocks[0].data(), blocks[0].data(), blocks[1].data(),
                                                           nullptr, kLoopGrain);
  return Value::at(blocks[0].data(), step.type);
}

Value uniform_value(const Instruction& step, const Task& task, const Value* values, const InstructionSet& set) {
  const auto [a, b, c] = step.inputs;
  switch (step.opcode) {
    case Opcode::kArgument: return task.arguments[step.slot];
    case Opcode::kConstant: return task.program->constants[step.slot];
    case Opcode::kLoad: return Value::at(task.addresses[step.slot], step.type);
    case Opcode::kConvert: return convert(values[a], task.program->code[a].type, step.type);
    default: break;
  }
  if (is_transcendental(step.primitive)) return through_loop(step, values, set);
  return evaluate(step.primitive, step.type, values[a], values[b], values[c]);
}

}  // namespace

void prepare_locals(const Kernel& kernel, const Task& task, const InstructionSet& set, std::byte* locals) {
  const std::vector<Instruction>& code = task.program->code;
  auto* values = reinterpret_cast<Value*>(locals);
  for (const ValueId i : kernel.uniforms) values[i] = uniform_value(code[i], task, values, set);
  for (const auto [i, offset] : kernel.spreads) spread(values[i], code[i].type, locals + offset, set.block);
}

}  // namespace foothill::cpu
