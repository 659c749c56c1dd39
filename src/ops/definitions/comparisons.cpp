#include "ops/definitions/families.h"

namespace foothill::ops {
namespace {

Operator comparison(const std::string& name, Header header, const Formula& formula, TypeSet types, Basis basis,
                    const char* guessed = "") {
  const Parameter other = name.ends_with("Scalar") ? scalar("other", types) : tensor("other");
  return {.name = name,
          .header = std::move(header),
          .parameters = {tensor("self"), other},
          .formula = formula,
          .types = types,
          .out_types = kUsualTypes | types,
          .rule = Rule::kCompare,
          .has_inplace_form = true,
          .basis = basis,
          .guessed = guessed};
}

}  // namespace

std::vector<Operator> comparisons() {
  using enum Basis;
  const Formula eq{"{0} == {1}", [](Expr x, Expr y) { return equal(x, y); }};
  const Formula ne{"{0} != {1}", [](Expr x, Expr y) { return not_equal(x, y); }};
  const Formula lt{"{0} < {1}", [](Expr x, Expr y) { return x < y; }};
  const Formula le{"{0} <= {1}", [](Expr x, Expr y) { return x <= y; }};
  const Formula gt{"{0} > {1}", [](Expr x, Expr y) { return x > y; }};
  const Formula ge{"{0} >= {1}", [](Expr x, Expr y) { return x >= y; }};
  return {
      comparison("EqScalar", guessed("eq_scalar"), eq, kUsualTypes, kManual),
      comparison("EqTensor", {"eq_tensor"}, eq, kUsualTypes, kClient, "types"),
      comparison("NeScalar", guessed("ne_scalar"), ne, kUsualTypes, kManual),
      comparison("NeTensor", {"ne_tensor"}, ne, kUsualTypes, kManual),
      comparison("LtScalar", guessed("lt_scalar"), lt, kRealTypes | kWideUnsigned, kManual),
      comparison("LtTensor", {"lt_tensor"}, lt, kRealTypes, kClient, "types"),
      comparison("LeScalar", guessed("le_scalar"), le, kRealTypes, kClient, "types"),
      comparison("LeTensor", {"le_tensor"}, le, kRealTypes | kUInt16, kManual),
      comparison("GtScalar", {"gt_scalar"}, gt, kRealTypes, kManual, "types"),
      comparison("GtTensor", {"gt_tensor"}, gt, kRealTypes | kWideUnsigned, kManual),
      comparison("GeScalar", guessed("ge_scalar"), ge, kRealTypes, kClient, "types"),
      comparison("GeTensor", {"ge_tensor"}, ge, kRealTypes, kClient, "types"),
  };
}

}  // namespace foothill::ops
