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

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_row_reductions<Simd::FOOTHILL_TARGET>(InstructionSet& set) {
  using enum Primitive;
  set.reduce_floats[index_of(kAdd)] = reduce_run<kAdd>;
  set.reduce_floats[index_of(kMin)] = reduce_run<kMin>;
  set.reduce_floats[index_of(kMax)] = reduce_run<kMax>;
}

}  // namespace foothill::cpu
