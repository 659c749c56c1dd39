#include "ops/legacy/adapter.h"

#include <algorithm>

#include "ops/legacy/operands.h"
#include "ops/legacy/signature.h"

namespace foothill::ops {
namespace {

Given literal_in(std::string_view word) {
  if (word == "null") return nullptr;
  if (word == "true" || word == "false") return word == "true";
  if (word.find('.') != std::string_view::npos) return number_in(word);
  if (word[0] != '[') return static_cast<int64_t>(number_in(word));
  Shape numbers;
  for (const std::string_view number : parts_of(word.substr(1, word.size() - 2), ' '))
    numbers.push_back(static_cast<int64_t>(number_in(number)));
  return numbers;
}

constexpr std::string_view kTypeSuffix = ".type";

// An element-wise aclnn operator wants its output in the very shape that its inputs broadcast to.
void fit_output(const Adapted& call, std::string_view output, std::vector<Given>& arguments) {
  std::optional<Shape> shape = Shape();
  for (const Given& input : std::span(arguments).first(arguments.size() - 1)) {
    if (shape && !input.values.empty()) shape = broadcast_shape(*shape, input.values[0].shape());
  }
  if (shape) arguments.back() = shaped(call.out(output), *shape);
}

// The function of an adapter whose text is a call.
std::function<void(const Adapted&)> forwarding(Operator& op, std::string_view text) {
  const size_t open = text.find('(');
  const Operator& target = operator_to_adapt(text.substr(0, open));
  const std::vector<std::string_view> words = parts_of(text.substr(open + 1, text.size() - open - 2), ',');
  if (words.size() != target.parameters.size())
    fail(ACLNN_ERR_INNER, "{} gives {} arguments to {}, which takes {}", op.name, words.size(), target.name,
         target.parameters.size());
  for (const Parameter& parameter : op.parameters) {
    if (parameter.is_attribute() && parameter.choices == nullptr && std::ranges::count(words, parameter.name) == 0)
      fail(ACLNN_ERR_INNER, "{} would ignore its attribute {}", op.name, parameter.name);
  }
  std::vector<std::optional<Given>> literals;
  for (const std::string_view word : words) {
    const bool is_name = std::ranges::count(op.parameters, word, &Parameter::name) > 0 || word.ends_with(kTypeSuffix);
    literals.push_back(is_name ? std::nullopt : std::optional(literal_in(word)));
  }
  op.fault = target.fault;
  return [&target, words, literals](const Adapted& call) {
    std::vector<Given> arguments;
    arguments.reserve(words.size());
    for (size_t p = 0; p < words.size(); ++p) {
      if (words[p].ends_with(kTypeSuffix)) {
        arguments.emplace_back(call.in(words[p].substr(0, words[p].size() - kTypeSuffix.size())).type());
      } else {
        arguments.push_back(literals[p] ? *literals[p] : call[words[p]]);
      }
    }
    if (!target.body.is_composite()) fit_output(call, words.back(), arguments);
    call.run(target.name, arguments);
  };
}

Operator record_of(const Adapter& adapter) {
  Operator op{.name = adapter.name, .computes = kEveryType, .accepts = rules_of_adapter(adapter.name)};
  declare_signature(op, adapter.signature);
  // With types of their own, the tensors after the first are not judged by what is known of that one.
  bool is_first = true;
  for (Parameter& parameter : op.parameters) {
    if (parameter.holds_tensors() && !std::exchange(is_first, false)) parameter.types = kEveryType;
  }
  const std::function<void(const Adapted&)> function =
      adapter.function != nullptr ? adapter.function : forwarding(op, adapter.text);
  const auto plan = [function](const Call& call) {
    require_as_declared(call);
    function(Adapted(call));
  };
  op.body = {.plan = plan, .text = adapter.text, .adapts = true};
  return op;
}

}  // namespace

std::vector<Operator> adapters(std::initializer_list<Adapter> table) {
  std::vector<Operator> records;
  records.reserve(table.size());
  for (const Adapter& adapter : table) records.push_back(record_of(adapter));
  return legacy_only(std::move(records));
}

}  // namespace foothill::ops
