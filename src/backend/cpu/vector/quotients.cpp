// Quotients that compilers do not vectorise, for the target that FOOTHILL_TARGET names.
#include <type_traits>

#include "backend/cpu/loops.h"
#include "backend/cpu/vector/floats.h"
#include "ir/dispatch.h"

namespace foothill::cpu {
namespace {

// Outside the target: given its instructions, GCC 12 fuses complex multiplies and adds even when told not to.
[[gnu::noinline]] void divide_with_scaling(void* out, const void* a, const void* b, size_t count) {
  apply_each<Primitive::kDiv, element::Wide>(out, a, b, nullptr, count);
}

}  // namespace
}  // namespace foothill::cpu

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

// No target divides integers in vectors. For small ones, as nearly all are, the quotient in DOUBLE truncates the same.
template <class T>
void integer_quotient(void* out, const void* a, const void* b, const void* c, size_t count) {
  using Unsigned = std::make_unsigned_t<T>;
  constexpr Unsigned kSmall = 1 << 30;
  const auto* x = static_cast<const T*>(a);
  const auto* y = static_cast<const T*>(b);
  Unsigned reach = 0;
  for (size_t i = 0; i < count; ++i)
    reach |= (static_cast<Unsigned>(x[i]) + kSmall) | (static_cast<Unsigned>(y[i]) + kSmall);
  if (reach >= 2 * kSmall) return apply_each<Primitive::kDiv, T>(out, a, b, c, count);
  FOOTHILL_INDEPENDENT
  for (size_t i = 0; i < count; ++i) {
    const double quotient = static_cast<double>(static_cast<int>(x[i])) / static_cast<int>(y[i]);
    static_cast<T*>(out)[i] = static_cast<int>(static_cast<int>(y[i]) == 0 ? 0 : quotient);
  }
}

// Real parts are the even lanes, and imaginary parts the odd ones.
constexpr hn::ScalableTag<double> kParts;
using Parts = hn::Vec<decltype(kParts)>;

HWY_INLINE Parts sum_of_parts(Parts z) { return hn::Add(z, hn::Reverse2(kParts, z)); }

// These two do what their namesakes in ir/element/complex.h do, operation for operation.
HWY_INLINE Parts divide_unscaled(Parts a, Parts b) {
  const Parts by_real = hn::Mul(a, hn::DupEven(b));
  const Parts by_imaginary = hn::Mul(hn::Reverse2(kParts, a), hn::DupOdd(b));
  return hn::Div(hn::OddEven(hn::Sub(by_real, by_imaginary), hn::Add(by_real, by_imaginary)),
                 sum_of_parts(hn::Mul(b, b)));
}

HWY_INLINE bool is_moderate(Parts z) {
  const Parts size = sum_of_parts(hn::Abs(z));
  return hn::AllTrue(kParts, hn::And(hn::Gt(size, hn::Set(kParts, 1 / element::kModerate)),
                                     hn::Lt(size, hn::Set(kParts, element::kModerate))));
}

void complex64_quotient(void* out, const void* a, const void* b, const void* /*c*/, size_t count) {
  constexpr hn::Rebind<float, decltype(kParts)> kNarrow;
  for (size_t i = 0; i < 2 * count; i += hn::MaxLanes(kParts)) {
    const Parts x = hn::PromoteTo(kParts, hn::LoadU(kNarrow, static_cast<const float*>(a) + i));
    const Parts y = hn::PromoteTo(kParts, hn::LoadU(kNarrow, static_cast<const float*>(b) + i));
    hn::StoreU(hn::DemoteTo(kNarrow, divide_unscaled(x, y)), kNarrow, static_cast<float*>(out) + i);
  }
}

void complex128_quotient(void* out, const void* a, const void* b, const void* /*c*/, size_t count) {
  for (size_t i = 0; i < 2 * count; i += hn::MaxLanes(kParts)) {
    const double* above = static_cast<const double*>(a) + i;
    const double* below = static_cast<const double*>(b) + i;
    double* results = static_cast<double*>(out) + i;
    const Parts x = hn::LoadU(kParts, above);
    const Parts y = hn::LoadU(kParts, below);
    if (is_moderate(x) && is_moderate(y)) {
      hn::StoreU(divide_unscaled(x, y), kParts, results);
    } else {
      divide_with_scaling(results, above, below, hn::MaxLanes(kParts) / 2);
    }
  }
}

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_quotients<Simd::FOOTHILL_TARGET>(InstructionSet& set) {
  const auto replace = [&](DType type, Loop loop) { set.apply[index_of(type)][index_of(Primitive::kDiv)] = loop; };
  replace(DType::kInt32, integer_quotient<ElementOf<DType::kInt32>>);
  replace(DType::kInt64, integer_quotient<ElementOf<DType::kInt64>>);
  replace(DType::kComplex64, complex64_quotient);
  replace(DType::kComplex128, complex128_quotient);
}

}  // namespace foothill::cpu
