// The body of an element-wise operator: the deduction of its type and shape, and its formula.
#include <algorithm>

#include "lower/values/effects.h"
#include "ops/checks.h"
#include "ops/elementwise/bodies.h"

namespace foothill::ops {
namespace {

bool is_operand_tensor(const Call& call, size_t p) {
  return call.parameter(p).role == Role::kOperand && !call[p].tensors.empty();
}

DType combined(const Call& call, size_t p, DType so_far, DType type, std::optional<DType> result) {
  if (!result) {
    refuse("{} is {}, which has no common data type with the {} of the other inputs", call.parameter(p).name,
           name_of(type), name_of(so_far));
  }
  return *result;
}

DType deduce(const Call& call, size_t output, Rule rule) {
  size_t first = 0;
  while (!is_operand_tensor(call, first)) ++first;
  DType deduced = call[first].tensor().type();
  if (rule == Rule::kConvert) return deduced;
  if (rule == Rule::kSameType) check_same_type(call, output, first);

  for (size_t p = first + 1; p < call.size(); ++p) {
    if (!is_operand_tensor(call, p)) continue;
    if (rule == Rule::kSameType || rule == Rule::kSameInputs) check_same_type(call, p, first);
    const DType type = call[p].tensor().type();
    deduced = combined(call, p, deduced, type, promote(deduced, type));
  }
  for (size_t p = 0; p < call.size(); ++p) {
    if (call.parameter(p).role != Role::kOperand || call[p].scalars.empty()) continue;
    const DType type = call[p].scalar_type();
    deduced = combined(call, p, deduced, type, promote_with_scalar(deduced, type));
  }

  const DType out = call[output].tensor().type();
  if (!is_integral(deduced)) return deduced;
  if (rule == Rule::kToFloating || (rule == Rule::kDivide && !is_integral(out))) {
    return out == DType::kDouble || out == DType::kComplex128 ? DType::kDouble : DType::kFloat;
  }
  return rule == Rule::kToFloat ? DType::kFloat : deduced;
}

// Clients send a default 0 or 1 in the one scalar type they use for everything: INT64 for a BOOL sum, FLOAT for an
// INT32 one. Those pass, unless the operator is strict.
void check_coefficient(const Call& call, size_t p, DType deduced, bool strict) {
  if (castable(call[p].scalar_type(), deduced)) return;
  const Scalar& scalar = call.inspect(p);
  if (!strict && !is_complex(scalar.type()) && (scalar.real() == 0 || scalar.real() == 1)) return;
  refuse("{} is {}, which cannot be cast to the deduced type {}", call.parameter(p).name, scalar.info->name,
         name_of(deduced));
}

void check_shapes(const Call& call, size_t output) {
  Shape shape;
  for (size_t p = 0; p < call.size(); ++p) {
    if (call[p].tensors.empty() || !call.parameter(p).is_input()) continue;
    const Dims own = call[p].tensor().shape();
    const std::optional<Shape> common = broadcast_shape(shape, own);
    if (!common) {
      refuse("{} has shape {}, which does not broadcast with the {} of the inputs before it", call.parameter(p).name,
             to_text(own), to_text(shape));
    }
    shape = *common;
  }
  const Dims out = call[output].tensor().shape();
  if (!std::ranges::equal(out, shape)) {
    refuse("{} has shape {}, but it must have the shape that the inputs give, {}", call.parameter(output).name,
           to_text(out), to_text(shape));
  }
}

void plan_elementwise(const Call& call, const Formula& formula, const Particulars& particulars) {
  const Rule rule = particulars.rule;
  const size_t output = output_of(call);
  const DType out_type = call[output].tensor().type();

  check_types_and_formats(call);
  const DType deduced = deduce(call, output, rule);
  if (rule != Rule::kConvert && rule != Rule::kCompare) check_castable(deduced, call.parameter(output).name, out_type);
  check_ranks_and_outputs(call);
  check_shapes(call, output);

  std::vector<Val> inputs;
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (!call[p].present || !parameter.is_input()) continue;
    if (parameter.role == Role::kCoefficient) check_coefficient(call, p, deduced, particulars.strict_coefficient);
    inputs.push_back(parameter.holds_tensors() ? formula_input(call.tensor(p), parameter.role, deduced, rule)
                                               : formula_input(call, p, 0, deduced, rule));
  }
  if (particulars.check != nullptr) particulars.check(call);
  const Val result = chosen_formula(call, formula, particulars)(inputs);
  store(call.tensor(output), formula_result(result, deduced, out_type, rule));
}

const char* in_words(Rule rule) {
  switch (rule) {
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

}  // namespace

Body elementwise(const Formula& formula, Particulars particulars) {
  return {.plan = [formula, particulars](const Call& call) { plan_elementwise(call, formula, particulars); },
          .text = formula.text(),
          .type_rule = in_words(particulars.rule)};
}

}  // namespace foothill::ops
