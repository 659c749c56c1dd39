#include "ir/program.h"

#include <algorithm>
#include <atomic>

namespace foothill {

std::span<const ValueId> Instruction::used_inputs() const {
  if (opcode == Opcode::kApply) return std::span(inputs).first(arity(primitive));
  return std::span(inputs).first(opcode == Opcode::kConvert || has_effect() ? 1 : 0);
}

uint16_t ProgramBuilder::add_operand(DType type, bool single) {
  program_.operands.push_back({.type = type, .single = single});
  return static_cast<uint16_t>(program_.operands.size() - 1);
}

ValueId ProgramBuilder::add(Instruction instruction) {
  std::vector<Instruction>& code = program_.code;
  if (!instruction.used_inputs().empty()) {
    instruction.uniform = std::ranges::all_of(instruction.used_inputs(), [&](ValueId in) { return code[in].uniform; });
  }
  const auto position = static_cast<ValueId>(std::ranges::find(code, instruction) - code.begin());
  if (position == code.size()) code.push_back(instruction);
  return position;
}

std::vector<Instruction>::iterator ProgramBuilder::find_store(uint16_t operand) {
  return std::ranges::find(effects_, operand, &Instruction::slot);
}

ValueId ProgramBuilder::load(uint16_t operand) {
  if (const auto store = find_store(operand); store != effects_.end()) return store->inputs[0];
  const Operand& source = program_.operands[operand];
  return add({.opcode = Opcode::kLoad, .type = source.type, .slot = operand, .uniform = source.single});
}

ValueId ProgramBuilder::argument(DType type) {
  const auto slot = static_cast<uint16_t>(program_.arguments.size());
  program_.arguments.push_back(type);
  return add({.opcode = Opcode::kArgument, .type = type, .slot = slot, .uniform = true});
}

ValueId ProgramBuilder::constant(const Value& value, DType type) {
  std::vector<Value>& constants = program_.constants;
  const auto slot = static_cast<uint16_t>(std::ranges::find(constants, value) - constants.begin());
  if (slot == constants.size()) constants.push_back(value);
  return add({.opcode = Opcode::kConstant, .type = type, .slot = slot, .uniform = true});
}

ValueId ProgramBuilder::convert(ValueId value, DType type) {
  const DType from = type_of(value);
  if (from == type) return value;
  if ((is_half(from) || is_half(type)) && from != DType::kFloat && type != DType::kFloat) {
    value = add({.opcode = Opcode::kConvert, .type = DType::kFloat, .inputs = {value}});
  }
  return add({.opcode = Opcode::kConvert, .type = type, .inputs = {value}});
}

ValueId ProgramBuilder::narrow(ValueId value, DType type) {
  const Instruction step = program_.code[value];
  const bool has_the_low_bits = step.type != DType::kBool && size_of(step.type) >= size_of(type);
  if (step.uniform || step.type == type || !has_the_low_bits) return convert(value, type);
  if (step.opcode == Opcode::kConvert && is_integral(type_of(step.inputs[0]))) return narrow(step.inputs[0], type);
  if (step.opcode != Opcode::kApply || !is_modular(step.primitive)) return convert(value, type);
  std::array<ValueId, 3> inputs{};
  std::ranges::transform(step.used_inputs(), inputs.begin(), [&](ValueId input) { return narrow(input, type); });
  return apply(step.primitive, inputs);
}

ValueId ProgramBuilder::apply(Primitive primitive, std::array<ValueId, 3> inputs) {
  std::fill(inputs.begin() + arity(primitive), inputs.end(), 0);
  return add({.opcode = Opcode::kApply, .type = type_of(inputs[0]), .primitive = primitive, .inputs = inputs});
}

void ProgramBuilder::store(uint16_t operand, ValueId value) {
  const DType type = program_.operands[operand].type;
  value = convert(value, type);
  if (const auto earlier = find_store(operand); earlier != effects_.end()) effects_.erase(earlier);
  effects_.push_back({.opcode = Opcode::kStore, .type = type, .slot = operand, .inputs = {value}});
}

void ProgramBuilder::reduce(uint16_t operand, Primitive primitive, ValueId value) {
  const DType type = program_.operands[operand].type;
  value = convert(value, type);
  effects_.push_back(
      {.opcode = Opcode::kReduce, .type = type, .primitive = primitive, .slot = operand, .inputs = {value}});
}

void ProgramBuilder::append(const Program& program, std::span<const uint8_t> operands) {
  std::vector<ValueId> arguments(program.arguments.size());
  std::ranges::transform(program.arguments, arguments.begin(), [&](DType type) { return argument(type); });
  std::vector<ValueId> values(program.code.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const Instruction& step = program.code[i];
    const std::array inputs{values[step.inputs[0]], values[step.inputs[1]], values[step.inputs[2]]};
    switch (step.opcode) {
      case Opcode::kLoad: values[i] = load(operands[step.slot]); break;
      case Opcode::kArgument: values[i] = arguments[step.slot]; break;
      case Opcode::kConstant: values[i] = constant(program.constants[step.slot], step.type); break;
      case Opcode::kConvert: values[i] = convert(inputs[0], step.type); break;
      case Opcode::kApply: values[i] = apply(step.primitive, inputs); break;
      case Opcode::kStore: store(operands[step.slot], inputs[0]); break;
      case Opcode::kReduce: reduce(operands[step.slot], step.primitive, inputs[0]); break;
    }
  }
}

std::unique_ptr<const Program> ProgramBuilder::finish() {
  std::vector<Instruction> all = std::move(program_.code);
  all.insert(all.end(), effects_.begin(), effects_.end());
  std::vector<bool> live(all.size());
  for (size_t i = all.size(); i-- > 0;) {
    live[i] = live[i] || all[i].has_effect();
    if (!live[i]) continue;
    for (const ValueId input : all[i].used_inputs()) live[input] = true;
  }

  program_.code.clear();
  std::vector<ValueId> renamed(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    if (!live[i]) continue;
    Instruction step = all[i];
    for (ValueId& input : step.inputs) input = renamed[input];
    if (step.opcode == Opcode::kLoad) program_.operands[step.slot].read = true;
    if (step.has_effect()) program_.operands[step.slot].written = true;
    renamed[i] = static_cast<ValueId>(program_.code.size());
    program_.code.push_back(step);
  }

  static std::atomic<uint64_t> next_id = 1;
  program_.id = next_id++;
  program_.outputs = static_cast<int>(effects_.size());
  program_.reduces = effects_.back().opcode == Opcode::kReduce;
  return std::make_unique<const Program>(std::move(program_));
}

}  // namespace foothill
