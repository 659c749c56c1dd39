// The accumulator's steps, for the target that FOOTHILL_TARGET names.
#include <bit>
#include <cmath>

#include "backend/cpu/vector/erfc.h"
#include "ir/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

using Accumulator = std::array<V, kRegisters>;
using Function = void (*)(const Step*, const Frame&, size_t, V, V, V, V, V, V, V, V);

HWY_INLINE Function function_of(const Step* step) { return reinterpret_cast<Function>(step->function); }

HWY_INLINE void start(const Step* step, const Frame& frame, size_t index) {
  const V none = hn::Zero(kFloats);
  function_of(step)(step, frame, index, none, none, none, none, none, none, none, none);
}

using Body = void (*)(Accumulator&, const Step&, const Frame&, size_t);

// Does one step for each body, and jumps to the next.
template <Body... Bodies>
void chained(const Step* step, const Frame& frame, size_t index, V v0, V v1, V v2, V v3, V v4, V v5, V v6, V v7) {
  Accumulator v{v0, v1, v2, v3, v4, v5, v6, v7};
  (Bodies(v, *step++, frame, index), ...);
  function_of(step)(step, frame, index, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
}

template <Body... Bodies>
StepFunction step_of() {
  return reinterpret_cast<StepFunction>(Function{chained<Bodies...>});
}

template <Format F>
HWY_INLINE const std::byte* source(Ref ref, const Frame& frame, size_t index) {
  return F == Format::kUniform ? frame.bases[Ref::kLocals] + ref.offset : frame.at(ref, index);
}

template <Format F>
HWY_INLINE void load(Accumulator& v, const Step& step, const Frame& frame, size_t index) {
  const std::byte* block = source<F>(step.in[0], frame, index);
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

template <V (*Of)(V)>
HWY_INLINE void transcendental(Accumulator& v, const Step& /*step*/, const Frame& /*frame*/, size_t /*index*/) {
#pragma GCC unroll 8
  for (V& x : v) x = Of(x);
}

// One comparison is enough for any bound but NaN and -0. Returns false for those.
template <Primitive P>
HWY_INLINE bool clamp(Accumulator& v, float bound) {
  if (std::isnan(bound) || std::bit_cast<uint32_t>(bound) == std::bit_cast<uint32_t>(-0.0F)) return false;
  const V bounds = hn::Set(kFloats, bound);
#pragma GCC unroll 8
  for (V& x : v) x = hn::IfThenElse(P == Primitive::kMin ? hn::Gt(x, bounds) : hn::Le(x, bounds), bounds, x);
  return true;
}

template <Primitive P, Format F, bool OnLeft>
HWY_INLINE void binary(Accumulator& v, const Step& step, const Frame& frame, size_t index) {
  const std::byte* block = source<F>(step.in[0], frame, index);
  if constexpr (F == Format::kUniform && (P == Primitive::kMin || P == Primitive::kMax)) {
    if (clamp<P>(v, *reinterpret_cast<const float*>(block))) return;
  }
#pragma GCC unroll 8
  for (size_t k = 0; k < kRegisters; ++k) {
    v[k] = OnLeft ? compute<P>(read<F>(block, k), v[k]) : compute<P>(v[k], read<F>(block, k));
  }
}

HWY_INLINE void add_scaled(Accumulator& v, const Step& step, const Frame& frame, size_t index) {
  const V scale = read<Format::kUniform>(source<Format::kUniform>(step.in[0], frame, index), 0);
  const std::byte* block = frame.at(step.in[1], index);
#pragma GCC unroll 8
  for (size_t k = 0; k < kRegisters; ++k) v[k] = hn::Add(v[k], hn::Mul(scale, read<Format::kFloat>(block, k)));
}

template <Format IfTrue, Format IfFalse>
HWY_INLINE void select(Accumulator& v, const Step& step, const Frame& frame, size_t index) {
  const std::byte* if_true = source<IfTrue>(step.in[0], frame, index);
  const std::byte* if_false = source<IfFalse>(step.in[1], frame, index);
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

HWY_INLINE void prefetch(Accumulator& /*v*/, const Step& step, const Frame& frame, size_t index) {
#pragma GCC unroll 4
  for (const Ref& line : step.in) __builtin_prefetch(frame.at(line, index));
}

void call_loop(const Step* step, const Frame& frame, size_t index, V, V, V, V, V, V, V, V) {
  step->loop(frame.at(step->out, index), frame.at(step->in[0], index), frame.at(step->in[1], index),
             frame.at(step->in[2], index), kBlock);
  start(step + 1, frame, index);
}

// For a loop whose result the next step only stores.
void call_loop_into_operand(const Step* step, const Frame& frame, size_t index, V, V, V, V, V, V, V, V) {
  const bool direct = !streams(step[1], frame);
  step->loop(frame.at(step[direct ? 1 : 0].out, index), frame.at(step->in[0], index), frame.at(step->in[1], index),
             frame.at(step->in[2], index), kBlock);
  start(step + (direct ? 2 : 1), frame, index);
}

void stop(const Step*, const Frame&, size_t, V, V, V, V, V, V, V, V) {}

void run(const Step* steps, const Frame& frame, size_t count) {
  for (size_t index = 0; index < count; index += kBlock) start(steps, frame, index);
#if HWY_ARCH_X86
  // Compilers leave this out where vectors are arguments, and without it the caller's SSE code is slow.
  _mm256_zeroupper();
#endif
}

template <Primitive P>
void add_primitive(AccumulatorSteps& steps) {
  if constexpr (arity(P) == 1 && !is_transcendental(P)) steps.unary[index_of(P)] = step_of<unary<P>>();
  if constexpr (P >= Primitive::kAdd && P <= Primitive::kLe) {
    steps.with_right[index_of(P)] = tabulate<Format, 4>([]<Format F>() { return step_of<binary<P, F, false>>(); });
    steps.with_left[index_of(P)] = tabulate<Format, 4>([]<Format F>() { return step_of<binary<P, F, true>>(); });
  }
}

// A jump costs about as much as a step's arithmetic, so each pair of the commonest steps is a function too.
template <Body... Common>
struct Pairs {
  template <Body First>
  static void add_after(AccumulatorSteps& steps) {
    (steps.pairs.push_back({step_of<First>(), step_of<Common>(), step_of<First, Common>()}), ...);
  }
  static void add(AccumulatorSteps& steps) { (add_after<Common>(steps), ...); }
};

template <Primitive P, bool OnLeft = false>
constexpr Body kWithBlock = binary<P, Format::kFloat, OnLeft>;
template <Primitive P, bool OnLeft = false>
constexpr Body kWithUniform = binary<P, Format::kUniform, OnLeft>;

void add_pairs(AccumulatorSteps& steps) {
  using enum Primitive;
  Pairs<load<Format::kFloat>, store<Format::kFloat>, kWithBlock<kAdd>, kWithBlock<kSub>, kWithBlock<kSub, true>,
        kWithBlock<kMul>, kWithBlock<kDiv>, kWithBlock<kDiv, true>, kWithUniform<kAdd>, kWithUniform<kMul>,
        kWithUniform<kDiv>, unary<kSqrt>, add_scaled, kWithUniform<kMin>, kWithUniform<kMax>>::add(steps);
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
  steps.unary[index_of(Primitive::kExp)] = step_of<transcendental<exp_of>>();
  steps.unary[index_of(Primitive::kErfc)] = step_of<transcendental<erfc_of>>();
  steps.add_scaled = step_of<add_scaled>();
  steps.store_bytes = step_of<store_bytes>();
  steps.call_loop = reinterpret_cast<StepFunction>(Function{call_loop});
  steps.call_loop_into_operand = reinterpret_cast<StepFunction>(Function{call_loop_into_operand});
  steps.prefetch = step_of<prefetch>();
  add_pairs(steps);
  steps.stop = reinterpret_cast<StepFunction>(Function{stop});
  set.block = kBlock;
  set.run = run;
}

}  // namespace foothill::cpu
