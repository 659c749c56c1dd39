#include "api/legacy/attributes.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ops/checks.h"
#include "ops/legacy/signature.h"

namespace foothill::api {
namespace {

// In the order of an Attribute's alternatives, as the functions that set them are named.
constexpr std::array kAttributeKinds{"Bool",     "Int",     "Float",     "String",     "DataType",
                                     "ListBool", "ListInt", "ListFloat", "ListListInt"};

// These choose among a card's engines, for any operator.
constexpr std::string_view kAlwaysTuning = "_exclude_engines _performance_prior";

// A value of the kind that the form takes. Lists are written as "[1 2]".
Attribute parsed(ops::Form form, std::string_view text) {
  using enum ops::Form;
  const auto list = [&]<class T>(T) {
    std::vector<T> values;
    for (const std::string_view word : ops::parts_of(text.substr(1, text.size() - 2), ' '))
      values.push_back(static_cast<T>(ops::number_in(word)));
    return values;
  };
  switch (form) {
    case kText: return std::string(text);
    case kBool: return text == "true";
    case kBoolArray: return list(uint8_t{});
    case kIntArray: return list(int64_t{});
    case kFloatArray: return list(float{});
    case kDataType: return static_cast<aclDataType>(static_cast<int>(ops::number_in(text)));
    case kScalar:
    case kFloat:
    case kDouble: return static_cast<float>(ops::number_in(text));
    default: return static_cast<int64_t>(ops::number_in(text));
  }
}

std::string text_of_attribute(const Attribute& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_enum_v<T>) {
          return fmt::to_string(static_cast<int>(held));
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

bool lists_word(std::string_view words, std::string_view word) {
  return std::ranges::count(ops::parts_of(words, ' '), word) > 0;
}

}  // namespace

void require_known_attributes(const ops::Operator& op, const Attributes& attributes) {
  for (const auto& given : attributes) {
    const std::string& name = given.first;
    const auto takes_it = [&](const ops::Parameter& parameter) {
      return parameter.is_attribute() && name == parameter.name;
    };
    if (std::ranges::any_of(op.parameters, takes_it) || lists_word(op.tuning, name) || lists_word(kAlwaysTuning, name))
      continue;
    ops::refuse("the attribute {} is given, but Foothill does not have it for this operator: see `foothill ops {}`",
                name, op.name);
  }
}

std::optional<Attribute> attribute_for(const ops::Parameter& parameter, const Attributes& attributes) {
  const auto found = attributes.find(parameter.name);
  // Where PyTorch's plug-in gives a string literal, C++ turns it into true. So it has left that attribute as it is.
  const bool is_lost =
      found != attributes.end() && parameter.form == ops::Form::kText && std::holds_alternative<bool>(found->second);
  if (found == attributes.end() || is_lost) {
    static int64_t launches = 0;
    if (parameter.fallback != nullptr && std::string_view(parameter.fallback) == "launches") return launches++;
    if (parameter.fallback != nullptr) return parsed(parameter.form, parameter.fallback);
    if (parameter.optional) return std::nullopt;
    if (!is_lost) ops::refuse("the attribute {} is not given, but it is required", parameter.name);
  }
  const Attribute& value = found->second;
  const size_t kind = parsed(parameter.form, parameter.is_array() ? "[]" : "0").index();
  const bool is_type_code = parameter.form == ops::Form::kDataType && std::holds_alternative<int64_t>(value);
  if (value.index() != kind && !is_type_code) {
    ops::refuse("the attribute {} was set by aclopSetAttr{}, but it must be set by aclopSetAttr{}", parameter.name,
                kAttributeKinds[value.index()], kAttributeKinds[kind]);
  }
  return value;
}

int64_t choice_of(const ops::Parameter& parameter, const Attribute& value) {
  if (parameter.choices == nullptr) return 0;
  const std::vector<std::string_view> choices = ops::parts_of(parameter.choices, '|');
  const auto found =
      std::ranges::find(choices, value, [&](std::string_view text) { return parsed(parameter.form, text); });
  if (found == choices.end()) {
    ops::refuse("the attribute {} is {}, but Foothill has only {}", parameter.name, text_of_attribute(value),
                fmt::join(choices, ", "));
  }
  return found - choices.begin();
}

}  // namespace foothill::api
