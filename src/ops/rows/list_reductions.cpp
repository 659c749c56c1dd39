// The two foreach operators that reduce.
#include "ops/composite/composite.h"
#include "ops/lists.h"
#include "ops/rows/families.h"
#include "ops/rows/p_norm.h"

namespace foothill::ops {
namespace {

void foreach_norm(const std::vector<In>& x, ScalarIn order, const std::vector<Out>& out) {
  for (size_t m = 0; m < x.size(); ++m) {
    if (out[m].count() == 0)
      refuse("{} has shape {}, but it must have room for one element", out[m].name(), to_text(out[m].shape()));
    Val first = out[m];
    while (first.rank() > 0) first = first.at(0, 0);
    // Totals cost a second task and scratch memory, which pays only where threads or other members share the work.
    const bool is_one_row = x.size() == 1 && x[m].count() <= kReductionRun && x[m].contiguous();
    store(first, is_one_row ? p_norm(x[m].flat(), order, Axes{0}).reshape({}) : p_norm(x[m], order, total));
    end_step();
  }
}

// x - x is 0 for a finite x and NaN for any other, so a sum of those says whether all were finite.
void non_finite_check_and_unscale(const std::vector<InOut>& grads, InOut found_inf, In inverse_scale) {
  const Val sums = scratch({std::ssize(grads)}, kFloat);
  int64_t count = 0;
  for (const InOut& grad : grads) {
    if (grad.count() == 0) continue;
    const Val x = grad.to(kFloat);
    store(grad, x * inverse_scale.reshape({}));
    store_total(sums.at(0, count++), Primitive::kAdd, x - x, Order::kMemory);  // NOLINT(misc-redundant-expression)
    end_step();
  }
  if (count > 0) store(found_inf, select(total(Primitive::kAdd, sums.slice(0, 0, count)), 1, found_inf));
}

void check_unscale(const Call& call) {
  constexpr size_t kMostGradients = 256;
  check_lists(call);
  note_strided_lists(call);
  note_long_list(call, kMostGradients);
}

Body on_lists(Body body) {
  body.on_lists = true;
  body.type_rule = kListsTypeRule;
  return body;
}

}  // namespace

std::vector<Operator> list_reductions() {
  // clang-format off
  return {
      {.name = "ForeachNorm", .header = foreach_header("Norm"),
       .parameters = {"x", {"scalar", Form::kScalar, Role::kCoefficient, kEveryType, wide_scalar_types}, "out"},
       .body = on_lists(composite("out = pow(sum(pow(abs(x), scalar)), 1 / scalar)", foreach_norm, check_lists)),
       .computes = kFloats, .accepts = {tested(kFloats), manual()},
       .note = "It writes the first element of each member of `out`. The order may be any number, 0 and the "
               "infinities too.",
       .guessed = "orders other than 1 and 2; an empty member gives 0"},
      {.name = "ForeachNonFiniteCheckAndUnscale", .header = foreach_header("NonFiniteCheckAndUnscale"),
       .parameters = {"scaledGrads", {"foundInf", {kFloat}}, {"invScale", {kFloat}}},
       .body = on_lists(composite("scaledGrads = scaledGrads * invScale", non_finite_check_and_unscale, check_unscale)), .computes = kFloats,
       .accepts = {tested({kFloat}), manual()},
       .note = "`foundInf` becomes 1 if any element was infinite or NaN, and otherwise keeps its value."},
  };
  // clang-format on
}

}  // namespace foothill::ops
