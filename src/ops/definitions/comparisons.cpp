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
          .out_types = kAll | types,
          .rule = Rule::kCompare,
          .twin = true,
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
      comparison("EqScalar", guessed("eq_scalar"), eq, kAll, kManual),
      comparison("EqTensor", {"eq_tensor"}, eq, kAll, kClient, "types"),
      comparison("NeScalar", guessed("ne_scalar"), ne, kAll, kManual),
      comparison("NeTensor", {"ne_tensor"}, ne, kAll, kManual),
      comparison("LtScalar", guessed("lt_scalar"), lt, kReal | kU3, kManual),
      comparison("LtTensor", {"lt_tensor"}, lt, kReal, kClient, "types"),
      comparison("LeScalar", guessed("le_scalar"), le, kReal, kClient, "types"),
      comparison("LeTensor", {"le_tensor"}, le, kReal | kUInt16, kManual),
      comparison("GtScalar", {"gt_scalar"}, gt, kReal, kManual, "types"),
      comparison("GtTensor", {"gt_tensor"}, gt, kReal | kU3, kManual),
      comparison("GeScalar", guessed("ge_scalar"), ge, kReal, kClient, "types"),
      comparison("GeTensor", {"ge_tensor"}, ge, kReal, kClient, "types"),
  };
}

}  // namespace foothill::ops
