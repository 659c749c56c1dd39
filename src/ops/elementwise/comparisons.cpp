#include "ops/elementwise/table.h"

namespace foothill::ops {
namespace {

Operator comparison(const std::string& name, Header header, Form other, const Formula& formula, TypeSet types,
                    Source source, std::vector<CardRule> accepts) {
  return {.name = name,
          .header = std::move(header),
          .parameters = {tensor("self"), {"other", other, Role::kOperand}},
          .body = elementwise(formula, {.rule = Rule::kCompare}),
          .computes = types,
          .out_types = kUsualTypes | types,
          .accepts = std::move(accepts),
          .has_inplace_form = true,
          .source = source};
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
      comparison("EqScalar", guessed("eq_scalar"), kScalar, eq, kUsualTypes, kManual,
                 {tested(kFloat16And32 | kIndexTypes), manual()}),
      comparison("EqTensor", {"eq_tensor"}, kTensor, eq, kUsualTypes, kClient,
                 {tested(kFloat16And32), documented(kUsualTypes.without(kDouble)), presumed({kDouble})}),
      comparison("NeScalar", guessed("ne_scalar"), kScalar, ne, kUsualTypes, kManual,
                 {tested(kFloat16And32 | kUInt8), manual()}),
      comparison("NeTensor", {"ne_tensor"}, kTensor, ne, kUsualTypes, kManual, {tested(kFloats | kInt32), manual()}),
      comparison("LtScalar", guessed("lt_scalar"), kScalar, lt, kRealTypes | kWideUnsigned, kManual,
                 {tested(kFloat16And32 | kDouble | kBool), manual()}),
      comparison("LtTensor", {"lt_tensor"}, kTensor, lt, kRealTypes, kClient,
                 {tested(kFloat16And32 | kBool), documented(kFloats | kIntegersAndBool), presumed({kDouble})}),
      comparison("LeScalar", guessed("le_scalar"), kScalar, le, kRealTypes | kUInt16, kClient,
                 {tested(kFloat16And32 | kInt32), documented(kRealTypes | kUInt16)}),
      comparison("LeTensor", {"le_tensor"}, kTensor, le, kRealTypes | kUInt16, kManual,
                 {tested(kFloat16And32 | kIndexTypes), manual()}),
      comparison("GtScalar", {"gt_scalar"}, kScalar, gt, kRealTypes, kManual,
                 {tested(kFloat16And32 | kIndexTypes | kDouble | kBool), documented(kFloats | kIntegersAndBool)}),
      comparison("GtTensor", {"gt_tensor"}, kTensor, gt, kRealTypes | kWideUnsigned, kManual,
                 {tested(kFloat16And32 | kBool), manual()}),
      comparison("GeScalar", guessed("ge_scalar"), kScalar, ge, kRealTypes, kClient,
                 {tested(kFloat16And32 | kIndexTypes | kDouble | kBool), documented(kRealTypes)}),
      comparison("GeTensor", {"ge_tensor"}, kTensor, ge, kRealTypes, kClient,
                 {tested(kFloat16And32 | kBool), documented(kRealTypes)}),
  };
}

}  // namespace foothill::ops
