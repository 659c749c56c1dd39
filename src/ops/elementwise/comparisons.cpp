#include "ops/elementwise/table.h"

namespace foothill::ops {
namespace {

Operator comparison(const std::string& name, Header header, Form other, const Formula& formula, TypeSet types,
                    Source source, const char* guessed = "") {
  return {.name = name,
          .header = std::move(header),
          .parameters = {tensor("self"), {"other", other, Role::kOperand}},
          .body = elementwise(formula, {.rule = Rule::kCompare}),
          .computes = types,
          .out_types = kUsualTypes | types,
          .has_inplace_form = true,
          .source = source,
          .guessed = guessed};
}

}  // namespace

std::vector<Operator> comparisons() {
  using enum Source;
  using Form::kScalar, Form::kTensor;
  const Formula eq{"{0} == {1}", [](Val x, Val y) { return equal(x, y); }};
  const Formula ne{"{0} != {1}", [](Val x, Val y) { return not_equal(x, y); }};
  const Formula lt{"{0} < {1}", [](Val x, Val y) { return x < y; }};
  const Formula le{"{0} <= {1}", [](Val x, Val y) { return x <= y; }};
  const Formula gt{"{0} > {1}", [](Val x, Val y) { return x > y; }};
  const Formula ge{"{0} >= {1}", [](Val x, Val y) { return x >= y; }};
  return {
      comparison("EqScalar", guessed("eq_scalar"), kScalar, eq, kUsualTypes, kManual),
      comparison("EqTensor", {"eq_tensor"}, kTensor, eq, kUsualTypes, kClient, "types"),
      comparison("NeScalar", guessed("ne_scalar"), kScalar, ne, kUsualTypes, kManual),
      comparison("NeTensor", {"ne_tensor"}, kTensor, ne, kUsualTypes, kManual),
      comparison("LtScalar", guessed("lt_scalar"), kScalar, lt, kRealTypes | kWideUnsigned, kManual),
      comparison("LtTensor", {"lt_tensor"}, kTensor, lt, kRealTypes, kClient, "types"),
      comparison("LeScalar", guessed("le_scalar"), kScalar, le, kRealTypes, kClient, "types"),
      comparison("LeTensor", {"le_tensor"}, kTensor, le, kRealTypes | kUInt16, kManual),
      comparison("GtScalar", {"gt_scalar"}, kScalar, gt, kRealTypes, kManual, "types"),
      comparison("GtTensor", {"gt_tensor"}, kTensor, gt, kRealTypes | kWideUnsigned, kManual),
      comparison("GeScalar", guessed("ge_scalar"), kScalar, ge, kRealTypes, kClient, "types"),
      comparison("GeTensor", {"ge_tensor"}, kTensor, ge, kRealTypes, kClient, "types"),
  };
}

}  // namespace foothill::ops
