// Whole loops for short formulas, which in the cache would spend as long on the accumulator's jumps as on their data.
#include "backend/cpu/vector/floats.h"
#include "core/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;
using enum Primitive;

// The nodes of a formula. `leaves` has a vector for each leaf below the node, from left to right.
template <char Kind>
struct Leaf {
  static constexpr size_t kLeaves = 1;
  static constexpr unsigned kUniforms = Kind == kUniformLeaf ? 1 : 0;  // a bit for each leaf
  static Pattern pattern() { return {Kind}; }
  static HWY_INLINE V of(const V* leaves) { return *leaves; }
};

template <Primitive P, class A>
struct Unary : A {
  static Pattern pattern() { return static_cast<char>(P) + A::pattern(); }
  static HWY_INLINE V of(const V* leaves) { return compute<P>(A::of(leaves), *leaves); }
};

template <Primitive P, class A, class B>
struct Binary {
  static constexpr size_t kLeaves = A::kLeaves + B::kLeaves;
  static constexpr unsigned kUniforms = A::kUniforms | B::kUniforms << A::kLeaves;
  static Pattern pattern() { return static_cast<char>(P) + A::pattern() + B::pattern(); }
  static HWY_INLINE V of(const V* leaves) { return compute<P>(A::of(leaves), B::of(leaves + A::kLeaves)); }
};

// With BFLOAT16 throughout, the even elements can be one vector and the odd ones the next, which takes no shuffle.
template <Format F>
HWY_INLINE V read_any_order(const std::byte* block, size_t k) {
  if constexpr (F != Format::kBFloat16) return read<F>(block, k);
  const auto pairs = hn::BitCast(kWords, read<Format::kFloat>(block, k / 2));
  return hn::BitCast(kFloats, k % 2 == 0 ? hn::ShiftLeft<16>(pairs) : hn::And(pairs, hn::Set(kWords, 0xFFFF0000)));
}

// Every NaN here is the processor's own, or comes from a BFLOAT16 or a plain uniform, so its lower half is 0.
template <Format F>
HWY_INLINE V pack_any_order(V first, V second) {
  if constexpr (F != Format::kBFloat16) return pack<F>(first, second);
  const auto even = hn::ShiftRight<16>(hn::BitCast(kWords, round_upper_half(first)));
  return hn::BitCast(
      kFloats, hn::OddEven(hn::BitCast(kPairedHalfBits, round_upper_half(second)), hn::BitCast(kPairedHalfBits, even)));
}

template <class Formula, Format F, bool BeyondCache>
HWY_INLINE void sweep(const Step& step, const Frame& frame, size_t count, bool streaming) {
  constexpr size_t kSize = F == Format::kFloat ? 4 : 2;
  constexpr size_t kVectors = 2 * kCacheLine / 4 / kLanes;
  std::array<const std::byte*, Formula::kLeaves> in;
  V leaves[Formula::kLeaves];  // std::array's constructor would lack the target's attributes
#pragma GCC unroll 4
  for (size_t i = 0; i < in.size(); ++i) {
    in[i] = frame.at(step.in[i], 0);
    if ((Formula::kUniforms >> i & 1U) != 0) leaves[i] = with_plain_nans(read<Format::kUniform>(in[i], 0));
  }
  std::byte* out = frame.at(step.out, 0);

  for (size_t at = 0; at < count * kSize; at += kVectors * kLanes * kSize) {
    V results[kVectors];
#pragma GCC unroll 8
    for (size_t k = 0; k < kVectors; ++k) {
#pragma GCC unroll 4
      for (size_t i = 0; i < in.size(); ++i) {
        if ((Formula::kUniforms >> i & 1U) != 0) continue;
        if (BeyondCache && k * kLanes * kSize % kCacheLine == 0)
          __builtin_prefetch(in[i] + at + k * kLanes * kSize + kPrefetchBytes);
        leaves[i] = read_any_order<F>(in[i] + at, k);
      }
      results[k] = Formula::of(leaves);
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < kVectors * kSize / 4; ++k) {
      const V packed = F == Format::kFloat
                           ? results[k]
                           : pack_any_order<F>(results[2 * k % kVectors], results[(2 * k + 1) % kVectors]);
      BeyondCache&& streaming ? write<true>(packed, out + at, k) : write<false>(packed, out + at, k);
    }
  }
}

template <class Formula, Format F>
void run(const Step* step, const Frame& frame, size_t count, const Prefetch& prefetch) {
  const bool streaming = streams(*step, frame);
  if (streaming || prefetch.count > 0) return sweep<Formula, F, true>(*step, frame, count, streaming);
  sweep<Formula, F, false>(*step, frame, count, false);
}

template <class... Formulas>
void add(InstructionSet& set) {
  using enum Format;
  (set.direct.insert_or_assign(Formulas::pattern(),
                               ByFormat<Run>{run<Formulas, kFloat>, run<Formulas, kFloat16>, run<Formulas, kBFloat16>}),
   ...);
}

using T = Leaf<kTensorLeaf>;
using U = Leaf<kUniformLeaf>;

template <Primitive... Ps>
void add_primitives(InstructionSet& set) {
  add<Binary<Ps, T, T>..., Binary<Ps, T, U>...>(set);
}

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_direct_loops<Simd::FOOTHILL_TARGET>(InstructionSet& set) {
  add<Unary<kNeg, T>, Unary<kAbs, T>, Unary<kSqrt, T>, Unary<kFloor, T>, Unary<kCeil, T>, Unary<kRound, T>,
      Unary<kTrunc, T>>(set);
  add_primitives<kAdd, kSub, kMul, kDiv, kMin, kMax>(set);
  add<Binary<kDiv, U, T>, Binary<kDiv, U, Unary<kSqrt, T>>>(set);
  // A tensor, with a multiple of something added.
  add<Binary<kAdd, T, Binary<kMul, U, T>>, Binary<kSub, T, Binary<kMul, U, T>>,
      Binary<kAdd, T, Binary<kMul, Binary<kMul, U, T>, T>>, Binary<kAdd, T, Binary<kMul, U, Binary<kDiv, T, T>>>,
      Binary<kAdd, T, Binary<kMul, U, Binary<kSub, T, T>>>>(set);
}

}  // namespace foothill::cpu
