#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/ScalarOps.h>
#include <dlfcn.h>
#include <torch/headeronly/version.h>

#include <cmath>
#include <map>

#include "peer.h"

namespace foothill::bench::peer {
namespace {

using Tensors = std::vector<at::Tensor>;

at::ScalarType torch_type(aclDataType type) {
  static const std::map<aclDataType, at::ScalarType> kTypes{{ACL_FLOAT, at::kFloat},
                                                            {ACL_FLOAT16, at::kHalf},
                                                            {ACL_BF16, at::kBFloat16},
                                                            {ACL_DOUBLE, at::kDouble},
                                                            {ACL_INT8, at::kChar},
                                                            {ACL_UINT8, at::kByte},
                                                            {ACL_INT16, at::kShort},
                                                            {ACL_INT32, at::kInt},
                                                            {ACL_INT64, at::kLong},
                                                            {ACL_BOOL, at::kBool},
                                                            {ACL_COMPLEX64, at::kComplexFloat},
                                                            {ACL_COMPLEX128, at::kComplexDouble}};
  return kTypes.at(type);
}

at::Tensor uniform(int64_t count, Range range = kPositive, at::ScalarType type = at::kFloat) {
  const int64_t period = std::min<int64_t>(count, 65521);
  const at::Tensor pattern = at::empty({period}).uniform_(range.low, range.high).to(type);
  return pattern.repeat({(count + period - 1) / period}).narrow(0, 0, count);
}

Tensors uniform_list(const std::vector<int64_t>& counts) {
  Tensors list;
  for (const int64_t count : counts) list.push_back(uniform(count));
  return list;
}

struct Operands {
  at::Tensor x, y, z, out, mask, flags;
  at::Scalar factor;
  // What Python passes for a number. The overloads that take a Scalar would go through a temporary.
  at::Tensor wrapped_factor = at::native::wrapped_scalar_tensor(factor);
};

void divide(Operands& o) {
  const bool whole = at::isIntegralType(o.x.scalar_type(), true);
  whole ? at::div_out(o.out, o.x, o.wrapped_factor, "trunc") : at::div_out(o.out, o.x, o.wrapped_factor);
}

#define UNARY(name, function) {name, [](Operands& o) { at::function##_out(o.out, o.x); }}
#define BINARY(name, function, into) {name, [](Operands& o) { at::function##_out(o.into, o.x, o.y); }}

// clang-format off
const std::map<std::string, void (*)(Operands&)> kCases{
    {"Muls", [](Operands& o) { at::mul_out(o.out, o.x, o.wrapped_factor); }},
    {"Divs", divide},
    {"Addcdiv", [](Operands& o) { at::addcdiv_out(o.out, o.x, o.y, o.z, o.factor); }},
    {"ForeachAddListV2", [](Operands& o) { at::add_out(o.out, o.x, o.y, o.factor); }},
    UNARY("ForeachSqrt", sqrt), UNARY("Neg", neg), UNARY("Abs", abs), UNARY("Sign", sign), UNARY("Sqrt", sqrt),
    UNARY("Rsqrt", rsqrt), UNARY("Reciprocal", reciprocal), UNARY("Floor", floor), UNARY("Ceil", ceil),
    UNARY("Round", round), UNARY("Trunc", trunc), UNARY("Exp", exp), UNARY("ForeachExpm1", expm1), UNARY("Log", log),
    UNARY("ForeachLog2", log2), UNARY("ForeachLog10", log10), UNARY("ForeachLog1p", log1p), UNARY("Sin", sin),
    UNARY("Cos", cos), UNARY("ForeachTan", tan), UNARY("ForeachAsin", asin), UNARY("ForeachAcos", acos),
    UNARY("ForeachAtan", atan), UNARY("ForeachSinh", sinh), UNARY("ForeachCosh", cosh), UNARY("Tanh", tanh),
    UNARY("ForeachErf", erf), UNARY("ForeachErfc", erfc), UNARY("Sigmoid", sigmoid), UNARY("Silu", silu),
    UNARY("Hardsigmoid", hardsigmoid), UNARY("Hardswish", hardswish), UNARY("GeluV2", gelu),
    BINARY("Add", add, out), BINARY("Sub", sub, out), BINARY("Mul", mul, out), BINARY("Div", div, out),
    BINARY("PowTensorTensor", pow, out), BINARY("Minimum", minimum, out), BINARY("Maximum", maximum, out),
    BINARY("EqTensor", eq, flags), BINARY("NeTensor", ne, flags), BINARY("LtTensor", lt, flags),
    BINARY("LeTensor", le, flags),
    {"SWhere", [](Operands& o) { at::where_out(o.out, o.mask, o.x, o.y); }},
    {"Relu", [](Operands& o) { at::clamp_min_out(o.out, o.x, 0); }},  // relu's own kernel, with no temporary
    {"Gelu", [](Operands& o) { at::gelu_out(o.out, o.x, "tanh"); }},
    {"LeakyRelu", [](Operands& o) { at::leaky_relu_out(o.out, o.x, o.factor); }},
    {"Elu", [](Operands& o) { at::elu_out(o.out, o.x, o.factor, 1, 1); }},
    {"Softplus", [](Operands& o) { at::softplus_out(o.out, o.x, 1, 20); }},
    {"Threshold", [](Operands& o) { at::threshold_out(o.out, o.x, o.factor, 1); }},
};
// clang-format on

}  // namespace

std::string start(int threads) {
  at::set_num_threads(threads);
  // LLVM's OpenMP spins for 200 ms by default, which would run into Foothill's turn.
  if (void* set_blocktime = dlsym(RTLD_DEFAULT, "kmp_set_blocktime")) reinterpret_cast<void (*)(int)>(set_blocktime)(3);
  return "libtorch " TORCH_VERSION;
}

std::function<Work(const std::string&)> operators(aclDataType type, int64_t count, Range range) {
  const at::ScalarType element = torch_type(type);
  const auto make = [&] { return uniform(count, range, element); };
  at::Scalar factor = at::isIntegralType(element, false) ? at::Scalar(kIntegerFactor) : at::Scalar(kFactor);
  if (type == ACL_BOOL) factor = true;
  const auto mask = [&] { return uniform(count, {0, 2}, at::kByte).to(at::kBool); };
  const auto operands = std::make_shared<Operands>(Operands{make(), make(), make(), make(), mask(), mask(), factor});
  return [operands](const std::string& name) -> Work {
    const auto run = kCases.at(name);
    try {
      run(*operands);
    } catch (const c10::Error&) {
      return {};  // integer addcdiv, for one
    }
    return [operands, run] { run(*operands); };
  };
}

// A factor that is a FLOAT tensor already is the quickest form, since mul_out has nothing to convert.
Work matrix_product(const std::vector<int64_t>& shape, int64_t used, const std::vector<int64_t>& factor_shape) {
  return [x = at::ones(shape).narrow(1, 0, used), out = at::ones(shape).narrow(1, 0, used),
          factor = at::ones(factor_shape)]() mutable { at::mul_out(out, x, factor); };
}

Work small_products(int calls, int64_t count) {
  return [x = uniform(count), outs = uniform_list(std::vector(calls, count)),
          factor = at::full({}, kFactor, at::kFloat)]() mutable {
    for (at::Tensor& out : outs) at::mul_out(out, x, factor);
  };
}

Work list_operator(const std::string& name, int members, int64_t count) {
  const std::vector counts(members, count);
  const Tensors x = uniform_list(counts);
  if (name == "ForeachAddListV2") return [x, y = uniform_list(counts)] { at::_foreach_add_(x, y, 1e-9); };
  if (name == "ForeachSqrt") return [x] { at::_foreach_sqrt_(x); };
  return [x] {
    at::_foreach_mul_(x, kFactor);
    at::_foreach_add_(x, kFactor);
    at::_foreach_sqrt_(x);
  };
}

Optimizers adamw(const std::vector<int64_t>& counts) {
  const Tensors p = uniform_list(counts), g = uniform_list(counts), m = uniform_list(counts), v = uniform_list(counts);
  const Tensors steps(counts.size(), at::full({}, static_cast<double>(AdamW::kStep), at::kFloat));
  const auto foreach = [=] {
    at::_foreach_mul_(p, 1 - AdamW::kRate * AdamW::kDecay);
    at::_foreach_lerp_(m, g, 1 - AdamW::kBeta1);
    at::_foreach_mul_(v, AdamW::kBeta2);
    at::_foreach_addcmul_(v, g, g, 1 - AdamW::kBeta2);
    const Tensors d = at::_foreach_sqrt(v);
    at::_foreach_div_(d, std::sqrt(1 - std::pow(AdamW::kBeta2, AdamW::kStep)));
    at::_foreach_add_(d, AdamW::kEpsilon);
    at::_foreach_addcdiv_(p, m, d, -AdamW::kRate / (1 - std::pow(AdamW::kBeta1, AdamW::kStep)));
  };
  const auto fused = [=] {
    at::_fused_adamw_(p, g, m, v, {}, steps, AdamW::kRate, AdamW::kBeta1, AdamW::kBeta2, AdamW::kDecay, AdamW::kEpsilon,
                      false, false);
  };
  return {foreach, fused};
}

}  // namespace foothill::bench::peer
