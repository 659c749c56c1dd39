#include "ir/program.h"

#include <algorithm>
#include <atomic>

namespace foothill {

namespace {

std::unique_ptr<const Program> numbered(Program program) {
  static std::atomic<uint64_t> next_id = 1;
  program.id = next_id++;
  program.outputs = static_cast<int>(std::ranges::count_if(program.operands, &Operand::written));
  return std::make_unique<const Program>(std::move(program));
}

Kind kind_of(std::span<const Instruction> code) {
  for (const Instruction& step : code) {
    if (step.opcode == Opcode::kReduce || step.opcode == Opcode::kScan) return Kind::kRows;
    if (step.opcode == Opcode::kScatter || step.opcode == Opcode::kAccumulate) return Kind::kScatter;
  }
  return Kind::kMap;
}

bool is_plain(const Instruction& step) {
  return step.level != Level::kRow &&
         (step.opcode <= Opcode::kApply || step.opcode == Opcode::kStore || step.opcode == Opcode::kTotal);
}

}  // namespace

std::span<const ValueId> Instruction::used_inputs() const {
  switch (opcode) {
    case Opcode::kLoad:
    case Opcode::kArgument:
    case Opcode::kConstant:
    case Opcode::kPosition: return {};
    case Opcode::kApply: return std::span(inputs).first(arity(primitive));
    case Opcode::kOffset:
    case Opcode::kScatter:
    case Opcode::kAccumulate: return std::span(inputs).first(2);
    default: return std::span(inputs).first(1);
  }
}

bool Program::may_overwrite_input(size_t output) const {
  if (kind == Kind::kMap) return outputs == 1;
  const auto is_full_output = [](const Operand& operand) {
    return operand.written && operand.level == Level::kElement;
  };
  return kind == Kind::kRows && is_full_output(operands[output]) &&
         std::ranges::count_if(operands, is_full_output) == 1;
}

uint16_t ProgramBuilder::add_operand(DType type, Level level) {
  program_.operands.push_back({.type = type, .level = level});
  return static_cast<uint16_t>(program_.operands.size() - 1);
}

// The instruction comes with the least level that it can have.
ValueId ProgramBuilder::add(Instruction instruction) {
  std::vector<Instruction>& code = program_.code;
  for (const ValueId input : instruction.used_inputs()) {
    if (instruction.opcode != Opcode::kReduce) instruction.level = std::max(instruction.level, code[input].level);
  }
  const auto position = static_cast<ValueId>(std::ranges::find(code, instruction) - code.begin());
  if (position == code.size()) code.push_back(instruction);
  return position;
}

Instruction ProgramBuilder::on_operand(Opcode opcode, uint16_t operand) const {
  const Operand& touched = program_.operands[operand];
  return {.opcode = opcode, .type = touched.type, .level = touched.level, .slot = operand};
}

std::vector<Instruction>::iterator ProgramBuilder::find_store(uint16_t operand) {
  return std::ranges::find(effects_, operand, &Instruction::slot);
}

ValueId ProgramBuilder::load(uint16_t operand) {
  if (const auto store = find_store(operand); store != effects_.end()) return store->inputs[0];
  return add(on_operand(Opcode::kLoad, operand));
}

ValueId ProgramBuilder::argument(DType type) {
  const auto slot = static_cast<uint16_t>(program_.arguments.size());
  program_.arguments.push_back(type);
  return add({.opcode = Opcode::kArgument, .type = type, .level = Level::kTask, .slot = slot});
}

ValueId ProgramBuilder::constant(const Value& value, DType type) {
  std::vector<Value>& constants = program_.constants;
  const auto slot = static_cast<uint16_t>(std::ranges::find(constants, value) - constants.begin());
  if (slot == constants.size()) constants.push_back(value);
  return add({.opcode = Opcode::kConstant, .type = type, .level = Level::kTask, .slot = slot});
}

ValueId ProgramBuilder::convert(ValueId value, DType type) {
  const DType from = type_of(value);
  if (from == type) return value;
  if ((is_half(from) || is_half(type)) && from != DType::kFloat && type != DType::kFloat) {
    value = add({.opcode = Opcode::kConvert, .type = DType::kFloat, .level = Level::kTask, .inputs = {value}});
  }
  return add({.opcode = Opcode::kConvert, .type = type, .level = Level::kTask, .inputs = {value}});
}

ValueId ProgramBuilder::narrow(ValueId value, DType type) {
  const Instruction step = program_.code[value];
  const bool has_the_low_bits = step.type != DType::kBool && size_of(step.type) >= size_of(type);
  if (step.uniform() || step.type == type || !has_the_low_bits) return convert(value, type);
  if (step.opcode == Opcode::kConvert && is_integral(type_of(step.inputs[0]))) return narrow(step.inputs[0], type);
  if (step.opcode != Opcode::kApply || !is_modular(step.primitive)) return convert(value, type);
  std::array<ValueId, 3> inputs{};
  std::ranges::transform(step.used_inputs(), inputs.begin(), [&](ValueId input) { return narrow(input, type); });
  return apply(step.primitive, inputs);
}

ValueId ProgramBuilder::apply(Primitive primitive, std::array<ValueId, 3> inputs) {
  std::fill(inputs.begin() + arity(primitive), inputs.end(), 0);
  return add({.opcode = Opcode::kApply,
              .type = type_of(inputs[0]),
              .primitive = primitive,
              .level = Level::kTask,
              .inputs = inputs});
}

ValueId ProgramBuilder::position(uint16_t operand) { return add(on_operand(Opcode::kPosition, operand)); }

ValueId ProgramBuilder::offset(uint16_t operand, std::span<const ValueId> indices) {
  ValueId sum = constant({}, DType::kInt64);
  for (const ValueId index : indices) {
    sum = add({.opcode = Opcode::kOffset,
               .type = DType::kInt64,
               .level = Level::kTask,
               .dim = indexed_dims_++,
               .slot = operand,
               .inputs = {sum, convert(index, DType::kInt64)}});
  }
  return sum;
}

ValueId ProgramBuilder::gather(uint16_t operand, ValueId offset) {
  Instruction step = on_operand(Opcode::kGather, operand);
  step.inputs = {offset};
  return add(step);
}

ValueId ProgramBuilder::reduce(Primitive primitive, ValueId value) {
  return add({.opcode = Opcode::kReduce,
              .type = type_of(value),
              .primitive = primitive,
              .level = Level::kRow,
              .inputs = {value}});
}

ValueId ProgramBuilder::scan(Primitive primitive, ValueId value) {
  return add({.opcode = Opcode::kScan, .type = type_of(value), .primitive = primitive, .inputs = {value}});
}

void ProgramBuilder::store(uint16_t operand, ValueId value) {
  Instruction step = on_operand(Opcode::kStore, operand);
  step.inputs = {convert(value, step.type)};
  if (const auto earlier = find_store(operand); earlier != effects_.end()) effects_.erase(earlier);
  effects_.push_back(step);
}

void ProgramBuilder::scatter(uint16_t operand, ValueId offset, ValueId value) {
  const DType type = program_.operands[operand].type;
  effects_.push_back(
      {.opcode = Opcode::kScatter, .type = type, .slot = operand, .inputs = {convert(value, type), offset}});
}

void ProgramBuilder::accumulate(uint16_t operand, ValueId offset, Primitive primitive, ValueId value) {
  scatter(operand, offset, value);
  effects_.back().opcode = Opcode::kAccumulate;
  effects_.back().primitive = primitive;
}

void ProgramBuilder::total(uint16_t operand, Primitive primitive, ValueId value) {
  const DType type = program_.operands[operand].type;
  effects_.push_back({.opcode = Opcode::kTotal,
                      .type = type,
                      .primitive = primitive,
                      .slot = operand,
                      .inputs = {convert(value, type)}});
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
      default: total(operands[step.slot], step.primitive, inputs[0]); break;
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
    if (step.opcode == Opcode::kLoad || step.opcode == Opcode::kGather || step.opcode == Opcode::kAccumulate)
      program_.operands[step.slot].read = true;
    if (step.has_effect()) program_.operands[step.slot].written = true;
    if (step.opcode == Opcode::kOffset) program_.operands[step.slot].sparse = true;
    renamed[i] = static_cast<ValueId>(program_.code.size());
    program_.code.push_back(step);
  }

  program_.kind = kind_of(program_.code);
  program_.plain = std::ranges::all_of(program_.code, is_plain);
  program_.has_total = effects_.back().opcode == Opcode::kTotal;
  return numbered(std::move(program_));
}

std::unique_ptr<const Program> make_program(Kind kind, std::vector<Operand> operands, std::vector<DType> arguments) {
  Program program;
  program.kind = kind;
  program.operands = std::move(operands);
  program.arguments = std::move(arguments);
  return numbered(std::move(program));
}

}  // namespace foothill
