// The element-wise operators on lists.
#include "ops/elementwise/formulas.h"
#include "ops/elementwise/table.h"
#include "ops/lists.h"

namespace foothill::ops {
namespace {

using enum Source;

constexpr TypeSet kFloatsAndInt32 = kFloats | kInt32;
constexpr size_t kShortList = 50;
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
                    Source source, Particulars particulars = {}, Operator op = {}) {
  op.name = "Foreach" + name;
  op.header = foreach_header(name, source != kPage);
  op.parameters = std::move(parameters);
  op.body = memberwise(formula, particulars);
  op.computes = types;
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

  std::vector<Operator> all{
      foreach_op("Sqrt", {x}, function("sqrt", kSqrt), kFloats, kPage, {.check = check_sqrt_on_950},
                 {.accepts = {manual().on(kEveryChip)}, .shape_code = ACLNN_ERR_INNER_TILING_ERROR}),
      foreach_op("Abs", {x}, function("abs", kAbs), kFloats, kClient),
      foreach_op("Acos", {x}, function("acos", kAcos), kFloats, kClient),
      foreach_op("Asin", {x}, function("asin", kAsin), kFloats, kClient),
      foreach_op("Atan", {x}, function("atan", kAtan), kFloats, kClient),
      foreach_op("Cos", {x}, function("cos", kCos), kFloats, kClient),
      foreach_op("Cosh", {x}, function("cosh", kCosh), kFloats, kClient),
      foreach_op("Erf", {x}, function("erf", kErf), kFloats, kClient),
      foreach_op("Erfc", {x}, function("erfc", kErfc), kFloats, kClient),
      foreach_op("Exp", {x}, function("exp", kExp), kFloats, kClient),
      foreach_op("Expm1", {x}, function("expm1", kExpm1), kFloats, kClient),
      foreach_op("Log", {x}, function("log", kLog), kFloats, kClient),
      foreach_op("Log10", {x}, function("log10", kLog10), kFloats, kClient),
      foreach_op("Log1p", {x}, function("log1p", kLog1p), kFloats, kClient),
      foreach_op("Log2", {x}, function("log2", kLog2), kFloats, kClient),
      foreach_op("Reciprocal", {x}, f.reciprocal, kFloats, kClient),
      foreach_op("Sigmoid", {x}, f.sigmoid, kFloats, kClient),
      foreach_op("Sin", {x}, function("sin", kSin), kFloats, kClient),
      foreach_op("Sinh", {x}, function("sinh", kSinh), kFloats, kClient),
      foreach_op("Tan", {x}, function("tan", kTan), kFloats, kClient),
      foreach_op("Tanh", {x}, function("tanh", kTanh), kFloats, kClient),
      foreach_op("Neg", {x}, f.neg, kFloatsAndInt32, kClient),
      foreach_op("Sign", {x}, f.sign, kFloatsAndInt32 | kInt8 | kInt64, kClient),
      foreach_op("Copy", {x, copies()}, f.identity, kRealTypes | kUInt16 | kUInt32, kManual, {.rule = Rule::kConvert},
                 {.shape_code = ACLNN_ERR_INNER_TILING_ERROR}),
      foreach_op("ZeroInplace", {filled(x)}, f.zero, kFloatsAndInt32 | kInt16, kManual, {},
                 {.shape_code = ACLNN_ERR_INNER_TILING_ERROR}),
      foreach_op("AddListV2", {x1, x2, v2("alpha")}, f.add, kFloatsAndInt32, kPage, kDenseOnly,
                 {.accepts = {manual()}, .missing_on = {Chip::kAscend950}, .mutable_output = true}),
      foreach_op("AddList", {x1, x2, held("alpha")}, f.add, kFloatsAndInt32, kClient, {}, {.guessed = "types"}),
      foreach_op("SubListV2", {x1, x2, v2("alpha")}, f.sub, kFloatsAndInt32, kManual, kDenseOnly),
      foreach_op("SubList", {x1, x2, held("alpha")}, f.sub, kFloatsAndInt32, kClient, {}, {.guessed = "types"}),
      foreach_op("MulList", {x1, x2}, f.mul, kFloatsAndInt32, kClient),
      foreach_op("DivList", {x1, x2}, f.div, kFloats, kClient),
      foreach_op("MaximumList", {x1, x2}, f.maximum, kFloatsAndInt32, kClient),
      foreach_op("MinimumList", {x1, x2}, f.minimum, kFloatsAndInt32, kClient),
      foreach_op("PowList", {x1, x2}, f.power, kFloatsAndInt32, kClient),
      foreach_op("PowScalarAndTensor", {wide("scalar"), x}, f.power, kFloatsAndInt32, kManual),
      foreach_op("AddcmulScalarV2", {x1, x2, x3, v2("scalar")}, f.addcmul, kFloatsAndInt32, kManual, kDenseOnly),
      foreach_op("AddcmulScalar", {x1, x2, x3, held("scalar")}, f.addcmul, kFloatsAndInt32, kManual),
      foreach_op("AddcmulScalarList", {x1, x2, x3, each_held()}, f.addcmul, kFloatsAndInt32, kClient, {},
                 {.guessed = "types"}),
      foreach_op("AddcdivScalarV2", {x1, x2, x3, v2("scalar")}, f.addcdiv, kFloats, kManual, kDenseOnly),
      foreach_op("AddcdivScalar", {x1, x2, x3, held("scalar")}, f.addcdiv, kFloats, kClient, {}, {.guessed = "types"}),
      foreach_op("AddcdivScalarList", {x1, x2, x3, each_held()}, f.addcdiv, kFloats, kManual),
      foreach_op("LerpScalar", {x1, x2, wide("weight")}, f.lerp, kFloats, kManual),
      foreach_op("LerpList", {x1, x2, list("weight")}, f.lerp, kFloats, kManual),
      foreach_op("RoundOffNumberV2", {x, option("roundMode", Form::kScalar, {kInt8, kInt64})}, round_off, kFloats,
                 kManual, {.choose = rounding_by_mode, .check = note_strided_lists}, {.note = kModesNote}),
      foreach_op("RoundOffNumber", {x, {"roundMode", Form::kTensor, Role::kCoefficient, {kInt8}}}, round_off, kFloats,
                 kManual, {}, {.note = kModesNote, .guessed = "any other mode copies x"}),
  };

  // One number for the call, as a scalar or in a tensor, or one for each member.
  const auto scalar_forms = [&](const std::string& name, const Formula& formula, TypeSet types,
                                std::array<Source, 3> source, Particulars of_v2 = kDenseOnly,
                                Particulars of_list = {}) {
    all.push_back(foreach_op(name + "ScalarV2", {x, v2("scalar")}, formula, types, source[0], of_v2));
    all.push_back(foreach_op(name + "Scalar", {x, held("scalar")}, formula, types, source[1]));
    all.push_back(foreach_op(name + "ScalarList", {x, each()}, formula, types, source[2], of_list));
  };
  scalar_forms("Add", f.sum, kFloatsAndInt32, {kClient, kClient, kManual});
  scalar_forms("Sub", f.difference, kFloatsAndInt32, {kClient, kManual, kClient});
  scalar_forms("Mul", f.mul, kFloatsAndInt32, {kManual, kManual, kClient});
  scalar_forms("Div", f.div, kFloats, {kClient, kManual, kManual}, kDenseOnly, {.check = note_over_fifty});
  scalar_forms("Maximum", f.maximum, kFloatsAndInt32, {kClient, kClient, kClient});
  scalar_forms("Minimum", f.minimum, kFloatsAndInt32, {kClient, kManual, kClient});
  scalar_forms("Pow", f.power, kFloatsAndInt32, {kClient, kManual, kManual},
               {.choose = square_if_two, .check = note_strided_lists});

  return all;
}

}  // namespace foothill::ops
