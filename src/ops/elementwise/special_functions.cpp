// The functions of one or two numbers that only PyTorch's plug-in calls.
#include <limits>
#include <numbers>

#include "ops/elementwise/formulas.h"
#include "ops/elementwise/table.h"

namespace foothill::ops {
namespace {

using std::numbers::ln2, std::numbers::pi;

constexpr double kEndless = std::numeric_limits<double>::infinity();
// Beyond this, x * x + 1 rounds to x * x even in DOUBLE.
constexpr double kDwarfsOne = 1e8;

// An odd function, from its value at abs(x).
Val with_sign_of(const Val& x, const Val& magnitude) {
  return select(equal(x, 0), x, select(x < 0, -magnitude, magnitude));
}

Val acosh(Val x) {
  if (is_complex(x.type())) return x.apply(Primitive::kAcosh);
  return select(x > kDwarfsOne, log(x) + ln2, log1p((x - 1) + sqrt(x - 1) * sqrt(x + 1)));
}

Val asinh(Val x) {
  if (is_complex(x.type())) return x.apply(Primitive::kAsinh);
  const Val a = abs(x);
  return with_sign_of(x, select(a > kDwarfsOne, log(a) + ln2, log1p(a + a * a / (1 + sqrt(1 + a * a)))));
}

Val atanh(Val x) {
  if (is_complex(x.type())) return x.apply(Primitive::kAtanh);
  return with_sign_of(x, 0.5 * log1p(2 * abs(x) / (1 - abs(x))));
}

// Winitzki's estimate, which is within 0.2%, and three steps of Halley's method.
Val erfinv(Val x) {
  constexpr double kFit = 0.147;
  const Val a = abs(x.to(kDouble));
  const Val logarithm = log1p(-a) + log1p(a);
  const Val t = 2 / (pi * kFit) + 0.5 * logarithm;
  Val y = sqrt(max(sqrt(t * t - logarithm / kFit) - t, 0));
  for (int step = 0; step < 3; ++step) {
    const Val excess = select(a < 0.5, y.apply(Primitive::kErf) - a, (1 - a) - erfc(y));
    y = y - excess / (2 * std::numbers::inv_sqrtpi * exp(-(y * y)) + y * excess);
  }
  return with_sign_of(x, select(equal(a, 1), kEndless, y).to(x.type()));
}

Val sinc(Val x) { return select(equal(x, 0), 1, sin(pi * x) / (pi * x)); }

// Equal infinities have no difference.
Val logaddexp(Val first, Val second) {
  const DType type = is_integral(first.type()) ? kDouble : first.type();
  const Val x = first.to(type);
  const Val y = second.to(type);
  return select(equal(x, y), x + ln2, max(x, y) + log1p(exp(-abs(x - y)))).to(first.type());
}

Val logaddexp2(Val x, Val y) { return select(equal(x, y), x + 1, max(x, y) + log1p(pow(2, -abs(x - y))) / ln2); }

Val xlogy(Val x, Val y) { return select(equal(x, 0) > is_nan(y), 0, x * log(y)); }

Val logit(Val x, Val eps) {
  const Val inside = select(eps < 0, x, select(x < eps, eps, select(x > 1 - eps, 1 - eps, x)));
  return log(inside / (1 - inside));
}

Val nan_to_num(Val x, Val nan, Val highest, Val lowest) {
  if (is_integral(x.type())) return x;
  return select(is_nan(x), nan, select(equal(x, kEndless), highest, select(equal(x, -kEndless), lowest, x)));
}

Operator real_function(const char* name, const Formula& formula, std::vector<CardRule> accepts,
                       std::vector<Parameter> parameters = {tensor("self")}, bool has_inplace_form = true) {
  return {.name = name,
          .parameters = std::move(parameters),
          .body = elementwise(formula, {.rule = Rule::kToFloating}),
          .computes = kRealTypes,
          .out_types = kFloatsAndDouble,
          .accepts = std::move(accepts),
          .has_inplace_form = has_inplace_form};
}

Operator complex_function(const char* name, const Formula& formula, std::vector<CardRule> accepts) {
  Operator op = real_function(name, formula, std::move(accepts));
  op.computes = kUsualTypes;
  op.out_types = kFloatsAndDouble | kComplexTypes;
  return op;
}

Operator predicate(const char* name, const Formula& formula, std::vector<CardRule> accepts) {
  return {.name = name,
          .parameters = {tensor("self")},
          .body = elementwise(formula, {.rule = Rule::kCompare}),
          .computes = kRealTypes,
          .out_types = {kBool},
          .accepts = std::move(accepts)};
}

}  // namespace

std::vector<Operator> special_functions() {
  using enum Primitive;
  const Parameter self = tensor("self");
  const Parameter other = tensor("other");
  const Formula weighted_log{"{0} == 0 ? 0 : {0} * log({1})", xlogy};
  // clang-format off
  return known_from(Source::kPlugIn, {
      real_function("Acos", function("acos", kAcos), {tested({kFloat}), documented(kRealTypes.without(kBFloat16))}),
      real_function("Asin", function("asin", kAsin), {tested({kFloat}), documented(kRealTypes)}),
      real_function("Atan", function("atan", kAtan), {tested({kFloat}), documented(kRealTypes)}),
      complex_function("Tan", function("tan", kTan), {tested({kFloat}), documented(kUsualTypes)}),
      complex_function("Cosh", function("cosh", kCosh), {tested(kFloat16And32), documented(kUsualTypes)}),
      complex_function("Sinh", function("sinh", kSinh), {tested(kFloat16And32), documented(kFloat16And32 | kDouble)}),
      complex_function("Acosh", {"acosh({0})", acosh}, {tested({kFloat}), documented(kUsualTypes)}),
      complex_function("Asinh", {"asinh({0})", asinh},
                       {tested({kFloat}), documented(kFloat16And32 | kIntegersAndBool | kComplexTypes)}),
      complex_function("Atanh", {"atanh({0})", atanh},
                       {tested({kFloat}), documented(kFloat16And32 | kIntegersAndBool | kComplexTypes)}),
      real_function("Erf", function("erf", kErf), {tested({kFloat}), documented(kFloatsAndDouble | kInt64 | kBool)}),
      real_function("Erfc", function("erfc", kErfc), {tested({kFloat}), documented(kFloat16And32 | kInt64 | kBool)}),
      real_function("Erfinv", {"erfinv({0})", erfinv}, {tested(kFloat16And32), documented(kFloats | kIntegersAndBool)}),
      real_function("Exp2", {"pow(2, {0})", [](Val x) { return pow(2, x); }},
                    {tested(kFloat16And32), documented(kFloats | kIntegersAndBool)}),
      real_function("Expm1", function("expm1", kExpm1),
                    {printed(kFloats | kInt64 | kBool, "sgl-project/sglang#29011")}),
      complex_function("Log2", function("log2", kLog2), {tested(kFloat16And32), documented(kUsualTypes)}),
      complex_function("Log10", function("log10", kLog10), {tested(kFloat16And32), documented(kUsualTypes)}),
      real_function("Log1p", function("log1p", kLog1p),
                    {tested(kFloat16And32), documented(kFloat16And32 | kIntegersAndBool)}),
      real_function("Sinc", {"sin(pi * {0}) / (pi * {0})", sinc}, {tested(kFloat16And32)}),
      real_function("Atan2", {"atan2({0}, {1})", [](Val y, Val x) { return y.apply(kAtan2, {x}); }},
                    {tested(kFloat16And32), documented(kFloat16And32 | kIntegersAndBool)}, {self, other}),
      {.name = "LogAddExp", .parameters = {self, other},
       .body = elementwise({"log(exp({0}) + exp({1}))", logaddexp}, {.rule = Rule::kTruncate}), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32 | kIndexTypes | kInt16 | kBool)},
       .note = "For an integer or BOOL output it computes in DOUBLE."},
      real_function("LogAddExp2", {"log2(pow(2, {0}) + pow(2, {1}))", logaddexp2},
                    {tested(kFloat16And32), documented(kFloat16And32)}, {self, other}, false),
      real_function("XLogYTensor", weighted_log, {tested({kFloat}), documented(kFloat16And32 | kIntegersAndBool)},
                    {self, other}),
      real_function("XLogYScalarOther", weighted_log, {tested({kFloat}), documented(kFloat16And32 | kIntegersAndBool)},
                    {self, scalar("other", kRealTypes)}),
      real_function("XLogYScalarSelf", weighted_log, {tested({kFloat}), documented(kFloat16And32 | kIntegersAndBool)},
                    {scalar("self", kRealTypes), other}, false),
      real_function("Logit", {"log(p / (1 - p)), where p is {0}, kept {1} from 0 and 1 unless that is negative", logit},
                    {tested({kFloat}), documented(kFloats)},
                    {self, fill("eps", Form::kDouble)}, false),
      predicate("IsFinite", {"isfinite({0})", is_finite},
                {tested(kIndexTypes | kFloat | kInt16), documented(kRealTypes)}),
      predicate("IsPosInf", {"{0} == infinity", [](Val x) { return equal(x.to(kDouble), kEndless); }},
                {tested({kFloat}), documented(kFloats | kIntegersAndBool)}),
      predicate("IsNegInf", {"{0} == -infinity", [](Val x) { return equal(x.to(kDouble), -kEndless); }},
                {tested({kFloat}), documented(kFloats | kIntegersAndBool)}),
      {.name = "Frac", .parameters = {self}, .body = elementwise({"{0} - trunc({0})", [](Val x) { return x - trunc(x); }}),
       .computes = kFloatsAndDouble, .accepts = {tested({kFloat}), documented(kFloat16And32)},
       .has_inplace_form = true},
      {.name = "NanToNum", .parameters = {self, fill("nan", Form::kFloat), fill("posinf", Form::kFloat), fill("neginf", Form::kFloat)},
       .body = elementwise({"{0}, with {1} for NaN, {2} for infinity and {3} for -infinity", nan_to_num}),
       .computes = kRealTypes, .accepts = {tested(kFloats), documented(kFloats | kIntegersAndBool)},
       .has_inplace_form = true},
  });
  // clang-format on
}

}  // namespace foothill::ops
