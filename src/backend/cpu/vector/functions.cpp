// FLOAT's exponentials, logarithms and error functions, for the target that FOOTHILL_TARGET names.
//
// All but exp and erfc work in DOUBLE, where a short polynomial leaves little more than the final rounding. That is
// faster than SLEEF, which carries each value as a pair of FLOATs. Every target does the same IEEE operations.
#include <limits>
#include <numbers>

#include "backend/cpu/vector/erfc.h"
#include "ir/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;
using std::numbers::log10e;

constexpr hn::ScalableTag<double> kDoubles;
constexpr hn::RebindToUnsigned<decltype(kDoubles)> kLongs;
using D = hn::Vec<decltype(kDoubles)>;

HWY_INLINE D all(double value) { return hn::Set(kDoubles, value); }

// e^x + offset, for |x| up to 700. With an offset of -1 nothing cancels.
HWY_INLINE D exp_plus(D x, double offset) {
  const D shifter = all(0x1.8p52 + 1023);
  const D shifted = hn::MulAdd(x, all(log2e), shifter);
  const D r = hn::NegMulAdd(hn::Sub(shifted, shifter), all(ln2), x);
  const D scale = hn::BitCast(kDoubles, hn::ShiftLeft<52>(hn::BitCast(kLongs, shifted)));
  const D series = polynomial(r, 1, 1 / 2., 1 / 6., 1 / 24., 1 / 120., 1 / 720., 1 / 5040., 1 / 40320.);
  return hn::MulAdd(hn::Mul(scale, r), series, offset == 0 ? scale : hn::Add(scale, all(offset)));
}

HWY_INLINE D expm1_of(D x) { return hn::CopySign(exp_plus(at_least(at_most(x, 100), -100), -1), x); }

HWY_INLINE D sinh_of(D x) {
  const D growth = exp_plus(at_most(hn::Abs(x), 100), -1);
  return hn::CopySign(hn::Mul(all(0.5), hn::Add(growth, hn::Div(growth, hn::Add(growth, all(1))))), x);
}

HWY_INLINE D cosh_of(D x) {
  const D power = exp_plus(at_most(hn::Abs(x), 100), 0);
  return hn::MulAdd(all(0.5), power, hn::Div(all(0.5), power));
}

HWY_INLINE D tanh_of(D x) {
  const D growth = exp_plus(at_most(hn::Abs(hn::Add(x, x)), 100), -1);
  return hn::CopySign(hn::Div(growth, hn::Add(growth, all(2))), x);
}

// In the base where these are the logarithms of 2 and of e. x is 2^n m, with m within a factor of sqrt(2) of 1, and
// ln(m) is 2 atanh((m - 1) / (m + 1)).
HWY_INLINE D logarithm(D x, double of_2, double of_e) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto bits = [](double value) HWY_ATTR { return hn::BitCast(kLongs, all(value)); };
  const auto least_m = bits(std::numbers::sqrt2 / 2);
  const auto raised = hn::Add(hn::BitCast(kLongs, x), hn::Sub(bits(1), least_m));
  const D n = hn::Sub(hn::BitCast(kDoubles, hn::Or(hn::ShiftRight<52>(raised), bits(0x1p52))), all(0x1p52 + 1023));
  const D m = hn::BitCast(kDoubles, hn::Add(hn::AndNot(bits(-kInfinity), raised), least_m));
  const D s = hn::Div(hn::Sub(m, all(1)), hn::Add(m, all(1)));
  const D series = polynomial(hn::Mul(s, s), 2 * of_e, 2 * of_e / 3, 2 * of_e / 5, 2 * of_e / 7, 2 * of_e / 9);
  const D result = hn::MulAdd(s, series, hn::Mul(n, all(of_2)));

  const auto ordinary = hn::And(hn::Gt(x, all(0)), hn::Lt(x, all(kInfinity)));
  if (hn::AllTrue(kDoubles, ordinary)) return result;
  // The square root keeps infinity and NaN, and makes a NaN of what is negative.
  return hn::IfThenElse(ordinary, result, hn::IfThenElse(hn::Eq(x, all(0)), all(-kInfinity), hn::Sqrt(x)));
}

HWY_INLINE D log_of(D x) { return logarithm(x, ln2, 1); }
HWY_INLINE D log2_of(D x) { return logarithm(x, 1, log2e); }
HWY_INLINE D log10_of(D x) { return logarithm(x, ln2 * log10e, log10e); }

// 1 + x keeps every bit that counts, unless x is so small that it is the answer.
HWY_INLINE D log1p_of(D x) { return hn::IfThenElse(hn::Lt(hn::Abs(x), all(0x1p-26)), x, log_of(hn::Add(x, all(1)))); }

// A minimax quotient for erf(x) / x up to 4, within a relative 3e-9. Further out, erf rounds to 1.
HWY_INLINE D erf_of(D x) {
  const D a = at_most(hn::Abs(x), 4);
  const D square = hn::Mul(a, a);
  const D above = polynomial(square, 1.128379167096, 0.1853119130306, 0.05431238945329, 0.003851678401974,
                             0.0003788800904302, 4.66244458661e-06, -1.309379753596e-08);
  const D below =
      polynomial(square, 1, 0.4975617948093, 0.113986601954, 0.01546353159651, 0.001307025817705, 6.290052652365e-05);
  return hn::CopySign(hn::Div(hn::Mul(a, above), below), x);
}

template <V (*Function)(V)>
void loop_in_float(void* out, const void* in, const void* /*b*/, const void* /*c*/, size_t count) {
  for (size_t i = 0; i < count; i += kLanes)
    hn::StoreU(Function(hn::LoadU(kFloats, static_cast<const float*>(in) + i)), kFloats, static_cast<float*>(out) + i);
}

template <D (*Function)(D)>
void loop_in_double(void* out, const void* in, const void* /*b*/, const void* /*c*/, size_t count) {
  constexpr hn::Rebind<float, decltype(kDoubles)> kNarrow;
  for (size_t i = 0; i < count; i += kLanes / 2) {
    const D x = hn::PromoteTo(kDoubles, hn::LoadU(kNarrow, static_cast<const float*>(in) + i));
    hn::StoreU(hn::DemoteTo(kNarrow, Function(x)), kNarrow, static_cast<float*>(out) + i);
  }
}

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_float_functions<Simd::FOOTHILL_TARGET>(InstructionSet& set) {
  using enum Primitive;
  ByPrimitive<Loop>& loops = set.apply[index_of(DType::kFloat)];
  loops[index_of(kExp)] = loop_in_float<exp_of>;
  loops[index_of(kExpm1)] = loop_in_double<expm1_of>;
  loops[index_of(kSinh)] = loop_in_double<sinh_of>;
  loops[index_of(kCosh)] = loop_in_double<cosh_of>;
  loops[index_of(kTanh)] = loop_in_double<tanh_of>;
  loops[index_of(kLog)] = loop_in_double<log_of>;
  loops[index_of(kLog2)] = loop_in_double<log2_of>;
  loops[index_of(kLog10)] = loop_in_double<log10_of>;
  loops[index_of(kLog1p)] = loop_in_double<log1p_of>;
  loops[index_of(kErf)] = loop_in_double<erf_of>;
  loops[index_of(kErfc)] = loop_in_float<erfc_of>;
}

}  // namespace foothill::cpu
