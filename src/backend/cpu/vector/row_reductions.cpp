// Reductions of a row of FLOATs in registers, for the target that FOOTHILL_TARGET names. They keep to the order that
// ir/program.h gives.
#include <algorithm>
#include <limits>

#include "backend/cpu/vector/floats.h"
#include "ir/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

template <Primitive P>
float reduce_run(const float* terms, int64_t count) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kIdentity = P == Primitive::kAdd ? 0 : (P == Primitive::kMin ? kInfinity : -kInfinity);
  constexpr int64_t kWidth = kLanes;
  constexpr int64_t kVectors = kReductionLanes / kWidth;
  V lanes[kVectors];
#pragma GCC unroll 32
  for (V& vector : lanes) vector = hn::Set(kFloats, kIdentity);
  for (; count >= kReductionLanes; count -= kReductionLanes, terms += kReductionLanes) {
#pragma GCC unroll 32
    for (int64_t v = 0; v < kVectors; ++v) lanes[v] = compute<P>(lanes[v], hn::LoadU(kFloats, terms + v * kWidth));
  }

  std::array<float, kWidth> last;
  last.fill(kIdentity);
  std::copy(terms + count / kWidth * kWidth, terms + count, last.begin());
#pragma GCC unroll 32
  for (int64_t v = 0; v < kVectors; ++v) {
    if (v * kWidth >= count) break;
    lanes[v] = compute<P>(lanes[v], hn::LoadU(kFloats, (v + 1) * kWidth <= count ? terms + v * kWidth : last.data()));
  }

#pragma GCC unroll 8
  for (int64_t half = kVectors / 2; half > 0; half /= 2) {
#pragma GCC unroll 16
    for (int64_t v = 0; v < half; ++v) lanes[v] = compute<P>(lanes[v], lanes[v + half]);
  }
  hn::StoreU(lanes[0], kFloats, last.data());
  for (int64_t half = kWidth / 2; half > 0; half /= 2) {
    for (int64_t i = 0; i < half; ++i) last[i] = element::apply<P>(last[i], last[i + half]);
  }
  return last[0];
}

// The processor's own minimum or maximum is right in any order, unless it is 0 or a term is NaN. A sum shows the NaN.
template <Primitive P>
float find_extreme(const float* terms, int64_t count) {
  constexpr int64_t kVectors = 4;
  constexpr int64_t kStep = kVectors * int64_t{kLanes};
  if (count < kStep) return reduce_run<P>(terms, count);
  const auto better = [](V a, V b) HWY_ATTR { return P == Primitive::kMin ? hn::Min(a, b) : hn::Max(a, b); };
  V best = hn::LoadU(kFloats, terms);
  V sum = hn::Zero(kFloats);
  for (int64_t i = 0; i < count; i += kStep) {
    V x[kVectors];
#pragma GCC unroll 4
    for (int64_t v = 0; v < kVectors; ++v) x[v] = hn::LoadU(kFloats, terms + std::min(i, count - kStep) + v * kLanes);
    best = better(best, better(better(x[0], x[1]), better(x[2], x[3])));
    sum = hn::Add(sum, hn::Add(hn::Add(x[0], x[1]), hn::Add(x[2], x[3])));
  }
  const float extreme =
      hn::GetLane(P == Primitive::kMin ? hn::MinOfLanes(kFloats, best) : hn::MaxOfLanes(kFloats, best));
  return extreme != 0 && hn::AllFalse(kFloats, hn::IsNaN(sum)) ? extreme : reduce_run<P>(terms, count);
}

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_row_reductions<Simd::FOOTHILL_TARGET>(InstructionSet& set) {
  using enum Primitive;
  set.reduce_floats[index_of(kAdd)] = reduce_run<kAdd>;
  set.reduce_floats[index_of(kMin)] = find_extreme<kMin>;
  set.reduce_floats[index_of(kMax)] = find_extreme<kMax>;
}

}  // namespace foothill::cpu
