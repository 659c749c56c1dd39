// The element-wise operators on lists.
#include "ops/elementwise/formulas.h"
#include "ops/elementwise/table.h"
#include "ops/lists.h"

namespace foothill::ops {
namespace {

using enum Source;

constexpr TypeSet kFloatsAndInt32 = kFloats | kInt32;
constexpr size_t kShortList = 50;
constexpr const char* kPlugInItself = "PyTorch's plug-in";
// The pages of the V2 forms exclude strided and empty members.
constexpr Particulars kDenseOnly{.check = note_strided_lists};

TypeSet v2_scalar_types(DType list) {
  if (list == kInt32) return {kInt32, kInt64};
  return {list == kFloat16 ? kFloat16 : kFloat, kDouble};
}

TypeSet held_scalar_types(DType list) { return list == kBFloat16 ? TypeSet{kBFloat16, kFloat} : TypeSet{list}; }

// The ways in which a foreach operator takes its number.
Parameter v2(const char* name) { return {name, Form::kScalar, Role::kCoefficient, kEveryType, v2_scalar_types}; }
Parameter wide(const char* name) { return {name, Form::kScalar, Role::kCoefficient, kEveryType, wide_scalar_types}; }
Parameter held(const char* name, Role role = Role::kCoefficient) {
  Parameter parameter{name, Form::kTensor, role, kEveryType, held_scalar_types};
  parameter.may_be_on_host = true;
  return parameter;
}
Parameter each() { return {"scalars", Form::kScalarList, Role::kPerMember, kEveryType, wide_scalar_types}; }
Parameter each_held() { return held("scalars", Role::kPerMember); }

// A copy converts between FLOAT and the 16-bit floats.
Parameter copies() {
  Parameter parameter = result("out", true);
  parameter.types_with = [](DType list) -> TypeSet {
    if (list == kFloat) return kFloats;
    return kFloats.has(list) ? TypeSet{list, kFloat} : TypeSet{list};
  };
  return parameter;
}

// `op` holds whatever else there is to say of it.
Operator foreach_op(const std::string& name, std::vector<Parameter> parameters, const Formula& formula, TypeSet types,
                    Source source, std::vector<CardRule> accepts, Particulars particulars = {}, Operator op = {}) {
  op.name = "Foreach" + name;
  op.header = foreach_header(name, source != kPage);
  op.parameters = std::move(parameters);
  op.body = memberwise(formula, particulars);
  op.computes = types;
  op.accepts = std::move(accepts);
  op.source = source;
  return op;
}

void check_sqrt_on_950(const Call& call) {
  if (call.soc.chip != Chip::kAscend950) return;
  const size_t members = call[0].tensors.size();
  if (members > kShortList)
    fail(call.op.shape_code, "x has {} members, but {} takes at most {}", members, call.soc.name, kShortList);
  for (size_t m = 0; m < members; ++m) {
    const Tensor& x = *call[0].tensors[m];
    const Tensor& out = *call[1].tensors[m];
    if (out.count() == x.count()) continue;
    fail(call.op.shape_code, "out[{}] has shape {}, but on {} it must have just the {} elements of x[{}]", m,
         to_text(out.shape()), call.soc.name, x.count(), m);
  }
}

Val away_if(Val condition, Val x) { return select(condition, trunc(x) + sign(x), trunc(x)); }
Val fraction(Val x) { return x - trunc(x); }

// By roundMode, from 1.
const std::vector<Formula>& roundings() {
  static const auto& all = *new std::vector<Formula>{
      function("round", Primitive::kRound),
      function("floor", Primitive::kFloor),
      function("ceil", Primitive::kCeil),
      {"half away from zero", [](Val x) { return away_if(abs(fraction(x)) >= 0.5, x); }},
      function("trunc", Primitive::kTrunc),
      {"to odd", [](Val x) { return away_if((abs(fraction(x)) > 0) * equal(fraction(trunc(x) * 0.5), 0), x); }},
      {"fraction", fraction},
  };
  return all;
}

const Formula* rounding_by_mode(const Call& call) {
  const double mode = call.inspect(1).real();
  if (mode < 1 || mode > static_cast<double>(roundings().size())) {
    refuse("roundMode is {}, but it must be from 1 to {}", mode, roundings().size());
  }
  return &roundings()[static_cast<size_t>(mode) - 1];
}

// The mode is in a tensor, so it is known only when the work runs.
Val round_by_held_mode(Val x, Val mode) {
  Val rounded = x;
  double number = 0;
  for (const Formula& rounding : roundings()) rounded = select(equal(mode, ++number), rounding({&x, 1}), rounded);
  return rounded;
}

void note_over_fifty(const Call& call) { note_long_list(call, kShortList); }

constexpr const char* kModesNote =
    "Modes: 1 ties to even, 2 floor, 3 ceil, 4 ties away from zero, 5 toward zero, 6 to odd, 7 the fraction "
    "`x - trunc(x)` (known from clients alone).";

}  // namespace

std::vector<Operator> foreach_forms() {
  using enum Primitive;
  const Formulas& f = formulas();
  const Formula round_off{"{0}, rounded as roundMode says", round_by_held_mode};
  const Parameter x = list("x");
  const Parameter x1 = list("x1");
  const Parameter x2 = list("x2");
  const Parameter x3 = list("x3");

  return {
      foreach_op("Sqrt", {x}, function("sqrt", kSqrt), kFloats, kPage, {tested(kFloats), manual().on(kEveryChip)},
                 {.check = check_sqrt_on_950}, {.shape_code = ACLNN_ERR_INNER_TILING_ERROR}),
      foreach_op("Abs", {x}, function("abs", kAbs), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Acos", {x}, function("acos", kAcos), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Asin", {x}, function("asin", kAsin), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Atan", {x}, function("atan", kAtan), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Cos", {x}, function("cos", kCos), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Cosh", {x}, function("cosh", kCosh), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Erf", {x}, function("erf", kErf), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Erfc", {x}, function("erfc", kErfc), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Exp", {x}, function("exp", kExp), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Expm1", {x}, function("expm1", kExpm1), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Log", {x}, function("log", kLog), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Log10", {x}, function("log10", kLog10), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Log1p", {x}, function("log1p", kLog1p), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Log2", {x}, function("log2", kLog2), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Reciprocal", {x}, f.reciprocal, kFloats, kClient, {tested(kFloats)}),
      foreach_op("Sigmoid", {x}, f.sigmoid, kFloats, kClient, {tested(kFloats)}),
      foreach_op("Sin", {x}, function("sin", kSin), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Sinh", {x}, function("sinh", kSinh), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Tan", {x}, function("tan", kTan), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Tanh", {x}, function("tanh", kTanh), kFloats, kClient, {tested(kFloats)}),
      foreach_op("Neg", {x}, f.neg, kFloatsAndInt32, kClient, {tested(kFloats), sent({kInt32}, kPlugInItself)}),
      foreach_op("Sign", {x}, f.sign, kFloatsAndInt32 | kInt8 | kInt64, kClient,
                 {tested(kFloats | kIndexTypes | kInt8)}),
      foreach_op("Copy", {x, copies()}, f.identity, kRealTypes | kUInt16 | kUInt32, kManual,
                 {tested(kFloatsAndDouble | kIndexTypes | kBool), manual()}, {.rule = Rule::kConvert},
                 {.shape_code = ACLNN_ERR_INNER_TILING_ERROR}),
      foreach_op("ZeroInplace", {filled(x)}, f.zero, kFloatsAndInt32 | kInt16, kManual, {tested(kFloats), manual()}, {},
                 {.shape_code = ACLNN_ERR_INNER_TILING_ERROR}),
      foreach_op("AddListV2", {x1, x2, v2("alpha")}, f.add, kFloatsAndInt32, kPage, {tested(kFloatsAndInt32), manual()},
                 kDenseOnly, {.missing_on = {Chip::kAscend950}, .mutable_output = true}),
      foreach_op("AddList", {x1, x2, held("alpha")}, f.add, kFloatsAndInt32, kClient, {like("ForeachAddListV2")}),
      foreach_op("SubListV2", {x1, x2, v2("alpha")}, f.sub, kFloatsAndInt32, kManual,
                 {tested(kFloatsAndInt32), manual()}, kDenseOnly),
      foreach_op("SubList", {x1, x2, held("alpha")}, f.sub, kFloatsAndInt32, kClient, {like("ForeachSubListV2")}),
      foreach_op("MulList", {x1, x2}, f.mul, kFloatsAndInt32, kClient, {tested(kFloatsAndInt32)}),
      foreach_op("DivList", {x1, x2}, f.div, kFloats, kClient, {tested(kFloats)}),
      foreach_op("MaximumList", {x1, x2}, f.maximum, kFloatsAndInt32, kClient, {sent(kFloatsAndInt32, kPlugInItself)}),
      foreach_op("MinimumList", {x1, x2}, f.minimum, kFloatsAndInt32, kClient, {sent(kFloatsAndInt32, kPlugInItself)}),
      foreach_op("PowList", {x1, x2}, f.power, kFloatsAndInt32, kClient,
                 {tested(kFloats), sent({kInt32}, kPlugInItself)}),
      foreach_op("PowScalarAndTensor", {wide("scalar"), x}, f.power, kFloatsAndInt32, kManual,
                 {tested(kFloats), manual()}),
      foreach_op("AddcmulScalarV2", {x1, x2, x3, v2("scalar")}, f.addcmul, kFloatsAndInt32, kManual,
                 {tested(kFloats), manual()}, kDenseOnly),
      foreach_op("AddcmulScalar", {x1, x2, x3, held("scalar")}, f.addcmul, kFloatsAndInt32, kManual, {manual()}),
      foreach_op("AddcmulScalarList", {x1, x2, x3, each_held()}, f.addcmul, kFloatsAndInt32, kClient,
                 {tested(kFloats)}),
      foreach_op("AddcdivScalarV2", {x1, x2, x3, v2("scalar")}, f.addcdiv, kFloats, kManual,
                 {tested(kFloats), manual()}, kDenseOnly),
      foreach_op("AddcdivScalar", {x1, x2, x3, held("scalar")}, f.addcdiv, kFloats, kClient,
                 {like("ForeachAddcdivScalarV2")}),
      foreach_op("AddcdivScalarList", {x1, x2, x3, each_held()}, f.addcdiv, kFloats, kManual,
                 {tested(kFloats), manual()}),
      foreach_op("LerpScalar", {x1, x2, wide("weight")}, f.lerp, kFloats, kManual, {tested(kFloats), manual()}),
      foreach_op("LerpList", {x1, x2, list("weight")}, f.lerp, kFloats, kManual, {tested(kFloats), manual()}),
      foreach_op("RoundOffNumberV2", {x, option("roundMode", Form::kScalar, {kInt8, kInt64})}, round_off, kFloats,
                 kManual, {tested(kFloats), manual()}, {.choose = rounding_by_mode, .check = note_strided_lists},
                 {.note = kModesNote}),
      foreach_op("RoundOffNumber", {x, {"roundMode", Form::kTensor, Role::kCoefficient, {kInt8}}}, round_off, kFloats,
                 kManual, {manual()}, {}, {.note = kModesNote, .guessed = "any other mode copies x"}),
      foreach_op("AddScalarV2", {x, v2("scalar")}, f.sum, kFloatsAndInt32, kClient, {tested(kFloatsAndInt32)},
                 kDenseOnly),
      foreach_op("AddScalar", {x, held("scalar")}, f.sum, kFloatsAndInt32, kClient, {like("ForeachAddScalarV2")}),
      foreach_op("AddScalarList", {x, each()}, f.sum, kFloatsAndInt32, kManual, {tested(kFloats), manual()}),
      foreach_op("SubScalarV2", {x, v2("scalar")}, f.difference, kFloatsAndInt32, kClient, {tested(kFloatsAndInt32)},
                 kDenseOnly),
      foreach_op("SubScalar", {x, held("scalar")}, f.difference, kFloatsAndInt32, kManual, {manual()}),
      foreach_op("SubScalarList", {x, each()}, f.difference, kFloatsAndInt32, kClient,
                 {tested(kFloats), sent({kInt32}, kPlugInItself)}),
      foreach_op("MulScalarV2", {x, v2("scalar")}, f.mul, kFloatsAndInt32, kManual, {tested(kFloatsAndInt32), manual()},
                 kDenseOnly),
      foreach_op("MulScalar", {x, held("scalar")}, f.mul, kFloatsAndInt32, kManual, {manual()}),
      foreach_op("MulScalarList", {x, each()}, f.mul, kFloatsAndInt32, kClient,
                 {tested(kFloats), sent({kInt32}, kPlugInItself)}),
      foreach_op("DivScalarV2", {x, v2("scalar")}, f.div, kFloats, kClient, {tested(kFloats)}, kDenseOnly),
      foreach_op("DivScalar", {x, held("scalar")}, f.div, kFloats, kManual, {like("ForeachDivScalarV2")}),
      foreach_op("DivScalarList", {x, each()}, f.div, kFloats, kManual, {tested(kFloats), manual()},
                 {.check = note_over_fifty}),
      foreach_op("MaximumScalarV2", {x, v2("scalar")}, f.maximum, kFloatsAndInt32, kClient,
                 {tested(kFloats), sent({kInt32}, kPlugInItself)}, kDenseOnly),
      foreach_op("MaximumScalar", {x, held("scalar")}, f.maximum, kFloatsAndInt32, kClient,
                 {like("ForeachMaximumScalarV2")}),
      foreach_op("MaximumScalarList", {x, each()}, f.maximum, kFloatsAndInt32, kClient, {tested(kFloatsAndInt32)}),
      foreach_op("MinimumScalarV2", {x, v2("scalar")}, f.minimum, kFloatsAndInt32, kClient,
                 {tested(kFloats), sent({kInt32}, kPlugInItself)}, kDenseOnly),
      foreach_op("MinimumScalar", {x, held("scalar")}, f.minimum, kFloatsAndInt32, kManual, {manual()}),
      foreach_op("MinimumScalarList", {x, each()}, f.minimum, kFloatsAndInt32, kClient, {tested(kFloatsAndInt32)}),
      foreach_op("PowScalarV2", {x, v2("scalar")}, f.power, kFloatsAndInt32, kClient,
                 {tested(kFloats), sent({kInt32}, kPlugInItself)},
                 {.choose = cheaper_power, .check = note_strided_lists}),
      foreach_op("PowScalar", {x, held("scalar")}, f.power, kFloatsAndInt32, kManual, {manual()}),
      foreach_op("PowScalarList", {x, each()}, f.power, kFloatsAndInt32, kManual, {tested(kFloats), manual()}),
  };
}

}  // namespace foothill::ops
