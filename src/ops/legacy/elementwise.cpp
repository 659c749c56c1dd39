// Legacy operators that work element by element, and their gradients.
#include "ops/legacy/operands.h"

namespace foothill::ops {
namespace {

void legacy_power(const Adapted& call) {
  const Val y = shaped(call.out(), require_broadcast({call.in("x1"), call.in("x2")}));
  // A lone exponent such as 2 has a faster formula.
  call.run(call["x2"].scalar ? "PowTensorScalar" : "PowTensorTensor", {call["x1"], call["x2"], y});
}

void legacy_addcmul(const Adapted& call) {
  for (const In& factor : {call.in("x1"), call.in("x2")}) {
    if (call.in("input_data").type() != kFloat || factor.type() != kInt64) continue;
    refuse(
        "{} is INT64, but beside FLOAT a card has no kernel for that, and reports EZ9999. Evidence: the plug-in's "
        "tests",
        factor.name());
  }
  call.run("Addcmul", {call["input_data"], call["x1"], call["x2"], call["value"], call["y"]});
}

// The base -1 stands for e.
void in_base(const Adapted& call, std::string op, std::vector<Given> inputs) {
  if (const double base = call.real("base"); base > 0) op += fmt::to_string(base);
  inputs.push_back(call["y"]);
  call.run(op, inputs);
}

void legacy_log(const Adapted& call) { in_base(call, "Log", {call["x"]}); }
void legacy_log_add_exp(const Adapted& call) { in_base(call, "LogAddExp", {call["x1"], call["x2"]}); }

void legacy_selu(const Adapted& call) {
  constexpr double kAlpha = 1.6732632423543772;
  constexpr double kScale = 1.0507009873554805;
  if (call.name() == "Selu") return call.run("Elu", {call["x"], kAlpha, kScale, 1, call["y"]});
  call.run("EluBackward", {call["dy"], kAlpha, kScale, 1, true, call["outputs"], call["y"]});
}

void legacy_round(const Adapted& call) {
  if (call.integer("decimals") == 0) return call.run("Round", {call["x"], call["y"]});
  call.run("RoundDecimals", {call["x"], call["decimals"], call["y"]});
}

void masked_fill_copy(const Adapted& call) {
  const In x = call.in("x");
  const In value = call.in("value");
  require_count(value, 1);
  const Shape shape = require_broadcast({x, call.in("mask")});
  call.run("SWhere", {call["mask"], value.reshape({}).to(x.type()), x.broadcast(shape), shaped(call.out(), shape)});
}

void index_fill_by_masks(const Adapted& call) {
  const In x = call.in("x");
  for (const In& assist : {call.in("kept"), call.in("filled")}) require_same_shape(assist, x);
  call.run("SWhere", {call.in("kept").to(kBool), x, call.in("filled").to(x.type()), call["y"]});
}

void legacy_quantize(const Adapted& call) {
  const DType levels = std::array{kInt8, kUInt8, kInt32}[static_cast<size_t>(call.integer("dtype").value)];
  const In scales = call.in("scales");
  const Given zero_points = call.has("zero_points") ? Given(call.in("zero_points").flat()) : nullptr;
  call.run("Quantize",
           {call["x"], scales.flat(), zero_points, levels, scales.count() > 1 ? call["axis"] : 0, call["y"]});
}

}  // namespace

std::vector<Operator> elementwise_adapters() {
  // clang-format off
  return adapters({
      {"Abs", "x -> y", "Abs(x, y)"},
      {"Acos", "x -> y", "Acos(x, y)"},
      {"Acosh", "x -> y", "Acosh(x, y)"},
      {"Asin", "x -> y", "Asin(x, y)"},
      {"Asinh", "x -> y", "Asinh(x, y)"},
      {"Atan", "x -> y", "Atan(x, y)"},
      {"Atanh", "x -> y", "Atanh(x, y)"},
      {"Ceil", "x -> y", "Ceil(x, y)"},
      {"Cos", "x -> y", "Cos(x, y)"},
      {"Cosh", "x -> y", "Cosh(x, y)"},
      {"Erf", "x -> y", "Erf(x, y)"},
      {"Erfc", "x -> y", "Erfc(x, y)"},
      {"Erfinv", "x -> y", "Erfinv(x, y)"},
      {"Exp", "x -> y", "Exp(x, y)"},
      {"Expm1", "x -> y", "Expm1(x, y)"},
      {"FastGelu", "x -> y", "FastGelu(x, y)"},
      {"Floor", "x -> y", "Floor(x, y)"},
      {"Gelu", "x -> y", "Gelu(x, y)"},
      {"HardSigmoid", "x -> y", "Hardsigmoid(x, y)"},
      {"HardSwish", "x -> y", "Hardswish(x, y)"},
      {"Invert", "x -> y", "BitwiseNot(x, y)"},
      {"IsFinite", "x -> y", "IsFinite(x, y)"},
      {"Log1p", "x -> y", "Log1p(x, y)"},
      {"LogicalNot", "x -> y", "LogicalNot(x, y)"},
      {"LogSigmoid", "x -> y", "LogSigmoid(x, y)"},
      {"Mish", "x -> y", "Mish(x, y)"},
      {"Neg", "x -> y", "Neg(x, y)"},
      {"Reciprocal", "x -> y", "Reciprocal(x, y)"},
      {"Relu", "x -> y", "Relu(x, y)"},
      {"Rsqrt", "x -> y", "Rsqrt(x, y)"},
      {"Sigmoid", "x -> y", "Sigmoid(x, y)"},
      {"Sign", "x -> y", "Sign(x, y)"},
      {"Sin", "x -> y", "Sin(x, y)"},
      {"Sinh", "x -> y", "Sinh(x, y)"},
      {"Sqrt", "x -> y", "Sqrt(x, y)"},
      {"Tan", "x -> y", "Tan(x, y)"},
      {"Tanh", "x -> y", "Tanh(x, y)"},
      {"Trunc", "x -> y", "Trunc(x, y)"},
      {"Square", "x -> y", "Mul(x, x, y)"},
      {"Cast", "x -> y; type dst_type", "Cast(x, dst_type, y)"},
      {"Round", "x -> y; int decimals = 0", "Round or RoundDecimals", legacy_round},
      {"Log", "x -> y; float base: -1|2|10, float scale: 1, float shift: 0", "Log, Log2 or Log10", legacy_log},
      {"NanToNum", "x -> y; float nan, float posinf, float neginf", "NanToNum(x, nan, posinf, neginf, y)"},
      {"Quantize", "x, scales, zero_points? -> y; text dtype: torch.qint8|torch.quint8|torch.qint32, int axis", "Quantize", legacy_quantize},

      {"Add", "x1, x2 -> y", "Add(x1, x2, 1, y)"},
      {"Sub", "x1, x2 -> y", "Sub(x1, x2, 1, y)"},
      {"AxpyV2", "x1, x2, alpha -> y", "Add(x1, x2, alpha, y)"},
      {"Mul", "x1, x2 -> y", "Mul(x1, x2, y)"},
      {"RealDiv", "x1, x2 -> y", "Div(x1, x2, y)"},
      {"FloorDiv", "x1, x2 -> y", "FloorDivide(x1, x2, y)"},
      {"FloorMod", "x1, x2 -> y", "RemainderTensorTensor(x1, x2, y)"},
      {"Mod", "x1, x2 -> y", "FmodTensor(x1, x2, y)"},
      {"Maximum", "x1, x2 -> y", "Maximum(x1, x2, y)"},
      {"Minimum", "x1, x2 -> y", "Minimum(x1, x2, y)"},
      {"Atan2", "x1, x2 -> y", "Atan2(x1, x2, y)"},
      {"Xlogy", "x1, x2 -> y", "XLogYTensor(x1, x2, y)"},
      {"Equal", "x1, x2 -> y", "EqTensor(x1, x2, y)"},
      {"NotEqual", "x1, x2 -> y", "NeTensor(x1, x2, y)"},
      {"Less", "x1, x2 -> y", "LtTensor(x1, x2, y)"},
      {"LessEqual", "x1, x2 -> y", "LeTensor(x1, x2, y)"},
      {"Greater", "x1, x2 -> y", "GtTensor(x1, x2, y)"},
      {"GreaterEqual", "x1, x2 -> y", "GeTensor(x1, x2, y)"},
      {"LogicalAnd", "x1, x2 -> y", "LogicalAnd(x1, x2, y)"},
      {"LogicalOr", "x1, x2 -> y", "LogicalOr(x1, x2, y)"},
      {"BitwiseAnd", "x1, x2 -> y", "BitwiseAndTensor(x1, x2, y)"},
      {"BitwiseOr", "x1, x2 -> y", "BitwiseOrTensor(x1, x2, y)"},
      {"BitwiseXor", "x1, x2 -> y", "BitwiseXorTensor(x1, x2, y)"},
      {"LeftShift", "x1, x2 -> y", "LeftShift(x1, x2, y)"},
      {"RightShift", "x1, x2 -> y", "RightShift(x1, x2, y)"},
      {"Pow", "x1, x2 -> y", "PowTensorTensor or PowTensorScalar", legacy_power},
      {"LogAddExp", "x1, x2 -> y; float base: -1|2, float scale: 1, float shift: 0", "LogAddExp or LogAddExp2", legacy_log_add_exp},
      {"IsClose", "x1, x2 -> y; float rtol, float atol, bool equal_nan", "IsClose(x1, x2, rtol, atol, equal_nan, y)"},
      {"Addcmul", "input_data, x1, x2, value -> y", "Addcmul", legacy_addcmul},
      {"Addcdiv", "input_data, x1, x2, value -> y", "Addcdiv(input_data, x1, x2, value, y)"},
      {"Lerp", "start, end, weight -> y", "Lerp(start, end, weight, y)"},
      {"ClipByValue", "x, least, most -> y", "ClampTensor(x, least, most, y)"},
      {"ClipByValueV2", "x, least, most -> y", "ClampTensor(x, least, most, y)"},
      {"Select", "condition, x1, x2 -> y", "SWhere(condition, x1, x2, y)"},
      {"MaskedFill", "x, mask, value -> y", "SWhere", masked_fill_copy},
      {"IndexFillD", "x, kept, filled -> y; tuning dim", "SWhere", index_fill_by_masks},

      {"Swish", "x -> y; float scale: 1", "Silu(x, y)"},
      {"Selu", "x -> y", "Elu, with SELU's constants", legacy_selu},
      {"Elu", "x -> y; float alpha, float scale, float input_scale", "Elu(x, alpha, scale, input_scale, y)"},
      {"CeluV2", "x -> y; float alpha", "Celu(x, alpha, y)"},
      {"LeakyRelu", "x -> y; float negative_slope", "LeakyRelu(x, negative_slope, y)"},
      {"PRelu", "x, weight -> y", "Prelu(x, weight, y)"},
      {"HardShrink", "x -> y; float lambd", "Hardshrink(x, lambd, y)"},
      {"SoftShrink", "x -> y; float lambd", "Softshrink(x, lambd, y)"},
      {"SoftplusV2", "x -> y; float beta, float threshold", "Softplus(x, beta, threshold, y)"},
      {"ThresholdV2D", "x -> y; float threshold, float value", "Threshold(x, threshold, value, y)"},
      {"GLU", "x -> y; int dim", "Glu(x, dim, y)"},

      {"ReluGrad", "dy, x -> y", "ThresholdBackward(dy, x, 0, y)"},
      {"ThresholdGradV2D", "dy, x -> y; float threshold", "ThresholdBackward(dy, x, threshold, y)"},
      {"SigmoidGrad", "outputs, dy -> y", "SigmoidBackward(dy, outputs, y)"},
      {"TanhGrad", "outputs, dy -> y", "TanhBackward(dy, outputs, y)"},
      {"GeluGrad", "dy, x, outputs -> y", "GeluBackward(dy, x, y)"},
      {"FastGeluGrad", "dy, x -> y", "FastGeluBackward(dy, x, y)"},
      {"SiluGrad", "dy, x -> y", "SiluBackward(dy, x, y)"},
      {"SwishGrad", "dy, x, outputs -> y", "SiluBackward(dy, x, y)"},
      {"MishGrad", "dy, x -> y", "MishBackward(dy, x, y)"},
      {"LogSigmoidGrad", "dy, x -> y", "LogSigmoidBackward(dy, x, null, y)"},
      {"HardSigmoidGrad", "dy, x -> y", "HardsigmoidBackward(dy, x, y)"},
      {"HardSwishGrad", "dy, x -> y", "HardswishBackward(dy, x, y)"},
      {"HardtanhGrad", "x, dy -> y; float min_val, float max_val", "HardtanhBackward(dy, x, min_val, max_val, y)"},
      {"HardShrinkGrad", "dy, x -> y; float lambd", "HardshrinkBackward(dy, x, lambd, y)"},
      {"SoftShrinkGrad", "dy, x -> y; float lambd", "SoftshrinkBackward(dy, x, lambd, y)"},
      {"SoftplusV2Grad", "dy, x -> y; float beta, float threshold", "SoftplusBackward(dy, x, beta, threshold, y)"},
      {"LeakyReluGrad", "dy, x -> y; float negative_slope", "LeakyReluBackward(dy, x, negative_slope, false, y)"},
      {"SeluGrad", "dy, outputs -> y", "EluBackward, with SELU's constants", legacy_selu},
      {"EluGradV2", "dy, x -> y; float alpha, float scale, float input_scale, bool is_result", "EluBackward(dy, alpha, scale, input_scale, is_result, x, y)"},
      {"PReluGrad", "dy, x, weight -> dx, dweight", "PreluBackward(dy, x, weight, dx, dweight)"},
      {"GLUGrad", "dy, x -> y; int dim", "GluBackward(dy, x, dim, y)"},
  });
  // clang-format on
}

}  // namespace foothill::ops
