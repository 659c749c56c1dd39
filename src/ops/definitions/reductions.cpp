// The two foreach operators that reduce. Partial results go through the call's scratch memory.
#include <cmath>

#include "ops/definitions/families.h"
#include "ops/lowering.h"
#include "ops/programs.h"

namespace foothill::ops {
namespace {

constexpr size_t kMostGradients = 256;

Tensor vector_of(int64_t count) { return {{&count, 1}, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, {}, nullptr}; }

Expr load(ProgramBuilder& builder, DType type, bool single = false) {
  return {builder, builder.load(builder.add_operand(type, single ? Level::kTask : Level::kElement))};
}

// What a pass over a member gathers. The sums are in DOUBLE, which keeps 100M elements well within 1e-6.
enum class Pass : uint8_t { kCount, kSum, kSquares, kLargest, kSmallest, kScaledPowers };

// Operands: x, for kScaledPowers the scale, then the total. That pass takes p as its argument.
const Program& pass_program(const Call& call, DType type, Pass pass) {
  const Variant variant = Variant{type}.add_option(static_cast<unsigned>(pass));
  return cached_program(&call.op, nullptr, variant, [&](ProgramBuilder& builder) {
    const Expr x = load(builder, type).to(kFloat);
    Expr term = abs(x);
    if (pass == Pass::kCount) term = not_equal(x, 0);
    if (pass == Pass::kSquares) term = x.to(kDouble) * x.to(kDouble);
    if (pass == Pass::kScaledPowers) {
      term = pow(term.to(kDouble) / load(builder, kDouble, true), Expr(builder, builder.argument(kDouble)));
    }
    Primitive combine = Primitive::kAdd;
    if (pass == Pass::kLargest) combine = Primitive::kMax;
    if (pass == Pass::kSmallest) combine = Primitive::kMin;
    builder.total(builder.add_operand(kDouble, Level::kTask), combine, term.id());
  });
}

// Operands: the total, the scale, then out. The argument is p. With no `pass`, the norm of nothing.
const Program& root_program(const Call& call, DType type, std::optional<Pass> pass) {
  const Variant variant = Variant{type}.add_option(pass ? static_cast<unsigned>(*pass) + 1 : 0);
  return cached_program(&call.op, &call.op.formula, variant, [&](ProgramBuilder& builder) {
    const Expr total = load(builder, kDouble);
    const Expr scale = load(builder, kDouble);
    const Expr p(builder, builder.argument(kDouble));
    Expr norm = pass ? total : total.number(0);
    if (pass == Pass::kSquares) norm = sqrt(total);
    // A scale of 0, infinity or NaN is the norm itself.
    if (pass == Pass::kScaledPowers) norm = select(equal(scale / scale, 1), scale * pow(total, 1 / p), scale);
    builder.store(builder.add_operand(type), norm.id());
  });
}

Pass pass_for(double p) {
  if (std::isinf(p)) return p > 0 ? Pass::kLargest : Pass::kSmallest;
  if (p == 0) return Pass::kCount;
  if (p == 1) return Pass::kSum;
  return p == 2 ? Pass::kSquares : Pass::kScaledPowers;
}

void lower_norm(const Call& call, Plan& plan) {
  check_lists(call, plan);
  const DType type = call[0].tensor().type();
  const double p = call[1].scalar().real();
  if (std::isnan(p)) refuse("scalar is NaN, but it must be the order of a norm");
  const std::array order{Value::of(p)};
  const Pass pass = pass_for(p);
  const Tensor one = vector_of(1);

  for (size_t m = 0; m < call[0].tensors.size(); ++m) {
    const View x = plan.view(call, 0, m);
    const Tensor& out = *call[2].tensors[m];
    if (out.count() == 0)
      refuse("out[{}] has shape {}, but it must have room for one element", m, to_text(out.shape()));
    const View total{plan.add_scratch(sizeof(double))};
    const View scale{plan.add_scratch(sizeof(double))};
    if (pass == Pass::kScaledPowers) {
      // Dividing by the element that dominates keeps every power in range.
      plan.add_task(pass_program(call, type, p > 0 ? Pass::kLargest : Pass::kSmallest), *x.tensor,
                    std::array{x, scale});
      plan.add_task(pass_program(call, type, pass), *x.tensor, std::array{x, scale, total}, order);
    } else {
      plan.add_task(pass_program(call, type, pass), *x.tensor, std::array{x, total});
    }
    const Program& root = root_program(call, type, x.tensor->count() > 0 ? std::optional(pass) : std::nullopt);
    plan.add_task(root, one, std::array{total, scale, View{plan.place(2, m)}}, order);
  }
}

// x - x is 0 for a finite x and NaN for any other, so a sum of those says whether all were finite.
void lower_unscale(const Call& call, Plan& plan) {
  check_lists(call, plan);
  const DType type = call[0].tensor().type();
  const Program& unscale = cached_program(&call.op, nullptr, Variant{type}.add_option(0), [&](ProgramBuilder& builder) {
    const Expr x = load(builder, type).to(kFloat);
    builder.store(0, (x * load(builder, kFloat, true)).id());
    builder.total(builder.add_operand(kFloat, Level::kTask), Primitive::kAdd,
                  (x - x).id());  // NOLINT(misc-redundant-expression)
  });
  const Program& gather = cached_program(&call.op, nullptr, Variant{}.add_option(1), [](ProgramBuilder& builder) {
    const Expr sum = load(builder, kFloat);
    builder.total(builder.add_operand(kFloat, Level::kTask), Primitive::kAdd, sum.id());
  });
  const Program& raise = cached_program(&call.op, nullptr, Variant{}.add_option(2), [](ProgramBuilder& builder) {
    const Expr found = load(builder, kFloat);
    builder.store(0, select(load(builder, kFloat), 1, found).id());
  });

  constexpr int64_t kSize = sizeof(float);
  const View total{plan.add_scratch(kSize)};
  const Place sums = plan.add_scratch(kSize * std::ssize(call[0].tensors));
  int64_t count = 0;
  for (size_t m = 0; m < call[0].tensors.size(); ++m) {
    const View x = plan.view(call, 0, m);
    if (x.tensor->count() == 0) continue;
    plan.add_task(unscale, *x.tensor,
                  std::array{x, View{plan.place(2)}, View{{.offset = sums.offset + kSize * count++}}});
  }
  if (count == 0) return;
  plan.add_task(gather, vector_of(count), std::array{View{sums}, total});
  plan.add_task(raise, vector_of(1), std::array{View{plan.place(1)}, total});
}

void note_unscale_limits(const Call& call, Plan& plan) {
  note_strided_lists(call, plan);
  note_long_list(call, plan, kMostGradients);
}

}  // namespace

std::vector<Operator> reductions() {
  // clang-format off
  return {
      {.name = "ForeachNorm", .header = foreach_header("Norm"),
       .parameters = {list("x"), {"scalar", Form::kScalar, Role::kCoefficient, kEveryType, wide_scalar_types}},
       .formula = Formula::described("pow(sum(pow(abs({0}), {1})), 1 / {1})"), .types = kFloats,
       .note = "It writes the first element of each member of `out`. The order may be any number, 0 and the "
               "infinities too.",
       .guessed = "orders other than 1 and 2; an empty member gives 0", .lower = lower_norm},
      {.name = "ForeachNonFiniteCheckAndUnscale", .header = foreach_header("NonFiniteCheckAndUnscale"),
       .parameters = {updated(list("scaledGrads")), updated(option("foundInf", Form::kTensor, {kFloat})),
                      {"invScale", Form::kTensor, Role::kCoefficient, {kFloat}}},
       .formula = Formula::described("{0} * {1}"), .types = kFloats,
       .note = "`foundInf` becomes 1 if any element was infinite or NaN, and otherwise keeps its value.",
       .check = note_unscale_limits, .lower = lower_unscale},
  };
  // clang-format on
}

}  // namespace foothill::ops
