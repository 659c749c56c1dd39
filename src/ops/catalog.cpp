#include <algorithm>

#include "core/float_mode.h"
#include "ops/checks.h"
#include "ops/definitions/families.h"
#include "ops/lowering.h"

namespace foothill::ops {
namespace {

Operator twin_of(Operator op) {
  op.name.insert(0, "Inplace");
  op.parameters[0].name = "selfRef";
  op.parameters[0].written = true;
  return op;
}

// What a definition leaves unsaid.
Operator completed(Operator op) {
  if (std::ranges::none_of(op.parameters, &Parameter::written)) op.parameters.push_back(result("out", op.is_foreach()));
  if (op.is_foreach()) op.missing_on.insert(op.missing_on.begin(), {Chip::kTraining, Chip::kInference, Chip::kEdge});
  if (op.lower == nullptr) op.lower = op.is_foreach() ? lower_lists : lower_tensors;
  op.function = "aclnn" + op.name;
  return op;
}

std::vector<Operator> collect() {
  std::vector<Operator> all;
  for (const auto family : kFamilies) {
    for (const Operator& op : family()) {
      all.push_back(completed(op));
      if (op.has_inplace_form) all.push_back(completed(twin_of(op)));
    }
  }
  return all;
}

}  // namespace

const std::vector<Operator>& catalog() {
  // Never destroyed: queued tasks point to the names.
  static const auto& all = *new std::vector<Operator>(collect());
  return all;
}

void plan_call(const Call& call, Plan& plan) {
  if (std::ranges::find(call.op.missing_on, call.soc.chip) != call.op.missing_on.end()) {
    refuse("{} ({}) does not have this operator; FOOTHILL_SOC picks the product", call.soc.name,
           name_of(call.soc.chip));
  }
  const DefaultFloatMode float_mode;
  plan.start(call);
  call.op.lower(call, plan);
}

}  // namespace foothill::ops
