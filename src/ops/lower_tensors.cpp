#include <algorithm>

#include "ops/checks.h"
#include "ops/lowering.h"
#include "ops/programs.h"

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

DType deduce(const Call& call, size_t output) {
  const Rule rule = call.op.rule;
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
    const DType type = call[p].scalar().type();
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
// INT32 one. Those pass, except where the operator's own page is known to forbid it.
void check_coefficient(const Call& call, size_t p, DType deduced) {
  const Scalar& scalar = call[p].scalar();
  if (castable(scalar.type(), deduced)) return;
  if (call.op.basis != Basis::kPage && !is_complex(scalar.type()) && (scalar.real() == 0 || scalar.real() == 1)) return;
  refuse("{} is {}, which cannot be cast to the deduced type {}", call.parameter(p).name, scalar.info->name,
         name_of(deduced));
}

void check_shapes(const Call& call, size_t output) {
  std::array<int64_t, kMaxRank> sizes;  // aligned on the right
  sizes.fill(1);
  size_t rank = 0;
  const auto shape = [&] { return Dims(sizes).last(rank); };
  for (size_t p = 0; p < call.size(); ++p) {
    if (call[p].tensors.empty() || !call.parameter(p).is_input()) continue;
    const Dims own = call[p].tensor().shape();
    const std::span<int64_t> common = std::span(sizes).last(own.size());
    if (!std::ranges::equal(own, common, [](int64_t a, int64_t b) { return a == b || a == 1 || b == 1; })) {
      refuse("{} has shape {}, which does not broadcast with the {} of the inputs before it", call.parameter(p).name,
             to_text(own), to_text(shape()));
    }
    std::ranges::transform(own, common, common.begin(), [](int64_t a, int64_t b) { return a == 1 ? b : a; });
    rank = std::max(rank, own.size());
  }
  const Dims out = call[output].tensor().shape();
  if (!std::ranges::equal(out, shape(), [](int64_t a, int64_t b) { return a == b; })) {
    refuse("{} has shape {}, but it must have the shape that the inputs give, {}", call.parameter(output).name,
           to_text(out), to_text(shape()));
  }
}

}  // namespace

void lower_tensors(const Call& call, Plan& plan) {
  const Rule rule = call.op.rule;
  const size_t output = call.parameter(0).written ? 0 : call.size() - 1;
  const Tensor& out = call[output].tensor();

  check_types_and_formats(call);
  const DType deduced = deduce(call, output);
  if (rule != Rule::kConvert && rule != Rule::kCompare && !castable(deduced, out.type())) {
    refuse("{} is {}, but the result is {}, which cannot be cast to it", call.parameter(output).name,
           name_of(out.type()), name_of(deduced));
  }
  check_ranks_and_outputs(call);
  check_shapes(call, output);

  Operands operands;
  for (size_t p = 0; p < call.size(); ++p) {
    if (!call[p].tensors.empty()) operands.add(plan.view(call, p));
    if (call[p].scalars.empty() || !call.parameter(p).is_input()) continue;
    if (call.parameter(p).role == Role::kCoefficient) check_coefficient(call, p, deduced);
    operands.add(argument_value(call[p].scalar(), deduced, rule));
  }
  if (call.op.check != nullptr) call.op.check(call, plan);
  plan.add_task(formula_program(call, deduced), out, operands.views(), operands.arguments());
}

}  // namespace foothill::ops
