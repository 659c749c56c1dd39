// The text of code with positions, indices or rows. What a thread works out once is a statement of the kernel. The rest
// goes into functions of a place, each with just the instructions that it needs, so a later stage computes them again.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "backend/cuda/compile/source.h"
#include "backend/cuda/compile/spelling.h"

namespace foothill::cuda {
namespace {

// A function that stayed out of line would keep all that it refers to in local memory.
constexpr std::string_view kInline = "__attribute__((always_inline))";

class CodeWriter {
 public:
  CodeWriter(const Program& program, Variant variant) : program_(program), code_(program.code), variant_(variant) {}

  std::string body() {
    text_ = fmt::format("  using Place = Code<Formula>::Place;\n  {} walk(table.words);\n", walk_type());
    if (has_opcode(program_, Opcode::kArgument)) text_ += "  const auto& job = walk.job;\n";
    for (int stage = 0; stage <= stages_.back(); ++stage) {
      if (stage > 0) write_reductions(stage);
      for (size_t i = 0; i < code_.size(); ++i) {
        const bool computed = !code_[i].has_effect() && code_[i].opcode != Opcode::kReduce;
        if (computed && is_outer(i) && stages_[i] == stage) text_ += "  " + definition(i, "walk.start");
      }
    }
    variant_.walk == Walk::kScatter ? write_scatter() : write_stores();
    return std::move(text_);
  }

 private:
  using Steps = std::vector<size_t>;

  std::string walk_type() const {
    if (variant_.walk != Walk::kRows) return variant_.walk == Walk::kScatter ? "Owners<Formula>" : "Elements<Formula>";
    return fmt::format("Rows<Formula, {}, {}, {}, {}, {}>", kReductionRun, variant_.team, lanes_of(variant_.team),
                       variant_.team == kAcrossTeam, variant_.split);
  }

  // Only the rows of kRows are those that the levels speak of.
  bool is_outer(size_t i) const {
    return code_[i].level < (variant_.walk == Walk::kRows ? Level::kElement : Level::kRow);
  }

  Steps steps_where(const std::function<bool(size_t)>& holds) const {
    Steps steps;
    for (size_t i = 0; i < code_.size(); ++i) {
      if (holds(i)) steps.push_back(i);
    }
    return steps;
  }

  std::string memory_of(const Instruction& step, std::string_view where) const {
    return fmt::format("walk.memory<{}>({}, {})", type_name(step.type), step.slot, where);
  }

  std::string expression(size_t i, std::string_view at) const {
    const Instruction& step = code_[i];
    const auto [first, second, third] = step.inputs;
    switch (step.opcode) {
      case Opcode::kLoad: return memory_of(step, at);
      case Opcode::kPosition: return fmt::format("walk.job.offset({}, {})", step.slot, at);
      case Opcode::kOffset:
        return fmt::format("walk.move({}, {}, v{}, v{}, {}, {})", step.slot, step.dim, first, second, i, at);
      case Opcode::kGather:
        return fmt::format("walk.gather<{}>({}, {}, v{})", type_name(step.type), step.slot, at, first);
      case Opcode::kScan:
        return fmt::format("walk.scan(carry{}_{}, v{}, at, [](auto& a, auto b) {{ a = {}(a, b); }})", sweeps_, i, first,
                           function_of(step.primitive));
      default: return arithmetic_of(program_, step);
    }
  }

  std::string definition(size_t i, std::string_view at) const {
    return fmt::format("const {} v{} = {};\n", type_name(code_[i].type), i, expression(i, at));
  }

  // Defines input `k` of each of the steps, for a function of `at`. The carries of its scans go before that function.
  std::string sweep_for(const Steps& users, size_t k = 0) {
    ++sweeps_;
    std::vector<bool> needed(code_.size());
    for (const size_t user : users) needed[code_[user].inputs[k]] = true;
    for (size_t i = code_.size(); i-- > 0;) {
      needed[i] = needed[i] && !is_outer(i);
      for (const ValueId input : code_[i].used_inputs()) needed[input] = needed[input] || needed[i];
    }
    std::string lines;
    for (const size_t i : steps_where([&](size_t each) { return needed[each]; })) {
      if (code_[i].opcode == Opcode::kScan)
        text_ += fmt::format("  {} carry{}_{}{{}};\n", type_name(code_[i].type), sweeps_, i);
      lines += "    " + definition(i, "at");
    }
    return lines;
  }

  // Declares a struct with a member for each of the steps, and gives the function that fills it with their inputs.
  std::string gather_inputs(const Steps& steps, const std::string& type) {
    std::string members;
    std::string inputs;
    for (const size_t i : steps) {
      members += fmt::format(" {} v{};", type_name(code_[i].type), i);
      inputs += fmt::format("v{}, ", code_[i].inputs[0]);
    }
    text_ += fmt::format("  struct {} {{{} }};\n", type, members);
    return fmt::format("[&](const Place& at) {} {{\n{}    return {}{{{}}};\n  }}", kInline, sweep_for(steps), type,
                       inputs);
  }

  void write_reductions(int stage) {
    const Steps steps =
        steps_where([&](size_t i) { return code_[i].opcode == Opcode::kReduce && stages_[i] == stage; });
    const std::string type = fmt::format("Totals{}", stage);
    const std::string terms = gather_inputs(steps, type);
    std::string identities;
    std::string combined;
    std::string results;
    for (const size_t i : steps) {
      const Instruction& step = code_[i];
      identities += literal(identity_of(step.primitive, step.type), step.type) + ", ";
      combined += fmt::format(" a.v{1} = {0}(a.v{1}, b.v{1});", function_of(step.primitive), i);
      results += fmt::format("  const {0} v{1} = totals{2}.v{1};\n", type_name(step.type), i, stage);
    }
    text_ += fmt::format(
        "  {0} totals{1}{{{2}}};\n  if (!walk.reduce(totals{1}, {3}, []({0}& a, const {0}& b) {{{4} }})) "
        "return;\n{5}",
        type, stage, identities, terms, combined, results);
  }

  void write_stores() {
    if (const Steps steps = steps_where([&](size_t i) { return code_[i].has_effect() && !is_outer(i); });
        !steps.empty()) {
      const std::string compute = gather_inputs(steps, "Results");
      text_ += fmt::format("  walk.each({}, [&](const Place& at, const Results& results) {} {{\n", compute, kInline);
      for (const size_t i : steps) text_ += fmt::format("    {} = results.v{};\n", memory_of(code_[i], "at"), i);
      text_ += "  });\n";
    }
    if (stores_rows(program_)) text_ += "  if (!walk.ends_row()) return;\n";
    for (const size_t i : steps_where([&](size_t each) { return code_[each].has_effect() && is_outer(each); }))
      text_ += fmt::format("  {} = v{};\n", memory_of(code_[i], "walk.start"), code_[i].inputs[0]);
  }

  void write_scatter() {
    const Instruction& step = code_.back();
    const std::string target = memory_of(step, "at, offset");
    std::string value = fmt::format("v{}", step.inputs[0]);
    if (step.opcode == Opcode::kAccumulate)
      value = fmt::format("{}({}, {})", function_of(step.primitive), target, value);
    const std::string offset_lines = sweep_for({code_.size() - 1}, 1);
    const std::string value_lines = sweep_for({code_.size() - 1});
    text_ += fmt::format(
        "  walk.each({0}, [&](const Place& at) {1} {{\n{2}    return v{3};\n"
        "  }}, [&](const Place& at, Int64 offset) {1} {{\n{4}    if (offset != kNoOffset) {5} = {6};\n  }});\n",
        step.slot, kInline, offset_lines, step.inputs[1], value_lines, target, value);
  }

  const Program& program_;
  const std::vector<Instruction>& code_;
  Variant variant_;
  std::vector<int> stages_ = stages_of(program_);
  int sweeps_ = 0;
  std::string text_;
};

}  // namespace

Parts parts_of_code(const Program& program, Variant variant) {
  return {fmt::format("  static constexpr int kRowRank = {}, kTotalsBytes = {};\n", variant.row_rank,
                      totals_bytes(program)),
          CodeWriter(program, variant).body()};
}

}  // namespace foothill::cuda
