// The accumulator's steps, for the target that FOOTHILL_TARGET names.
#include <hwy/highway.h>

#include "backend/cpu/instruction_set.h"
#include "core/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;

constexpr Floats kFloats;
constexpr hn::RebindToUnsigned<Floats> kWords;
constexpr hn::Rebind<hwy::float16_t, Floats> kHalves;
constexpr hn::Rebind<uint16_t, Floats> kHalfBits;
constexpr hn::Repartition<uint16_t, Floats> kPairedHalfBits;

// Both calling conventions pass eight vectors in registers.
constexpr size_t kRegisters = 8;
constexpr size_t kLanes = hn::MaxLanes(kFloats);
constexpr size_t kBlock = kRegisters * kLanes;
constexpr size_t kCacheLine = 64;
constexpr size_t kPrefetchElements = 512;

using Accumulator = std::array<V, kRegisters>;
using Function = void (*)(const Step*, const Frame&, size_t, V, V, V, V, V, V, V, V);

HWY_INLINE Function function_of(const Step* step) { return reinterpret_cast<Function>(step->function); }

HWY_INLINE void start(const Step* step, const Frame& frame, size_t index) {
  const V none = hn::Zero(kFloats);
  function_of(step)(step, frame, index, none, none, none, none, none, none, none, none);
}

// Runs Body, and jumps to the next step.
template <void (*Body)(Accumulator&, const Step&, const Frame&, size_t)>
void chained(const Step* step, const Frame& frame, size_t index, V v0, V v1, V v2, V v3, V v4, V v5, V v6, V v7) {
  Accumulator v{v0, v1, v2, v3, v4, v5, v6, v7};
  Body(v, *step, frame, index);
  function_of(step + 1)(step + 1, frame, index, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
}

template <void (*Body)(Accumulator&, const Step&, const Frame&, size_t)>
StepFunction step_of() {
  return reinterpret_cast<StepFunction>(Function{chained<Body>});
}

template <Format F>
HWY_INLINE V read(const std::byte* block, size_t k) {
  if constexpr (F == Format::kUniform) {
    return hn::Set(kFloats, *reinterpret_cast<const float*>(block));
  } else if constexpr (F == Format::kFloat) {
    return hn::LoadU(kFloats, reinterpret_cast<const float*>(block) + k * kLanes);
  } else {
    const auto bits = hn::LoadU(kHalfBits, reinterpret_cast<const uint16_t*>(block) + k * kLanes);
    if constexpr (F == Format::kFloat16) return hn::PromoteTo(kFloats, hn::BitCast(kHalves, bits));
    return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kWords, bits)));
  }
}

// The nearest BFLOAT16 in the upper half of each lane. Highway's own conversion truncates in some releases.
HWY_INLINE V bfloat16_above(V x) {
  const auto bits = hn::BitCast(kWords, x);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kWords, 1));
  const V rounded = hn::BitCast(kFloats, hn::Add(hn::Add(bits, hn::Set(kWords, 0x7FFF)), odd));
  return hn::IfThenElse(hn::IsNaN(x), hn::BitCast(kFloats, hn::Or(bits, hn::Set(kWords, 0x400000))), rounded);
}

template <Format F>
HWY_INLINE V pack(V low, V high) {
  if constexpr (F == Format::kFloat16) {
    return hn::BitCast(kFloats, hn::Combine(kPairedHalfBits, hn::BitCast(kHalfBits, hn::DemoteTo(kHalves, high)),
                                            hn::BitCast(kHalfBits, hn::DemoteTo(kHalves, low))));
  } else {
    return hn::BitCast(kFloats, hn::ConcatOdd(kPairedHalfBits, hn::BitCast(kPairedHalfBits, bfloat16_above(high)),
                                              hn::BitCast(kPairedHalfBits, bfloat16_above(low))));
  }
}

HWY_INLINE bool streams(const Step& step, const Frame& frame) { return (frame.streamed >> step.out.base & 1U) != 0; }

template <bool Streaming>
HWY_INLINE void write(V x, std::byte* block, size_t k) {
  float* to = reinterpret_cast<float*>(block) + k * kLanes;
  if constexpr (Streaming) return hn::Stream(x, kFloats, to);
  hn::StoreU(x, kFloats, to);
}

template <Primitive P>
HWY_INLINE V compute(V a, V b) {
  using enum Primitive;
  const V one = hn::Set(kFloats, 1);
  if constexpr (P == kNeg) return hn::Neg(a);
  if constexpr (P == kAbs) return hn::Abs(a);
  if constexpr (P == kSqrt) return hn::Sqrt(a);
  if constexpr (P == kFloor) return hn::Floor(a);
  if constexpr (P == kCeil) return hn::Ceil(a);
  if constexpr (P == kRound) return hn::Round(a);
  if constexpr (P == kTrunc) return hn::Trunc(a);
  if constexpr (P == kAdd) return hn::Add(a, b);
  if constexpr (P == kSub) return hn::Sub(a, b);
  if constexpr (P == kMul) return hn::Mul(a, b);
  if constexpr (P == kDiv) return hn::Div(a, b);
  if constexpr (P == kEq) return hn::IfThenElseZero(hn::Eq(a, b), one);
  if constexpr (P == kNe) return hn::IfThenZeroElse(hn::Eq(a, b), one);
  if constexpr (P == kLt) return hn::IfThenElseZero(hn::Lt(a, b), one);
  if constexpr (P == kLe) return hn::IfThenElseZero(hn::Le(a, b), one);
  // The processors' own minimum and maximum disagree about NaN and about -0.
  if constexpr (P == kMin || P == kMax) {
    const V apart = hn::IfThenElse(hn::Or(P == kMin ? hn::Lt(a, b) : hn::Lt(b, a), hn::IsNaN(a)), a, b);
    return hn::IfThenElse(hn::Eq(a, b), P == kMin ? hn::Or(a, b) : hn::And(a, b), apart);
  }
}

template <Format F>
HWY_INLINE void load(Accumulator& v, const Step& step, const Frame& frame, size_t index) {
  const std::byte* block = frame.at(step.in[0], index);
#pragma GCC unroll 8
  for (size_t k = 0; k < kRegisters; ++k) v[k] = read<F>(block, k);
}

template <Format F, bool Streaming>
HWY_INLINE void write_all(const Accumulator& v, std::byte* block) {
#pragma GCC unroll 8
  for (size_t k = 0; k < kRegisters; ++k) {
    if constexpr (F == Format::kFloat) {
      write<Streaming>(v[k], block, k);
    } else if (k % 2 == 1) {
      write<Streaming>(pack<F>(v[k - 1], v[k]), block, k / 2);
    }
  }
}

template <Format F>
HWY_INLINE void store(Accumulator& v, const Step& step, const Frame& frame, size_t index) {
  std::byte* block = frame.at(step.out, index);
  if (streams(step, frame)) return write_all<F, true>(v, block);
  write_all<F, false>(v, block);
}

template <Format F>
HWY_INLINE void round_to(Accumulator& v, const Step& /*step*/, const Frame& /*frame*/, size_t /*index*/) {
#pragma GCC unroll 8
  for (V& x : v) {
    if constexpr (F == Format::kFloat16) {
      x = hn::PromoteTo(kFloats, hn::DemoteTo(kHalves, x));
    } else {
      x = hn::And(bfloat16_above(x), hn::BitCast(kFloats, hn::Set(kWords, 0xFFFF0000)));
    }
  }
}

template <Primitive P>
HWY_INLINE void unary(Accumulator& v, const Step& /*step*/, const Frame& /*frame*/, size_t /*index*/) {
#pragma GCC unroll 8
  for (V& x : v) x = compute<P>(x, x);
}

template <Primitive P, Format F, bool OnLeft>
HWY_INLINE void binary(Accumulator& v, const Step& step, const Frame& frame, size_t index) {
  const std::byte* block = frame.at(step.in[0], index);
#pragma GCC unroll 8
  for (size_t k = 0; k < kRegisters; ++k) {
    v[k] = OnLeft ? compute<P>(read<F>(block, k), v[k]) : compute<P>(v[k], read<F>(block, k));
  }
}

template <Format IfTrue, Format IfFalse>
HWY_INLINE void select(Accumulator& v, const Step& step, const Frame& frame, size_t index) {
  const std::byte* if_true = frame.at(step.in[0], index);
  const std::byte* if_false = frame.at(step.in[1], index);
#pragma GCC unroll 8
  for (size_t k = 0; k < kRegisters; ++k) {
    v[k] = hn::IfThenElse(hn::Eq(v[k], hn::Zero(kFloats)), read<IfFalse>(if_false, k), read<IfTrue>(if_true, k));
  }
}

HWY_INLINE void store_bytes(Accumulator& /*v*/, const Step& step, const Frame& frame, size_t index) {
  const std::byte* from = frame.at(step.in[0], index);
  std::byte* to = frame.at(step.out, index);
  const size_t vectors = kBlock * std::max(step.out.scale, step.in[0].scale) / sizeof(V);
  if (streams(step, frame)) {
    for (size_t k = 0; k < vectors; ++k) write<true>(read<Format::kFloat>(from, k), to, k);
  } else {
    for (size_t k = 0; k < vectors; ++k) write<false>(read<Format::kFloat>(from, k), to, k);
  }
}

void call_loop(const Step* step, const Frame& frame, size_t index, V, V, V, V, V, V, V, V) {
  step->loop(frame.at(step->out, index), frame.at(step->in[0], index), frame.at(step->in[1], index),
             frame.at(step->in[2], index), kBlock);
  start(step + 1, frame, index);
}

void stop(const Step*, const Frame&, size_t, V, V, V, V, V, V, V, V) {}

void run(const Step* steps, const Frame& frame, size_t count, const Prefetch& prefetch) {
  for (size_t index = 0; index < count; index += kBlock) {
    for (size_t i = 0; i < prefetch.count; ++i) {
      const Ref operand = prefetch.operands[i];
      const std::byte* ahead = frame.at(operand, index + kPrefetchElements);
      for (size_t line = 0; line < kBlock * operand.scale; line += kCacheLine) __builtin_prefetch(ahead + line);
    }
    start(steps, frame, index);
  }
}

template <Primitive P>
void add_primitive(AccumulatorSteps& steps) {
  if constexpr (arity(P) == 1 && !is_transcendental(P)) steps.unary[index_of(P)] = step_of<unary<P>>();
  if constexpr (arity(P) == 2 && !is_transcendental(P)) {
    steps.with_right[index_of(P)] = tabulate<Format, 4>([]<Format F>() { return step_of<binary<P, F, false>>(); });
    steps.with_left[index_of(P)] = tabulate<Format, 4>([]<Format F>() { return step_of<binary<P, F, true>>(); });
  }
}

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_vector_steps<Simd::FOOTHILL_TARGET>(InstructionSet& set) {
  using enum Format;
  AccumulatorSteps& steps = set.accumulator.emplace();
  steps.load = tabulate<Format, 4>([]<Format F>() { return step_of<load<F>>(); });
  steps.store = {step_of<store<kFloat>>(), step_of<store<kFloat16>>(), step_of<store<kBFloat16>>()};
  steps.round = {nullptr, step_of<round_to<kFloat16>>(), step_of<round_to<kBFloat16>>()};
  steps.select = tabulate<Format, 4>([]<Format IfTrue>() {
    return tabulate<Format, 4>([]<Format IfFalse>() { return step_of<select<IfTrue, IfFalse>>(); });
  });
  for_each_value<Primitive, kPrimitiveCount>([&]<Primitive P>() { add_primitive<P>(steps); });
  steps.store_bytes = step_of<store_bytes>();
  steps.call_loop = reinterpret_cast<StepFunction>(Function{call_loop});
  steps.stop = reinterpret_cast<StepFunction>(Function{stop});
  set.block = kBlock;
  set.run = run;
}

}  // namespace foothill::cpu
