#include "ops/elementwise/bodies.h"

namespace foothill::ops {

const Formula& chosen_formula(const Call& call, const Formula& usual, const Particulars& particulars) {
  const Formula* chosen = particulars.choose != nullptr ? particulars.choose(call) : nullptr;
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

Val formula_result(const Val& result, DType deduced, DType output, Rule rule) {
  if (rule == Rule::kConvert || rule == Rule::kCompare || !is_integral(result.type())) return result;
  if (category_of(deduced) != Category::kInteger) return result.to(deduced);
  const bool narrower = category_of(output) == Category::kInteger && size_of(output) <= size_of(deduced);
  return result.narrowed(narrower ? output : deduced);
}

}  // namespace foothill::ops
