#include "backend/cuda/compile/spelling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

#include "backend/cuda/compile/variant.h"
#include "ir/dispatch.h"

namespace foothill::cuda {
namespace {

constexpr std::array<std::string_view, kTypeCount> kTypeNames{
    "Bool",   "unsigned char", "signed char", "short", "int",    "Int64",          "unsigned short", "unsigned",
    "UInt64", "Float16",       "BFloat16",    "float", "double", "Complex<float>", "Complex<double>"};

constexpr auto kPrimitiveNames = std::to_array<std::string_view>(
    {"Neg",  "Abs",   "Sqrt",  "Floor",     "Ceil",       "Round",  "Trunc", "Exp",   "Expm1", "Log",
     "Log2", "Log10", "Log1p", "Sin",       "Cos",        "Tan",    "Asin",  "Acos",  "Atan",  "Sinh",
     "Cosh", "Tanh",  "Erf",   "Erfc",      "Asinh",      "Acosh",  "Atanh", "Atan2", "Pow",   "Add",
     "Sub",  "Mul",   "Div",   "Min",       "Max",        "Eq",     "Ne",    "Lt",    "Le",    "Fmod",
     "And",  "Or",    "Xor",   "ShiftLeft", "ShiftRight", "Select", "Philox"});
static_assert(kPrimitiveNames.size() == kPrimitiveCount);

// A GPU has no instruction for it, and INT32's takes dozens.
bool divides_short_integers(const Program& program, const Instruction& step) {
  const auto is_short = [&](ValueId value) {
    const Instruction& source = program.code[value];
    if (source.opcode != Opcode::kConvert) return false;
    const DType type = program.code[source.inputs[0]].type;
    return is_integral(type) && size_of(type) <= 2;
  };
  return step.type == DType::kInt32 && (step.primitive == Primitive::kDiv || step.primitive == Primitive::kFmod) &&
         is_short(step.inputs[0]) && (is_short(step.inputs[1]) || program.code[step.inputs[1]].uniform());
}

std::string function_for(const Program& program, const Instruction& step) {
  const Primitive primitive = step.primitive;
  const bool is_long = is_transcendental(primitive) || primitive == Primitive::kSqrt || primitive == Primitive::kDiv;
  const std::string_view name = kPrimitiveNames[index_of(primitive)];
  if (is_long && is_complex(step.type)) return fmt::format("apply_out_of_line<Primitive::k{}>", name);
  if (divides_short_integers(program, step)) return fmt::format("apply_to_short_integers<Primitive::k{}>", name);
  return function_of(primitive);
}

}  // namespace

std::string_view type_name(DType type) { return kTypeNames[index_of(type)]; }

std::string literal(const Value& value, DType type) {
  const auto [low, high] = value.as<std::array<Word, 2>>();
  return fmt::format("from_words<{}>({:#x}, {:#x})", type_name(type), low, high);
}

std::string function_of(Primitive primitive) {
  return fmt::format("apply<Primitive::k{}>", kPrimitiveNames[index_of(primitive)]);
}

std::string arithmetic_of(const Program& program, const Instruction& step, std::string_view uniform_prefix) {
  std::vector<std::string> inputs;
  for (const ValueId input : step.used_inputs())
    inputs.push_back(fmt::format("{}v{}", program.code[input].uniform() ? uniform_prefix : "", input));
  switch (step.opcode) {
    case Opcode::kArgument: {
      int word = 0;
      for (size_t i = 0; i < step.slot; ++i) word += words_of(program.arguments[i]);
      return fmt::format("job.argument<{}>({})", type_name(step.type), word);
    }
    case Opcode::kConstant: return literal(program.constants[step.slot], step.type);
    case Opcode::kConvert: return fmt::format("convert<{}>({})", type_name(step.type), inputs[0]);
    case Opcode::kApply: return fmt::format("{}({})", function_for(program, step), fmt::join(inputs, ", "));
    default: return inputs[0];
  }
}

}  // namespace foothill::cuda
