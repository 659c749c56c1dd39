#include "describe.h"

#include <fmt/args.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/dispatch.h"
#include "ops/card/verdict.h"
#include "ops/legacy/signature.h"
#include "pytorch_names.h"

namespace foothill::tools {
namespace {

using namespace ops;

std::string declaration(const Operator& op, const Parameter& parameter) {
  const bool is_const = parameter.is_pointer() && !(parameter.written && op.mutable_output);
  return fmt::format("{}{} {}", is_const ? "const " : "", c_type_of(parameter.form), parameter.name);
}

std::string types_of(const Operator& op, const Parameter& parameter) {
  if (parameter.types_with == nullptr) return to_text(listed_types(op, parameter));
  std::vector<std::string> cases;
  for (const DType list : op.computes.members())
    cases.push_back(fmt::format("{} with {} lists", to_text(parameter.types_with(list)), name_of(list)));
  return fmt::to_string(fmt::join(cases, "; "));
}

}  // namespace

std::string_view c_type_of(Form form) {
  switch (form) {
    case Form::kTensor: return "aclTensor*";
    case Form::kTensorList: return "aclTensorList*";
    case Form::kScalar: return "aclScalar*";
    case Form::kScalarList: return "aclScalarList*";
    case Form::kIntArray: return "aclIntArray*";
    case Form::kBoolArray: return "aclBoolArray*";
    case Form::kFloatArray: return "aclFloatArray*";
    case Form::kText: return "char*";
    case Form::kInt64Value:
    case Form::kInt64: return "int64_t";
    case Form::kInt: return "int";
    case Form::kInt8: return "int8_t";
    case Form::kBool: return "bool";
    case Form::kDataType: return "aclDataType";
    case Form::kFloat: return "float";
    case Form::kDouble: return "double";
  }
  return "";
}

std::string header_path(const Operator& op) { return fmt::format("aclnnop/aclnn_{}.h", op.header.name); }

std::string operand_list(const Operator& op) {
  std::vector<std::string> parameters;
  parameters.reserve(op.parameters.size());
  for (const Parameter& parameter : op.parameters) parameters.push_back(declaration(op, parameter));
  return fmt::to_string(fmt::join(parameters, ", "));
}

std::string legacy_signature(const Operator& op) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> attributes;
  for (const Parameter& parameter : op.parameters) {
    std::string text = parameter.holds_tensors() ? "" : std::string(word_for(parameter.form)) + ' ';
    text += fmt::format("{}{}", parameter.name, parameter.is_list() ? "..." : parameter.optional ? "?" : "");
    if (parameter.choices != nullptr) text += fmt::format(": {}", parameter.choices);
    if (parameter.fallback != nullptr) text += fmt::format(" = {}", parameter.fallback);
    if (parameter.is_attribute()) attributes.push_back(text);
    if (!parameter.is_attribute() && parameter.role != Role::kResult) inputs.push_back(text);
    if (parameter.written) outputs.push_back(text);
  }
  if (!op.tuning.empty()) attributes.push_back("tuning " + op.tuning);
  return fmt::format("{}{}-> {}{}{}", fmt::join(inputs, ", "), inputs.empty() ? "" : " ", fmt::join(outputs, ", "),
                     attributes.empty() ? "" : "; ", fmt::join(attributes, ", "));
}

std::string formula_of(const Operator& op) {
  if (op.body.is_composite() || op.legacy)
    return op.inplace_form_of.empty() ? op.body.text : op.inplace_form_of + ", with selfRef as its output too";
  fmt::dynamic_format_arg_store<fmt::format_context> inputs;
  for (const Parameter& parameter : op.parameters) {
    if (parameter.is_input()) inputs.push_back(parameter.name);
  }
  return fmt::format("{} = {}", std::ranges::find_if(op.parameters, &Parameter::written)->name,
                     fmt::vformat(op.body.text, inputs));
}

std::vector<std::string> type_lines(const Operator& op) {
  std::vector<std::pair<std::string, std::string>> groups;
  for (const Parameter& parameter : op.parameters) {
    if (!parameter.has_data_type()) continue;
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

std::string nullable_of(const Operator& op) {
  std::vector<const char*> names;
  for (const Parameter& parameter : op.parameters) {
    if (parameter.optional) names.push_back(parameter.name);
  }
  return names.empty() ? "" : fmt::format("May be null: {}.", fmt::join(names, ", "));
}

std::string pytorch_line(const ops::Operator& op) {
  if (op.legacy) return "";
  const std::vector<std::string> names = pytorch_names_of(op);
  return names.empty() ? "" : fmt::format("PyTorch: `{}`", fmt::join(names, "`, `"));
}

std::string chips_of(const Operator& op) {
  std::vector<std::string_view> names;
  for (const Chip chip : kChips) {
    if (has_operator(chip, op)) names.push_back(name_of(chip));
  }
  return op.missing_on.empty() ? "all" : fmt::to_string(fmt::join(names, ", "));
}

std::string source_of(const Operator& op) {
  constexpr std::array kSources{"its whole page in the manual", "the manual, in part", "programs that call it",
                                "its call in PyTorch's plug-in, and what PyTorch computes",
                                "the operators that resemble it"};
  std::vector<std::string_view> own;
  if (op.has_guessed_signature()) own.emplace_back("the signature, which is a guess");
  if (*op.guessed != '\0') own.emplace_back(op.guessed);
  if (op.header.guessed && !op.legacy) own.emplace_back("the header's name");
  const std::string known = fmt::format("Defined from {}.", kSources[index_of(op.source)]);
  return own.empty() ? known : fmt::format("{} Foothill's own: {}.", known, fmt::join(own, "; "));
}

}  // namespace foothill::tools
