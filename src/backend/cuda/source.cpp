#include "backend/cuda/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "ir/dispatch.h"

namespace foothill::cuda {
namespace {

constexpr std::array<std::string_view, kTypeCount> kTypeNames{
    "Bool",   "unsigned char", "signed char", "short", "int",    "Int64",          "unsigned short", "unsigned",
    "UInt64", "Float16",       "BFloat16",    "float", "double", "Complex<float>", "Complex<double>"};

constexpr auto kPrimitiveNames = std::to_array<std::string_view>(
    {"Neg",   "Abs",   "Sqrt",  "Floor", "Ceil", "Round", "Trunc", "Exp",       "Expm1",      "Log",    "Log2",
     "Log10", "Log1p", "Sin",   "Cos",   "Tan",  "Asin",  "Acos",  "Atan",      "Sinh",       "Cosh",   "Tanh",
     "Erf",   "Erfc",  "Atan2", "Pow",   "Add",  "Sub",   "Mul",   "Div",       "Min",        "Max",    "Eq",
     "Ne",    "Lt",    "Le",    "Fmod",  "And",  "Or",    "Xor",   "ShiftLeft", "ShiftRight", "Select", "Philox"});
static_assert(kPrimitiveNames.size() == kPrimitiveCount);

// kernel/job.cuh says what the walks expect of this.
constexpr std::string_view kFormula = R"(
namespace foothill::cuda::{name}_program {{
struct Formula {{
  using Index = {index};
  static constexpr int kOperands = {operands}, kArgumentWords = {argument_words}, kRank = {rank};
  static constexpr bool kCostlyUniform = {costly};
  struct Uniform {{
{uniform_fields}  }};
  template <int N>
  struct Registers {{
{register_fields}  }};
  template <class Registers, class Visit>
  static __forceinline__ void inputs(Registers& r, Visit visit) {{
{inputs}  }}
  template <class Registers, class Visit>
  static __forceinline__ void outputs(Registers& r, Visit visit) {{
{outputs}  }}
  static __forceinline__ Uniform prepare(const Job<Formula>& job) {{
    Uniform u{{}};
{prepare}    return u;
  }}
  template <class Registers>
  static __forceinline__ auto compute(const Uniform& u, Registers& r, int i) {{
{compute}  }}
{reduction}}};
{entries}}}
)";

constexpr std::string_view kReduction = R"(  using Total = {type};
  static constexpr int kResult = {result};
  static Total identity() {{ return {identity}; }}
  static Total combine(Total a, Total b) {{ return apply<Primitive::k{primitive}>(a, b); }}
)";

constexpr std::string_view kEntry = R"(extern "C" __global__ void __launch_bounds__({threads})
{name}(const Table<{words}> __grid_constant__ table) {{ {walk}(table.words); }}
)";

std::string_view type_name(DType type) { return kTypeNames[index_of(type)]; }

std::string literal(const Value& value, DType type) {
  const auto [low, high] = value.as<std::array<Word, 2>>();
  return fmt::format("from_words<{}>({:#x}, {:#x})", type_name(type), low, high);
}

std::string variable(const Program& program, size_t value) {
  return fmt::format("{}v{}", program.code[value].uniform() ? "u." : "", value);
}

std::string expression(const Program& program, const Instruction& step) {
  std::vector<std::string> inputs;
  for (const ValueId input : step.used_inputs()) inputs.push_back(variable(program, input));
  const std::string_view type = type_name(step.type);
  switch (step.opcode) {
    case Opcode::kLoad:
      return step.uniform() ? fmt::format("*job.address<{}>({})", type, step.slot) : fmt::format("r.x{}[i]", step.slot);
    case Opcode::kArgument: {
      int word = 0;
      for (size_t i = 0; i < step.slot; ++i) word += words_of(program.arguments[i]);
      return fmt::format("job.argument<{}>({})", type, word);
    }
    case Opcode::kConstant: return literal(program.constants[step.slot], step.type);
    case Opcode::kConvert: return fmt::format("convert<{}>({})", type, inputs[0]);
    case Opcode::kApply: {
      const bool function =
          is_transcendental(step.primitive) || step.primitive == Primitive::kSqrt || step.primitive == Primitive::kDiv;
      return fmt::format("{}<Primitive::k{}>({})", function && is_complex(step.type) ? "apply_out_of_line" : "apply",
                         kPrimitiveNames[index_of(step.primitive)], fmt::join(inputs, ", "));
    }
    default: break;
  }
  return inputs[0];
}

// The parts of kFormula that have a line for each instruction or operand.
struct Lines {
  std::string uniform_fields, prepare, compute, register_fields, inputs, outputs;
};

Lines lines_of(const Program& program) {
  Lines lines;
  for (size_t i = 0; i < program.code.size(); ++i) {
    const Instruction& step = program.code[i];
    const std::string value = expression(program, step);
    if (step.opcode == Opcode::kStore) {
      lines.compute += fmt::format("    r.x{}[i] = {};\n", step.slot, value);
    } else if (step.opcode == Opcode::kTotal) {
      lines.compute += fmt::format("    return {};\n", value);
    } else if (step.uniform()) {
      lines.uniform_fields += fmt::format("    {} v{};\n", type_name(step.type), i);
      lines.prepare += fmt::format("    u.v{} = {};\n", i, value);
    } else {
      lines.compute += fmt::format("    const {} v{} = {};\n", type_name(step.type), i, value);
    }
  }
  for (size_t i = 0; i < program.operands.size(); ++i) {
    if (!is_walked(program, i)) continue;
    const Operand& operand = program.operands[i];
    const std::string visit = fmt::format("    visit({0}, r.x{0});\n", i);
    lines.register_fields += fmt::format("    {} x{}[N];\n", type_name(operand.type), i);
    if (operand.read && !operand.single()) lines.inputs += visit;
    if (operand.written) lines.outputs += visit;
  }
  return lines;
}

std::string reduction_text(const Program& program) {
  if (!program.has_total) return "";
  const Instruction& step = program.code.back();
  return fmt::format(kReduction, fmt::arg("type", type_name(step.type)), fmt::arg("result", step.slot),
                     fmt::arg("identity", literal(identity_of(step.primitive, step.type), step.type)),
                     fmt::arg("primitive", kPrimitiveNames[index_of(step.primitive)]));
}

std::string entries_text(const Program& program, Variant variant, std::string_view name) {
  const auto entry = [&](std::string_view entry_name, const std::string& walk) {
    return fmt::format(kEntry, fmt::arg("threads", variant.threads()), fmt::arg("name", entry_name),
                       fmt::arg("words", variant.table_words()), fmt::arg("walk", walk));
  };
  switch (variant.walk) {
    case Walk::kDense: {
      const DenseShare share = dense_share(program);
      return entry(name, fmt::format("walk_dense<Formula, {}, {}>", share.width, share.groups));
    }
    case Walk::kStrided: return entry(name, "walk_strided<Formula>");
    case Walk::kTiled: return entry(name, fmt::format("walk_tiled<Formula, {}>", widest_element(program)));
    case Walk::kReduce: break;
  }
  return entry(name, fmt::format("walk_runs<Formula, {}, {}>", kReductionRun, kReductionLanes)) +
         entry(second_pass(name), fmt::format("combine_runs<Formula, {}>", kReductionLanes));
}

// Worth working out in one thread and sharing, as Adam's bias corrections are.
bool is_costly_uniform(const Instruction& step) {
  return step.uniform() && step.opcode == Opcode::kApply && is_transcendental(step.primitive);
}

}  // namespace

std::string kernel_text(const Program& program, Variant variant, std::string_view name) {
  const Lines lines = lines_of(program);
  const Record record = record_of(program, variant);
  return fmt::format(
      kFormula, fmt::arg("name", name), fmt::arg("index", variant.wide ? "Int64" : "unsigned"),
      fmt::arg("operands", record.operands), fmt::arg("argument_words", record.argument_words),
      fmt::arg("rank", record.rank), fmt::arg("costly", std::ranges::any_of(program.code, is_costly_uniform)),
      fmt::arg("uniform_fields", lines.uniform_fields), fmt::arg("register_fields", lines.register_fields),
      fmt::arg("inputs", lines.inputs), fmt::arg("outputs", lines.outputs), fmt::arg("prepare", lines.prepare),
      fmt::arg("compute", lines.compute), fmt::arg("reduction", reduction_text(program)),
      fmt::arg("entries", entries_text(program, variant, name)));
}

}  // namespace foothill::cuda
