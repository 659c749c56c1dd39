#include "operators/table.h"

#include <stdexcept>

namespace foothill::test {
namespace {

using namespace formula;
using enum Role;
using enum Rule;
using Parameters = std::vector<Parameter>;

constexpr bool kTwin = true;

const Types kOrdered = kF4 + kI5;
const Types kInexact = kF4 + kComplex;
const Types kF3Int32 = kF3 + Types{ACL_INT32};
const Types kBool{ACL_BOOL};
const Types kSomeIntegers{ACL_INT8, ACL_UINT8, ACL_INT32, ACL_INT64};

const Parameter kSelf{"self", kTensor};
const Parameter kSelfRef{"selfRef", kTensor};
const Parameter kX{"x", kList};

Value exponential(X x) { return function(x, exp, expl, std::exp); }
Value logarithm(X x) { return function(x, log, logl, std::log); }
Value sine(X x) { return function(x, sin, sinl, std::sin); }
Value cosine(X x) { return function(x, cos, cosl, std::cos); }
Value hyperbolic_tangent(X x) { return function(x, tanh, tanhl); }

template <int Mode>
Value rounding(X x) {
  return rounded(x, Mode);
}

class Rows {
 public:
  // Adds the parameter `out` unless the row has its output, and with `twin` a row for the in-place form.
  void put(Operator op, bool twin = false) {
    if (twin) {
      Operator in_place = op;
      in_place.name.insert(0, "Inplace");
      in_place.parameters[0] = kSelfRef;
      all_.push_back(in_place);
    }
    if (op.out_types.empty()) op.out_types = op.types;
    if (!op.in_place() && op.parameters.back().role != kOut)
      op.parameters.push_back({"out", op.is_foreach() ? kOutList : kOut});
    all_.push_back(op);
  }

  void put_foreach(const std::string& name, const Parameters& parameters, Formula formula, const Types& types,
                   int mode = 0) {
    put({"Foreach" + name, parameters, formula, types, kSameType, {}, mode});
  }

  const std::vector<Operator>& all() const { return all_; }

 private:
  std::vector<Operator> all_;
};

// clang-format off
void put_arithmetic(Rows& rows) {
  const Parameter other{"other", kTensor}, number{"other", kScalar}, alpha{"alpha", kCoefficient}, end{"end", kTensor};
  const Parameters addc{kSelf, {"tensor1", kTensor}, {"tensor2", kTensor}, {"value", kCoefficient}};
  rows.put({"Add", {kSelf, other, alpha}, add, kAll}, kTwin);
  rows.put({"Adds", {kSelf, number, alpha}, add, kAll}, kTwin);
  rows.put({"Sub", {kSelf, other, alpha}, sub, kAll}, kTwin);
  rows.put({"Subs", {kSelf, number, alpha}, sub, kAll}, kTwin);
  rows.put({"Rsub", {kSelf, other, alpha}, rsub, kOrdered + kComplex});
  rows.put({"Rsubs", {kSelf, number, alpha}, rsub, kOrdered + kComplex});
  rows.put({"Mul", {kSelf, other}, product, kAll}, kTwin);
  rows.put({"Muls", {kSelf, number}, product, kAll}, kTwin);
  rows.put({"Div", {kSelf, other}, quotient, kAll, kDivide}, kTwin);
  rows.put({"Divs", {kSelf, number}, quotient, kAll, kDivide}, kTwin);
  rows.put({"Addcmul", addc, addcmul, kF4 + kSomeIntegers}, kTwin);
  rows.put({"Addcdiv", addc, addcdiv, kF4 + Types{ACL_INT64}}, kTwin);
  rows.put({"Lerp", {kSelf, end, {"weight", kTensor}}, formula::lerp, kF3, kSameType}, kTwin);
  rows.put({"Lerps", {kSelf, end, {"weight", kCoefficient}}, formula::lerp, kF3, kSameInputs}, kTwin);
  rows.put({"PowTensorScalar", {kSelf, {"exponent", kScalar}}, power, kAll}, kTwin);
  rows.put({"PowScalarTensor", {{"self", kScalar}, {"exponent", kTensor}}, power, kOrdered + kComplex});
  rows.put({"PowTensorTensor", {kSelf, {"exponent", kTensor}}, power, kAll}, kTwin);
  rows.put({"Minimum", {kSelf, other}, minimum, kReal});
  rows.put({"Maximum", {kSelf, other}, maximum, kReal});
  rows.put({"Clamp", {kSelf, {"clipValueMin", kScalar, true}, {"clipValueMax", kScalar, true}}, clamp, kOrdered});
  rows.put({"ClampMin", {kSelf, {"clipValueMin", kScalar}}, maximum, kOrdered});
  rows.put({"ClampMax", {kSelf, {"clipValueMax", kScalar}}, minimum, kOrdered}, kTwin);
  rows.put({"ClampTensor", {kSelf, {"clipValueMin", kTensor, true}, {"clipValueMax", kTensor, true}}, clamp, kOrdered});
  rows.put({"ClampMinTensor", {kSelf, {"clipValueMin", kTensor}}, maximum, kOrdered}, kTwin);
  rows.put({"ClampMaxTensor", {kSelf, {"clipValueMax", kTensor}}, minimum, kOrdered}, kTwin);
}

void put_functions(Rows& rows) {
  rows.put({"Sqrt", {kSelf}, square_root, kAll, kToFloating, kInexact}, kTwin);
  rows.put({"Rsqrt", {kSelf}, reciprocal_root, kAll, kToFloating, kInexact}, kTwin);
  rows.put({"Reciprocal", {kSelf}, reciprocal, kAll, kToFloating, kInexact}, kTwin);
  rows.put({"Neg", {kSelf}, negative, kInexact + Types{ACL_INT8, ACL_INT32, ACL_INT64}}, kTwin);
  rows.put({"Abs", {kSelf}, absolute, kReal, kSameType});
  rows.put({"Sign", {kSelf}, sign, kInexact + Types{ACL_BOOL, ACL_INT32, ACL_INT64}});
  rows.put({"Exp", {kSelf}, exponential, kInexact + Types{ACL_BOOL, ACL_INT64}, kToFloating, kInexact}, kTwin);
  rows.put({"Log", {kSelf}, logarithm, kAll, kToFloating, kInexact}, kTwin);
  rows.put({"Sin", {kSelf}, sine, kAll, kToFloating, kInexact}, kTwin);
  rows.put({"Cos", {kSelf}, cosine, kAll, kToFloat, kInexact}, kTwin);
  rows.put({"Tanh", {kSelf}, hyperbolic_tangent, kF3 + kI5 + kBool, kToFloat, kF3}, kTwin);
  rows.put({"Round", {kSelf}, &rounding<1>, kF4 + Types{ACL_INT32, ACL_INT64}, kSameType}, kTwin);
  rows.put({"Floor", {kSelf}, &rounding<2>, kOrdered + kU3, kSameType}, kTwin);
  rows.put({"Ceil", {kSelf}, &rounding<3>, kOrdered + kU3, kSameType}, kTwin);
  rows.put({"Trunc", {kSelf}, &rounding<5>, kF3, kSameType}, kTwin);
  rows.put({"LogicalNot", {kSelf}, [](X x) { return truth(x.real() == 0); }, kReal, kCompare}, kTwin);
}

void put_activations(Rows& rows) {
  const Parameters gelu_v2{{"x", kTensor}, {"approximate", kMode}, {"y", kOut}};
  rows.put({"Sigmoid", {kSelf}, sigmoid, kAll, kToFloating, kInexact}, kTwin);
  rows.put({"Silu", {kSelf}, silu, kF3, kSameType});
  rows.put({"Relu", {kSelf}, [](X x) { return maximum(x, x.like(0)); }, kF3 + kSomeIntegers, kSameType}, kTwin);
  rows.put({"Gelu", {kSelf}, gelu_tanh, kF3, kSameType});
  rows.put({"GeluV2", gelu_v2, gelu_erf, kF3, kSameType});
  rows.put({"GeluV2", gelu_v2, gelu_tanh, kF3, kSameType, {}, 1});
  rows.put({"Hardsigmoid", {kSelf}, hardsigmoid, kF3Int32}, kTwin);
  rows.put({"Hardswish", {kSelf}, hardswish, kF3}, kTwin);
  rows.put({"LeakyRelu", {kSelf, {"negativeSlope", kCoefficient}}, leaky_relu, kF4}, kTwin);
  rows.put({"Elu", {kSelf, {"alpha", kSetting}, {"scale", kSetting}, {"inputScale", kSetting}}, elu, kF4}, kTwin);
  rows.put({"Softplus", {kSelf, {"beta", kSetting}, {"threshold", kSetting}}, softplus, kF3});
  rows.put({"Threshold", {kSelf, {"threshold", kScalar}, {"value", kCoefficient}},
            [](X x, X limit, X value) { return x.real() > limit.real() ? x : value; }, kF3 + kI5}, kTwin);
}

void put_comparisons(Rows& rows) {
  const auto both_forms = [&](const std::string& name, Formula formula, const Types& with_scalar, const Types& with_tensor) {
    rows.put({name + "Scalar", {kSelf, {"other", kScalar}}, formula, with_scalar, kCompare, with_scalar + kAll}, kTwin);
    rows.put({name + "Tensor", {kSelf, {"other", kTensor}}, formula, with_tensor, kCompare, with_tensor + kAll}, kTwin);
  };
  both_forms("Eq", [](X x, X y) { return truth(x.number == y.number); }, kAll, kAll);
  both_forms("Ne", [](X x, X y) { return truth(x.number != y.number); }, kAll, kAll);
  both_forms("Lt", [](X x, X y) { return truth(x.real() < y.real()); }, kReal + kU3, kReal);
  both_forms("Le", [](X x, X y) { return truth(x.real() <= y.real()); }, kReal + Types{ACL_UINT16},
 kReal + Types{ACL_UINT16});
  both_forms("Gt", [](X x, X y) { return truth(x.real() > y.real()); }, kReal, kReal + kU3);
  both_forms("Ge", [](X x, X y) { return truth(x.real() >= y.real()); }, kReal, kReal);
}

void put_moves(Rows& rows) {
  rows.put({"SWhere", {{"condition", kMask}, kSelf, {"other", kTensor}},
            [](X condition, X x, X y) { return condition.real() != 0 ? x : y; }, kAny});
  rows.put({"InplaceMaskedFillScalar", {kSelfRef, {"mask", kMask}, {"value", kCoefficient}},
            [](X x, X mask, X value) { return mask.real() != 0 ? value : x; },
            kF3 + Types{ACL_INT8, ACL_INT32, ACL_INT64, ACL_BOOL}});
  rows.put({"Cast", {kSelf, {"dtype", kOutType}}, same, kAny, kConvert});
  rows.put({"InplaceCopy", {kSelfRef, {"src", kTensor}}, second, kAny, kConvert});
  rows.put({"InplaceFillScalar", {kSelfRef, {"value", kCoefficient}}, second, kAll});
  rows.put({"InplaceZero", {kSelfRef}, zero, kAll + Types{ACL_UINT16}});
  rows.put({"InplaceOne", {kSelfRef}, [](X x) { return x.like(1); }, kReal});
}

void put_foreach_functions(Rows& rows) {
  const std::initializer_list<std::pair<const char*, Value (*)(X)>> functions{
      {"Sqrt", square_root}, {"Abs", absolute}, {"Reciprocal", reciprocal}, {"Sigmoid", sigmoid}, {"Exp", exponential},
      {"Log", logarithm}, {"Sin", sine}, {"Cos", cosine}, {"Tanh", hyperbolic_tangent},
      {"Acos", [](X x) { return function(x, acos, acosl); }}, {"Asin", [](X x) { return function(x, asin, asinl); }},
      {"Atan", [](X x) { return function(x, atan, atanl); }}, {"Tan", [](X x) { return function(x, tan, tanl); }},
      {"Cosh", [](X x) { return function(x, cosh, coshl); }}, {"Sinh", [](X x) { return function(x, sinh, sinhl); }},
      {"Erf", [](X x) { return function(x, erf, erfl); }}, {"Erfc", [](X x) { return function(x, erfc, erfcl); }},
      {"Log2", [](X x) { return function(x, log2, log2l); }}, {"Log10", [](X x) { return function(x, log10, log10l); }},
      {"Expm1", [](X x) { return function(x, expm1, expm1l); }},
      {"Log1p", [](X x) { return function(x, log1p, log1pl); }}};
  for (const auto& [name, formula] : functions) rows.put_foreach(name, {kX}, formula, kF3);
  rows.put_foreach("Neg", {kX}, negative, kF3Int32);
  rows.put_foreach("Sign", {kX}, sign, kF3Int32 + Types{ACL_INT8, ACL_INT64});
  rows.put_foreach("Copy", {kX}, same, kReal + Types{ACL_UINT16, ACL_UINT32});
  rows.put_foreach("ZeroInplace", {kX}, zero, kF3Int32 + Types{ACL_INT16});
  int mode = 0;
  for (const auto formula : {&rounding<1>, &rounding<2>, &rounding<3>, &rounding<4>, &rounding<5>, &rounding<6>, &rounding<7>}) {
    rows.put_foreach("RoundOffNumberV2", {kX, {"roundMode", kScalarMode}}, formula, kF3, ++mode);
    rows.put_foreach("RoundOffNumber", {kX, {"roundMode", kHeldMode}}, formula, kF3, mode);
  }
}

void put_foreach_arithmetic(Rows& rows) {
  const Parameter x1{"x1", kList}, x2{"x2", kList}, x3{"x3", kList};
  const Parameter scalar{"scalar", kListScalar}, held{"scalar", kHeldScalar};
  const std::initializer_list<std::pair<std::string, Formula>> binary{
      {"Add", sum}, {"Sub", difference}, {"Mul", product}, {"Div", quotient}, {"Maximum", maximum},
      {"Minimum", minimum}, {"Pow", power}};
  for (const auto& [name, formula] : binary) {
    const Types& types = name == "Div" ? kF3 : kF3Int32;
    rows.put_foreach(name + "ScalarV2", {kX, scalar}, formula, types);
    rows.put_foreach(name + "Scalar", {kX, held}, formula, types);
    rows.put_foreach(name + "ScalarList", {kX, {"scalars", kScalarList}}, formula, types);
    if (name != "Add" && name != "Sub") rows.put_foreach(name + "List", {x1, x2}, formula, types);
  }
  for (const auto& [name, formula] : {std::pair{std::string("Add"), &add}, {"Sub", &sub}}) {
    rows.put_foreach(name + "ListV2", {x1, x2, {"alpha", kListScalar}}, formula, kF3Int32);
    rows.put_foreach(name + "List", {x1, x2, {"alpha", kHeldScalar}}, formula, kF3Int32);
  }
  for (const auto& [name, formula] : {std::pair{std::string("Addcmul"), &addcmul}, {"Addcdiv", &addcdiv}}) {
    const Types& types = name == "Addcdiv" ? kF3 : kF3Int32;
    rows.put_foreach(name + "ScalarV2", {x1, x2, x3, scalar}, formula, types);
    rows.put_foreach(name + "Scalar", {x1, x2, x3, held}, formula, types);
    rows.put_foreach(name + "ScalarList", {x1, x2, x3, {"scalars", kHeldScalars}}, formula, types);
  }
  rows.put_foreach("PowScalarAndTensor", {scalar, kX}, power, kF3Int32);
  rows.put_foreach("LerpScalar", {x1, x2, {"weight", kListScalar}}, formula::lerp, kF3);
  rows.put_foreach("LerpList", {x1, x2, {"weight", kList}}, formula::lerp, kF3);
}
// clang-format on

}  // namespace

const std::vector<Operator>& operator_table() {
  static const Rows kRows = [] {
    Rows rows;
    for (const auto family : {put_arithmetic, put_functions, put_activations, put_comparisons, put_moves,
                              put_foreach_functions, put_foreach_arithmetic}) {
      family(rows);
    }
    return rows;
  }();
  return kRows.all();
}

const Operator& find_operator(std::string_view title) {
  for (const Operator& op : operator_table()) {
    if (op.title() == title) return op;
  }
  throw std::invalid_argument("the table has no row " + std::string(title));
}

}  // namespace foothill::test
