#include "ops/elementwise/bodies.h"

#include "lower/values/moves.h"

namespace foothill::ops {

const Formula& chosen_formula(const Call& call, const Formula& usual, const Particulars& particulars) {
  const Formula* chosen = particulars.choose != nullptr ? particulars.choose(call) : nullptr;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is part of the operator's record
  return chosen != nullptr ? *chosen : usual;
}

Val formula_input(const Val& tensor, Role role, DType deduced, Rule rule) {
  if (rule == Rule::kConvert) return tensor;
  return (role == Role::kMask ? tensor.to(DType::kBool) : tensor).to(compute_type(deduced));
}

Val formula_input(const Call& call, size_t p, size_t member, DType deduced, Rule rule) {
  const DType compute = compute_type(deduced);
  return call.scalar(p, member, rule == Rule::kCompare || is_integral(deduced) ? deduced : compute, compute);
}

Val fill_target(const Call& call, size_t member) {
  const Tensor& out = *call[output_of(call)].tensors[member];
  Val target = call.tensor(output_of(call), member);
  if (out.contiguous() || out.distinct()) return target;
  for (const int axis : axes_between(0, out.rank())) {
    if (out.strides()[axis] == 0) target = target.slice(axis, 0, 1);
  }
  const Tensor rest(target.shape(), out.info().code, out.strides().data(), 0, ACL_FORMAT_ND, {}, nullptr);
  if (rest.distinct()) return target;
  // Only an indexed store may name an element twice: a plain one would be fused with the tasks that read this view.
  return take(target, 0, positions(target.size(0)));
}

Val formula_result(const Val& result, DType deduced, DType output, Rule rule) {
  if (rule == Rule::kConvert || rule == Rule::kCompare || !is_integral(result.type())) return result;
  if (category_of(deduced) != Category::kInteger) return result.to(deduced);
  const bool narrower = category_of(output) == Category::kInteger && size_of(output) <= size_of(deduced);
  return result.narrowed(narrower ? output : deduced);
}

}  // namespace foothill::ops
