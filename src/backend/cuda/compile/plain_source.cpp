// The text of a plain Map: a few lines for each element, which a walk calls.
#include <fmt/format.h>

#include <algorithm>

#include "backend/cuda/compile/source.h"
#include "backend/cuda/compile/spelling.h"

namespace foothill::cuda {
namespace {

constexpr std::string_view kPlainMembers = R"(  static constexpr bool kCostlyUniform = {costly};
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
{reduction})";

constexpr std::string_view kReduction = R"(  using Total = {type};
  static constexpr int kResult = {result};
  static Total identity() {{ return {identity}; }}
  static Total combine(Total a, Total b) {{ return {combine}(a, b); }}
)";

std::string expression(const Program& program, const Instruction& step) {
  if (step.opcode != Opcode::kLoad) return arithmetic_of(program, step, "u.");
  return step.uniform() ? fmt::format("*job.address<{}>({})", type_name(step.type), step.slot)
                        : fmt::format("r.x{}[i]", step.slot);
}

// The parts of kPlainMembers that have a line for each instruction or operand.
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
                     fmt::arg("combine", function_of(step.primitive)));
}

std::string walk_of(const Program& program, Walk walk) {
  const DenseShare share = dense_share(program);
  switch (walk) {
    case Walk::kDense: return fmt::format("walk_dense<Formula, {}, {}>", share.width, share.groups);
    case Walk::kLines: return fmt::format("walk_lines<Formula, {}, {}>", share.width, share.groups);
    case Walk::kTiled: return fmt::format("walk_tiled<Formula, {}>", widest_element(program));
    case Walk::kReduce: return fmt::format("walk_total<Formula, {}, {}>", kReductionRun, kReductionLanes);
    default: return "walk_strided<Formula>";
  }
}

// Worth working out in one thread and sharing, as Adam's bias corrections are.
bool is_costly_uniform(const Instruction& step) {
  return step.uniform() && step.opcode == Opcode::kApply && is_transcendental(step.primitive);
}

}  // namespace

Parts parts_of_plain_map(const Program& program, Variant variant) {
  const Lines lines = lines_of(program);
  return {fmt::format(kPlainMembers, fmt::arg("costly", std::ranges::any_of(program.code, is_costly_uniform)),
                      fmt::arg("uniform_fields", lines.uniform_fields),
                      fmt::arg("register_fields", lines.register_fields), fmt::arg("inputs", lines.inputs),
                      fmt::arg("outputs", lines.outputs), fmt::arg("prepare", lines.prepare),
                      fmt::arg("compute", lines.compute), fmt::arg("reduction", reduction_text(program))),
          fmt::format("  {}(table.words);\n", walk_of(program, variant.walk))};
}

}  // namespace foothill::cuda
