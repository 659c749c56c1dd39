// Selecting, converting and filling.
#include "ops/definitions/families.h"
#include "ops/definitions/formulas.h"

namespace foothill::ops {
namespace {

void check_cast_type(const Call& call, Plan& /*plan*/) {
  const int code = static_cast<int>(call[1].number);
  const TypeInfo* asked = find_type(code);
  if (asked == nullptr) refuse("dtype is {}, which is not an aclDataType", code);
  if (asked != &call[2].tensor().info())
    refuse("out is {}, but it must be dtype, {}", call[2].tensor().info().name, asked->name);
}

void note_strided_complex(const Call& call, Plan& plan) {
  const Tensor& self = call[0].tensor();
  if (call.wants_caveats && is_complex(self.type()) && !self.contiguous()) {
    plan.add_caveat("selfRef is complex and not contiguous, which the manual excludes");
  }
}

}  // namespace

std::vector<Operator> moves() {
  const Parameter target = updated(tensor("selfRef"));
  const Formula second{"{1}", [](Expr /*target*/, Expr source) { return source; }};

  // clang-format off
  return {
      {.name = "SWhere", .header = {"s_where"},
       .parameters = {mask("condition", {kBool, kUInt8}), tensor("self"), tensor("other")},
       .formula = {"{0} ? {1} : {2}", [](Expr condition, Expr x, Expr y) { return select(condition, x, y); }},
       .types = kEveryType},
      {.name = "InplaceMaskedFillScalar", .header = {"masked_fill_scalar"},
       .parameters = {target, mask("mask", {kBool}), coefficient("value")},
       .formula = {"{1} ? {2} : {0}", [](Expr x, Expr chosen, Expr value) { return select(chosen, value, x); }},
       .types = kFloats | kInt8 | kInt32 | kInt64 | kBool},
      {.name = "Cast", .header = {"cast"}, .parameters = {tensor("self"), option("dtype", Form::kDataType)},
       .formula = formulas().identity, .types = kEveryType, .rule = Rule::kConvert, .note = "`out` has the type `dtype`.",
       .check = check_cast_type},
      {.name = "InplaceCopy", .header = {"copy"}, .parameters = {target, tensor("src")}, .formula = second,
       .types = kEveryType, .rule = Rule::kConvert, .guessed = "it converts between types", .check = note_strided_complex},
      {.name = "InplaceFillScalar", .header = {"fill_scalar"}, .parameters = {target, coefficient("value")},
       .formula = second, .types = kUsualTypes},
      {.name = "InplaceZero", .header = {"zero"}, .parameters = {target}, .formula = formulas().zero,
       .types = kUsualTypes | kUInt16},
      {.name = "InplaceOne", .header = guessed("ones"), .parameters = {target},
       .formula = {"1", [](Expr x) { return x.number(1); }}, .types = kRealTypes, .basis = Basis::kClient,
       .guessed = "types"},
  };
  // clang-format on
}

}  // namespace foothill::ops
