// One step of an online softmax, for the target that FOOTHILL_TARGET names.
#include "backend/cpu/matrix_routines.h"
#include "backend/cpu/vector/exp.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

// Subnormal weights would slow some processors a hundredfold, and they count for nothing beside a largest weight of 1.
HWY_INLINE V weight_of(V exponent) {
  constexpr float kLeastExponent = -86;
  const auto negligible = hn::Lt(exponent, hn::Set(kFloats, kLeastExponent));
  return hn::IfThenZeroElse(negligible, normal_exp_of(hn::IfThenZeroElse(negligible, exponent)));
}

// A NaN may or may not become the largest score. Either way its weight is NaN.
float weigh(float* products, const float* bias, int64_t count, float scale, RunningSoftmax& softmax) {
  constexpr int64_t kWidth = kLanes;
  const V unseen = hn::Set(kFloats, kUnseen);
  V largest = hn::Set(kFloats, softmax.largest);
  for (int64_t i = 0; i < count; i += kWidth) {
    V biases = hn::LoadU(kFloats, bias + i);
    if (count - i < kWidth) biases = hn::IfThenElse(hn::FirstN(kFloats, count - i), biases, unseen);
    const V scores = hn::IfThenElse(hn::Eq(biases, unseen), unseen,
                                    hn::MulAdd(hn::LoadU(kFloats, products + i), hn::Set(kFloats, scale), biases));
    hn::StoreU(scores, kFloats, products + i);
    largest = hn::Max(largest, scores);
  }
  largest = hn::MaxOfLanes(kFloats, largest);
  const V shift = hn::IfThenZeroElse(hn::Eq(largest, unseen), largest);
  V total = hn::Zero(kFloats);
  for (int64_t i = 0; i < count; i += kWidth) {
    const V weights = weight_of(hn::Sub(hn::LoadU(kFloats, products + i), shift));
    hn::StoreU(weights, kFloats, products + i);
    total = hn::Add(total, weights);
  }
  const float shrink = hn::GetLane(weight_of(hn::Sub(hn::Set(kFloats, softmax.largest), shift)));
  softmax = {hn::GetLane(largest), softmax.total * shrink + hn::GetLane(hn::SumOfLanes(kFloats, total))};
  return shrink;
}

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_softmax_routine<Simd::FOOTHILL_TARGET>(MatrixRoutines& routines) {
  routines.weigh = weigh;
}

}  // namespace foothill::cpu
