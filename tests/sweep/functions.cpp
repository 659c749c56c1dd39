#include "sweep/functions.h"

#include <cmath>

#include "aclnnop/aclnn_ops_math.h"
#include "support/bounds.h"

namespace foothill::test {
namespace {

template <auto PhaseOne, PhaseTwo Launch>
aclnnStatus on_tensor(aclrtStream stream, const View& x, const View& out) {
  return call_on(stream, PhaseOne, Launch, x, out);
}

template <auto PhaseOne, PhaseTwo Launch>
aclnnStatus on_list(aclrtStream stream, const View& x, const View& out) {
  return call_on(stream, PhaseOne, Launch, Views{x}, Views{out});
}

aclnnStatus queue_gelu_erf(aclrtStream stream, const View& x, const View& out) {
  return call_on(stream, PHASES(GeluV2), x, 0, out);
}

aclnnStatus queue_elu(aclrtStream stream, const View& x, const View& out) {
  return call_on(stream, PHASES(Elu), x, Scalar{1}, Scalar{1}, Scalar{1}, out);
}

aclnnStatus queue_softplus(aclrtStream stream, const View& x, const View& out) {
  return call_on(stream, PHASES(Softplus), x, Scalar{1}, Scalar{20}, out);
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// x * weight, where the weight falls faster than x grows.
double gated(double x, double weight) { return weight == 0 ? -0.0 : x * weight; }

double transcendental(double /*x*/) { return kTranscendentalUlps; }
double one_rounding(double /*x*/) { return 0.5; }
double two_roundings(double /*x*/) { return 1.5; }

}  // namespace

const std::vector<Function>& swept_functions() {
  // The slowest come first, so that the threads finish together.
  // clang-format off
  static const std::vector<Function> kFunctions{
      {"tan", on_list<PHASES(ForeachTan)>, tan, transcendental, [](double sine, double cosine) { return sine / cosine; }},
      {"sin", on_tensor<PHASES(Sin)>, sin, transcendental, [](double sine, double) { return sine; }},
      {"cos", on_tensor<PHASES(Cos)>, cos, transcendental, [](double, double cosine) { return cosine; }},
      {"gelu_erf", queue_gelu_erf, [](double x) { return gated(x, erfc(-x / std::numbers::sqrt2) / 2); }, gelu_erf_ulps},
      {"gelu_tanh", on_tensor<PHASES(Gelu)>, [](double x) { return gated(x, logistic(gelu_logit(x))); }, gelu_tanh_ulps},
      {"softplus", queue_softplus, [](double x) { return x > 20 ? x : log1p(exp(x)); }, [](double) { return kSoftplusUlps; }},
      {"silu", on_tensor<PHASES(Silu)>, [](double x) { return gated(x, logistic(x)); }, [](double) { return kSiluUlps; }},
      {"sigmoid", on_tensor<PHASES(Sigmoid)>, logistic, [](double) { return kSigmoidUlps; }},
      {"elu", queue_elu, [](double x) { return x > 0 ? x : expm1(x); }, [](double) { return kEluUlps; }},
      {"erf", on_list<PHASES(ForeachErf)>, erf, transcendental},
      {"erfc", on_list<PHASES(ForeachErfc)>, erfc, transcendental},
      {"asin", on_list<PHASES(ForeachAsin)>, asin, transcendental},
      {"acos", on_list<PHASES(ForeachAcos)>, acos, transcendental},
      {"atan", on_list<PHASES(ForeachAtan)>, atan, transcendental},
      {"sinh", on_list<PHASES(ForeachSinh)>, sinh, transcendental},
      {"cosh", on_list<PHASES(ForeachCosh)>, cosh, transcendental},
      {"tanh", on_tensor<PHASES(Tanh)>, tanh, transcendental},
      {"exp", on_tensor<PHASES(Exp)>, exp, transcendental},
      {"expm1", on_list<PHASES(ForeachExpm1)>, expm1, transcendental},
      {"log", on_tensor<PHASES(Log)>, log, transcendental},
      {"log2", on_list<PHASES(ForeachLog2)>, log2, transcendental},
      {"log10", on_list<PHASES(ForeachLog10)>, log10, transcendental},
      {"log1p", on_list<PHASES(ForeachLog1p)>, log1p, transcendental},
      {"rsqrt", on_tensor<PHASES(Rsqrt)>, [](double x) { return 1 / sqrt(x); }, two_roundings},
      {"sqrt", on_tensor<PHASES(Sqrt)>, sqrt, one_rounding},
      {"reciprocal", on_tensor<PHASES(Reciprocal)>, [](double x) { return 1 / x; }, one_rounding},
  };
  // clang-format on
  return kFunctions;
}

}  // namespace foothill::test
