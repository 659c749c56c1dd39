// The body of an element-wise operator: the deduction of its type and shape, and its formula.
#include <algorithm>

#include "lower/values/effects.h"
#include "ops/checks.h"
#include "ops/elementwise/bodies.h"

namespace foothill::ops {
namespace {

// The type that the formula works on.
DType formula_type(const Call& call, const In& out, Rule rule) {
  std::vector<In> tensors;
  std::vector<ScalarIn> scalars;
  for (size_t p = 0; p < call.size(); ++p) {
    if (call.parameter(p).role != Role::kOperand) continue;
    if (!call[p].tensors.empty()) tensors.emplace_back(call, p);
    if (!call[p].scalars.empty()) scalars.emplace_back(call, p);
  }
  if (rule == Rule::kConvert) return tensors.front().type();
  if (rule == Rule::kSameType) require_same_type(out, tensors.front());
  if (rule == Rule::kSameType || rule == Rule::kSameInputs) {
    for (const In& x : tensors) require_same_type(x, tensors.front());
  }

  const DType deduced = deduced_type(tensors, scalars);
  if (!is_integral(deduced)) return deduced;
  if (rule == Rule::kToFloating || (rule == Rule::kTruncate && !is_integral(out.type())))
    return out.type() == DType::kDouble || out.type() == DType::kComplex128 ? DType::kDouble : DType::kFloat;
  return rule == Rule::kToFloat ? DType::kFloat : deduced;
}

// Clients send a default 0 or 1 in the one scalar type they use for everything: INT64 for a BOOL sum, FLOAT for an
// INT32 one. Those pass, unless the operator is strict.
void require_castable_coefficient(const Call& call, size_t p, DType deduced, bool strict) {
  if (castable(call[p].scalar_type(), deduced)) return;
  const Scalar& scalar = call.inspect(p);
  if (!strict && !is_complex(scalar.type()) && (scalar.real() == 0 || scalar.real() == 1)) return;
  refuse("{} is {}, which cannot be cast to the deduced type {}", call.parameter(p).name, scalar.info->name,
         name_of(deduced));
}

std::vector<In> input_tensors(const Call& call) {
  std::vector<In> tensors;
  for (size_t p = 0; p < call.size(); ++p) {
    if (!call[p].tensors.empty() && call.parameter(p).is_input()) tensors.emplace_back(call, p);
  }
  return tensors;
}

// Programs look for PyTorch's refusal, in which integers and a DOUBLE scalar make a Float.
void require_castable_result(const Call& call, DType deduced, const In& out) {
  const auto is_double = [](const In& x) { return x.type() == DType::kDouble; };
  const bool is_widened = deduced == DType::kDouble && std::ranges::none_of(input_tensors(call), is_double);
  require_castable(is_widened ? DType::kFloat : deduced, out.name(), out.type());
}

void plan_elementwise(const Call& call, const Formula& formula, const Particulars& particulars) {
  require_as_declared(call);
  const Rule rule = particulars.rule;
  const In out(call, output_of(call));
  const DType deduced = formula_type(call, out, rule);
  if (rule != Rule::kConvert && rule != Rule::kCompare) require_castable_result(call, deduced, out);
  require_result_shape(out, require_broadcast(input_tensors(call)));

  std::vector<Val> inputs;
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (!call[p].present || !parameter.is_input()) continue;
    if (parameter.role == Role::kCoefficient)
      require_castable_coefficient(call, p, deduced, particulars.strict_coefficient);
    inputs.push_back(parameter.holds_tensors() ? formula_input(call.tensor(p), parameter.role, deduced, rule)
                                               : formula_input(call, p, 0, deduced, rule));
  }
  if (particulars.check != nullptr) particulars.check(call);
  const Val result = chosen_formula(call, formula, particulars)(inputs);
  store(call.parameter(output_of(call)).filled ? fill_target(call) : Val(out),
        formula_result(result, deduced, out.type(), rule));
}

const char* in_words(Rule rule) {
  switch (rule) {
    case Rule::kPromote: return "";
    case Rule::kSameInputs: return "The input tensors have one type.";
    case Rule::kSameType: return "The tensors have one type.";
    case Rule::kToFloating:
      return "Integers and BOOL compute in FLOAT, or in DOUBLE for a DOUBLE or COMPLEX128 output.";
    case Rule::kToFloat: return "Integers and BOOL compute in FLOAT.";
    case Rule::kTruncate:
      return "Integers give a floating output the true result, and an integer output the truncated one.";
    case Rule::kCompare: return "The result is 1 or 0.";
    case Rule::kConvert: return "Any listed type converts to any other.";
  }
  return "";
}

}  // namespace

Body elementwise(const Formula& formula, Particulars particulars) {
  return {.plan = [formula, particulars](const Call& call) { plan_elementwise(call, formula, particulars); },
          .text = formula.text(),
          .type_rule = in_words(particulars.rule)};
}

}  // namespace foothill::ops
