#include "ops/legacy/adapted.h"

#include <algorithm>
#include <deque>

#include "lower/planning/scheduler.h"

namespace foothill::ops {
namespace {

// Descriptors for the Vals and the scalars that an aclnn operator is given, since its checks read those.
class InnerArguments {
 public:
  Argument of(const Operator& op, const Parameter& parameter, const Given& given) {
    if (!given.present) {
      if (!parameter.optional) refuse("{} is absent, but it is required", parameter.name);
      return {.present = false};
    }
    if (parameter.holds_tensors()) {
      const TypeSet listed = listed_types(op, parameter);
      const bool widens =
          !parameter.is_list() && given.values.at(0).type() == kInt32 && (listed & kIndexTypes) == TypeSet{kInt64};
      return of_tensors(widens ? std::span(&widened(parameter, given.values[0]), 1) : std::span(given.values));
    }
    if (parameter.has_data_type() || parameter.is_number()) return of_scalar(parameter, given);
    if (given.is_array && !parameter.is_array()) {
      require_length({parameter.name, given.integers}, {1});
      return {.integer = given.integers[0]};
    }
    const bool is_one_of_many = parameter.is_array() && given.scalar.has_value();
    return {.integers = is_one_of_many ? Dims(&given.integer, 1) : Dims(given.integers),
            .text = given.text,
            .integer = given.integer};
  }

  // After the body has run.
  void narrow_outputs() const {
    for (const auto& [output, wide] : wide_outputs_) store(output, wide);
  }

 private:
  const Val& widened(const Parameter& parameter, const Val& x) {
    if (!parameter.written) return values_.emplace_back(x.to(kInt64));
    const Val& wide =
        values_.emplace_back(parameter.is_input() ? stored_copy(x.to(kInt64)) : scratch(x.shape(), kInt64));
    wide_outputs_.emplace_back(x, wide);
    return wide;
  }

  Argument of_tensors(std::span<const Val> values) {
    auto* members = arena_.allocate<const Tensor*>(values.size());
    std::ranges::transform(values, members, [&](const Val& x) {
      return &tensors_.emplace_back(x.shape(), info_of(x.type()).code, nullptr, 0, ACL_FORMAT_ND, Dims(), nullptr);
    });
    return {.tensors = {members, values.size()}, .values = values};
  }

  Argument of_scalar(const Parameter& parameter, const Given& given) {
    if (given.scalar) return {.scalars = kept(*given.scalar), .first = given.place};
    const Val& value = given.values.at(0);
    if (value.count() != 1)
      refuse("{} has shape {}, but it must hold one element", parameter.name, to_text(value.shape()));
    return {.scalars = kept({&info_of(value.type()), {}}), .values = {&values_.emplace_back(value.reshape({})), 1}};
  }

  std::span<const Scalar* const> kept(const Scalar& scalar) {
    const Scalar* copy = arena_.copy(&scalar, 1);
    return {arena_.copy(&copy, 1), 1};
  }

  std::deque<Tensor> tensors_;
  std::deque<Val> values_;
  std::vector<std::pair<Val, Val>> wide_outputs_;
  Arena arena_;
};

}  // namespace

const Operator& operator_to_adapt(std::string_view name) {
  const auto found = std::ranges::find(catalog(), name, &Operator::name);
  if (found == catalog().end()) fail(ACLNN_ERR_INNER, "an adapter names {}, which is no operator", name);
  return *found;
}

Given Adapted::operator[](std::string_view parameter) const {
  const size_t p = call_.op.place_of(parameter);
  const Argument& argument = call_[p];
  if (!argument.present) return nullptr;
  Given given = call_.parameter(p).is_array() ? Given(shape_of(argument.integers)) : Given(argument.integer);
  if (call_.parameter(p).holds_tensors()) given.scalar.reset();
  given.text = argument.text;
  given.integer = argument.integer;
  for (size_t m = 0; m < argument.tensors.size(); ++m) given.values.push_back(call_.tensor(p, m));
  if (!argument.scalars.empty()) {
    given.scalar = *argument.scalars[0];
    given.place = argument.first;
  }
  return given;
}

void Adapted::run(std::string_view op, const std::vector<Given>& arguments) const {
  const Operator& inner = operator_to_adapt(op);
  if (arguments.size() != inner.parameters.size())
    fail(ACLNN_ERR_INNER, "{} is given {} arguments, but it takes {}", op, arguments.size(), inner.parameters.size());
  const size_t notes = Scheduler::current().plan().notes().size();
  try {
    InnerArguments holder;
    std::vector<Argument> resolved;
    resolved.reserve(arguments.size());
    for (size_t p = 0; p < arguments.size(); ++p)
      resolved.push_back(holder.of(inner, inner.parameters[p], arguments[p]));
    const Call inner_call{inner, resolved, call_.soc, call_.checking, true};
    inner.body.plan(inner_call);
    holder.narrow_outputs();
    call_.questions.insert(call_.questions.end(), inner_call.questions.begin(), inner_call.questions.end());
  } catch (const Error& error) {
    fail(error.code(), "it is computed by {}, where {}", inner.function, error.what());
  }
  Scheduler::current().plan().notes().resize(notes);
}

Val Adapted::result(std::string_view op, std::vector<Given> arguments, const Shape& shape, DType type) const {
  Val value = scratch(shape, type);
  arguments.emplace_back(value);
  run(op, arguments);
  return value;
}

}  // namespace foothill::ops
