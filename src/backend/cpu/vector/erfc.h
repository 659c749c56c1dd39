// FLOAT's complementary error function.
//
// For a >= 0 it is e^(g(a) - a^2), where g is smooth and small. Each quarter of a binade of a + 1 has its own
// polynomial for g, about the middle of that interval.
#pragma once

#include "backend/cpu/vector/exp.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

inline constexpr size_t kErfcIntervals = 16;

// The Chebyshev interpolants of log(erfc(a)) + a^2, by rising power. The constant term takes two rows: the first is a
// multiple of 2^-15, so that its sum with a multiple of kLn2High is exact.
alignas(64) inline constexpr float kErfcTerms[7][kErfcIntervals] = {
    {-0.13555908F, -0.3770752F, -0.58551025F, -0.7672119F, -1.0001526F, -1.2553711F, -1.4649658F, -1.6416321F,
     -1.8624268F, -2.099762F, -2.2929993F, -2.455658F, -2.6594849F, -2.8798828F},
    {-6.555459e-06F, -1.05926665e-05F, -1.3986636e-05F, 1.2477488e-05F, -1.0721565e-06F, 7.569649e-06F, 5.9247313e-06F,
     -8.3298055e-06F, -1.06323205e-05F, -6.336397e-06F, -9.638194e-06F, -1.2229859e-05F, 1.2907293e-05F,
     -6.212575e-06F},
    {-1.0422021F, -0.89520997F, -0.77649254F, -0.6802197F, -0.56772393F, -0.4596109F, -0.3829138F, -0.32653597F,
     -0.2660996F, -0.21240127F, -0.17625172F, -0.15040329F, -0.12311906F, -0.09902412F},
    {0.3266322F, 0.26359585F, 0.21322185F, 0.17345828F, 0.1291893F, 0.09005945F, 0.06513221F, 0.048713133F, 0.03324608F,
     0.021636812F, 0.015083087F, 0.01106794F, 0.0074681016F, 0.004855963F},
    {-0.09323704F, -0.0751887F, -0.059611645F, -0.046896063F, -0.032686986F, -0.020538788F, -0.013312512F,
     -0.008933236F, -0.0052255206F, -0.002825218F, -0.0016731889F, -0.0010633621F, -0.00059536606F, -0.00031453348F},
    {0.018873155F, 0.016941601F, 0.014147035F, 0.011328029F, 0.007815026F, 0.0046412973F, 0.0027809725F, 0.0017104244F,
     0.0008828942F, 0.0004026138F, 0.0002043682F, 0.00011311362F, 5.335301e-05F, 2.2452976e-05F},
    {-0.000861401F, -0.0020440568F, -0.0023225704F, -0.0021426035F, -0.0016078582F, -0.0009663185F, -0.000556398F,
     -0.00032155856F, -0.00014876488F, -5.8439233e-05F, -2.5752352e-05F, -1.2516207e-05F, -4.963898e-06F,
     -2.081467e-06F},
};

// row[interval] in each lane, by permutations, which are much faster than a gather.
HWY_INLINE V term_of(const float* row, hn::Vec<decltype(kWords)> interval) {
  const auto lane = hn::IndicesFromVec(kFloats, hn::And(interval, hn::Set(kWords, kLanes - 1)));
  V terms = hn::TableLookupLanes(hn::Load(kFloats, row), lane);
  for (uint32_t first = kLanes; first < kErfcIntervals; first += kLanes) {
    const auto is_here = hn::Eq(hn::And(interval, hn::Set(kWords, kErfcIntervals - kLanes)), hn::Set(kWords, first));
    terms = hn::IfThenElse(hn::RebindMask(kFloats, is_here), hn::TableLookupLanes(hn::Load(kFloats, row + first), lane),
                           terms);
  }
  return terms;
}

HWY_INLINE V erfc_of(V x) {
  const V one = hn::Set(kFloats, 1);
  const V a = at_most(hn::Abs(x), 10.25);  // further out, erfc rounds to 0
  const auto bits = hn::BitCast(kWords, hn::Add(a, one));
  const auto interval = hn::ShiftRight<21>(hn::Sub(bits, hn::BitCast(kWords, one)));
  const V middle = hn::BitCast(kFloats, hn::Or(hn::And(bits, hn::Set(kWords, ~0U << 21)), hn::Set(kWords, 1U << 20)));
  const V t = hn::Sub(a, hn::Sub(middle, one));
  const V high = term_of(kErfcTerms[0], interval);
  V low = term_of(kErfcTerms[6], interval);
#pragma GCC unroll 8
  for (size_t row = 5; row > 0; --row) low = hn::MulAdd(low, t, term_of(kErfcTerms[row], interval));

  // The multiple of ln(2) comes off before a^2 is rounded, which would cost several bits.
  const V shifted = shifted_multiple(hn::Add(hn::NegMulAdd(a, a, high), low));
  const V n = hn::Sub(shifted, hn::Set(kFloats, kShifter));
  const V r = hn::Add(hn::NegMulAdd(a, a, hn::NegMulAdd(n, hn::Set(kFloats, kLn2High), high)),
                      hn::NegMulAdd(n, hn::Set(kFloats, kLn2Low), low));
  const V tail = scaled(exp_near_zero(r), shifted);
  return hn::IfThenElse(hn::Lt(x, hn::Zero(kFloats)), hn::Sub(hn::Set(kFloats, 2), tail), tail);
}

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
