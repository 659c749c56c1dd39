// The body of a foreach operator: its formula, for one member after another.
#include "lower/values/effects.h"
#include "ops/checks.h"
#include "ops/elementwise/bodies.h"
#include "ops/lists.h"

namespace foothill::ops {
namespace {

// Counted in row-major order.
Val element_at(Val array, int64_t index) {
  while (array.rank() > 0) {
    const int64_t size = array.size(-1);
    array = array.at(-1, index % size);
    index /= size;
  }
  return array;
}

// Stores to the first elements of the target in row-major order. In a strided one they make a box for each axis.
void store_to_start(Val target, const Val& value) {
  if (target.shape() == value.shape()) return store(target, value);
  if (const std::optional<Val> flat = target.view_as({target.count()}))
    return store(flat->slice(0, 0, value.count()).reshape(value.shape()), value);
  for (Val rest = value.reshape({value.count()}); rest.count() > 0;) {
    const int64_t slices = rest.count() / (target.count() / target.size(0));
    const Val box = target.slice(0, 0, slices);
    store(box, rest.slice(0, 0, box.count()).reshape(box.shape()));
    rest = rest.slice(0, box.count(), rest.count() - box.count());
    if (rest.count() > 0) target = target.at(0, slices);
  }
}

void plan_member(const Call& call, size_t member, const Formula& formula, Rule rule) {
  const In x(call, first_list(call), member);
  std::vector<Val> inputs;
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (!parameter.is_input()) continue;
    const size_t index = parameter.role == Role::kPerMember ? member : 0;
    if (parameter.form == Form::kTensorList) {
      const In operand(call, p, member);
      require_same_shape(operand, x, call.op.shape_code);
      inputs.push_back(formula_input(operand, parameter.role, x.type(), rule));
    } else if (parameter.form == Form::kTensor) {
      inputs.push_back(
          formula_input(element_at(call.tensor(p), static_cast<int64_t>(index)), parameter.role, x.type(), rule));
    } else {
      inputs.push_back(formula_input(call, p, index, x.type(), rule));
    }
  }

  const In out(call, output_of(call), member);
  if (out.count() < x.count()) {
    fail(call.op.shape_code, "{} has shape {}, but it must have at least the {} elements of {}", out.name(),
         to_text(out.shape()), x.count(), x.name());
  }
  const Val result = formula_result(formula(inputs), x.type(), x.type(), rule);
  if (call.parameter(output_of(call)).filled) {
    store(fill_target(call, member), result);
  } else {
    store_to_start(out, result.broadcast(x.shape()));
  }
  end_step();
}

}  // namespace

Body memberwise(const Formula& formula, Particulars particulars) {
  const auto plan = [formula, particulars](const Call& call) {
    check_lists(call);
    if (particulars.check != nullptr) particulars.check(call);
    const Formula& chosen = chosen_formula(call, formula, particulars);
    for (size_t m = 0; m < call[first_list(call)].tensors.size(); ++m) plan_member(call, m, chosen, particulars.rule);
  };
  return {.plan = plan, .text = formula.text(), .type_rule = kListsTypeRule, .on_lists = true};
}

}  // namespace foothill::ops
