#include "describe.h"

#include <fmt/args.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/dispatch.h"
#include "ops/checks.h"

namespace foothill::tools {
namespace {

using namespace ops;

std::string declaration(const Operator& op, const Parameter& parameter) {
  constexpr std::array kTypes{"aclTensor*", "aclTensorList*", "aclScalar*", "aclScalarList*",
                              "int64_t",    "float",          "bool",       "aclDataType"};
  const bool is_const = parameter.form <= Form::kScalarList && !(parameter.written && op.mutable_output);
  return fmt::format("{}{} {}", is_const ? "const " : "", kTypes[index_of(parameter.form)], parameter.name);
}

std::string types_of(const Operator& op, const Parameter& parameter) {
  if (parameter.types_with == nullptr) return to_text(listed_types(op, parameter));
  std::vector<std::string> cases;
  for (size_t i = 0; i < kTypeCount; ++i) {
    const auto list = static_cast<DType>(i);
    if (op.types.has(list))
      cases.push_back(fmt::format("{} with {} lists", to_text(parameter.types_with(list)), name_of(list)));
  }
  return fmt::to_string(fmt::join(cases, "; "));
}

}  // namespace

std::string header_path(const Operator& op) { return fmt::format("aclnnop/aclnn_{}.h", op.header.name); }

std::string operand_list(const Operator& op) {
  std::vector<std::string> parameters;
  parameters.reserve(op.parameters.size());
  for (const Parameter& parameter : op.parameters) parameters.push_back(declaration(op, parameter));
  return fmt::to_string(fmt::join(parameters, ", "));
}

std::string formula_of(const Operator& op) {
  fmt::dynamic_format_arg_store<fmt::format_context> inputs;
  for (const Parameter& parameter : op.parameters) {
    if (parameter.is_input()) inputs.push_back(parameter.name);
  }
  return fmt::format("{} = {}", std::ranges::find_if(op.parameters, &Parameter::written)->name,
                     fmt::vformat(op.formula.text(), inputs));
}

std::vector<std::string> type_lines(const Operator& op) {
  std::vector<std::pair<std::string, std::string>> groups;
  for (const Parameter& parameter : op.parameters) {
    if (parameter.form > Form::kScalarList) continue;
    const std::string types = types_of(op, parameter);
    const auto same = std::ranges::find(groups, types, &std::pair<std::string, std::string>::second);
    if (same == groups.end()) {
      groups.emplace_back(parameter.name, types);
    } else {
      same->first += fmt::format(", {}", parameter.name);
    }
  }
  std::vector<std::string> lines(groups.size());
  std::ranges::transform(groups, lines.begin(), [](const auto& group) { return group.first + ": " + group.second; });
  return lines;
}

std::string type_rule_of(const Operator& op) {
  if (op.is_foreach()) return "The lists have one type.";
  switch (op.rule) {
    case Rule::kPromote: return "";
    case Rule::kSameInputs: return "The input tensors have one type.";
    case Rule::kSameType: return "The tensors have one type.";
    case Rule::kToFloating:
      return "Integers and BOOL compute in FLOAT, or in DOUBLE for a DOUBLE or COMPLEX128 output.";
    case Rule::kToFloat: return "Integers and BOOL compute in FLOAT.";
    case Rule::kDivide: return "Integers divide truly into a floating output, and truncate into an integer one.";
    case Rule::kCompare: return "The result is 1 or 0.";
    case Rule::kConvert: return "Any listed type converts to any other.";
  }
  return "";
}

std::string products_of(const Operator& op) {
  std::vector<std::string_view> names;
  for (const Chip chip : kChips) {
    if (std::ranges::find(op.missing_on, chip) == op.missing_on.end()) names.push_back(name_of(chip));
  }
  return op.missing_on.empty() ? "all" : fmt::to_string(fmt::join(names, ", "));
}

std::string standing_of(const Operator& op) {
  constexpr std::array kBases{"its whole page in the manual", "the manual, in part", "programs that call it"};
  std::vector<std::string_view> own;
  if (*op.guessed != '\0') own.emplace_back(op.guessed);
  if (op.header.guessed) own.emplace_back("the header's name");
  const std::string known = fmt::format("Known from {}.", kBases[index_of(op.basis)]);
  return own.empty() ? known : fmt::format("{} Foothill's own: {}.", known, fmt::join(own, "; "));
}

}  // namespace foothill::tools
