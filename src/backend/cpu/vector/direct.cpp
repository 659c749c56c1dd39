// Whole loops for short formulas, which in the cache would spend as long on the accumulator's jumps as on their data.
#include <algorithm>
#include <atomic>

#include "backend/cpu/vector/erfc.h"
#include "ir/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;
using enum Primitive;

// Highway has no product of 8-bit or 64-bit integers, and the compilers' own vectors have.
template <class Lane>
struct Builtin {
  using Vector [[gnu::vector_size(sizeof(V))]] = Lane;
};

template <DType Type>
constexpr bool kInFloat = Type == DType::kFloat || is_half(Type);

template <DType Type>
constexpr bool has_direct(Primitive primitive) {
  if (is_complex(Type)) return primitive == kMul;
  // A large 16-bit tensor has its costly functions looked up.
  if (is_transcendental(primitive)) return Type == DType::kFloat;
  return kInFloat<Type> || is_modular(primitive) || (Type == DType::kDouble && primitive == kDiv);
}

template <class Part>
HWY_INLINE V complex_product(V a, V b) {
  constexpr hn::Repartition<Part, Floats> kParts;
  const auto x = hn::BitCast(kParts, a);
  const auto y = hn::BitCast(kParts, b);
  const auto by_real = hn::Mul(hn::DupEven(x), y);
  const auto by_imaginary = hn::Mul(hn::DupOdd(x), hn::Reverse2(kParts, y));
  return hn::BitCast(kFloats, hn::OddEven(hn::Add(by_real, by_imaginary), hn::Sub(by_real, by_imaginary)));
}

// For the other types, a V only carries the bits.
template <DType Type, Primitive P>
HWY_INLINE V compute_as(V a, V b) {
  if constexpr (is_transcendental(P)) {
    static_assert(P == kExp || P == kErfc);
    return P == kExp ? exp_of(a) : erfc_of(a);
  } else if constexpr (kInFloat<Type>) {
    return compute<P>(a, b);
  } else if constexpr (is_complex(Type)) {
    return complex_product<decltype(ElementOf<Type>::re)>(a, b);
  } else {
    using Vector = Builtin<ElementOf<Type>>::Vector;
    auto x = reinterpret_cast<Vector>(a.raw);
    const auto y = reinterpret_cast<Vector>(b.raw);
    if constexpr (P == kNeg) x = -x;
    if constexpr (P == kAdd) x += y;
    if constexpr (P == kSub) x -= y;
    if constexpr (P == kMul) x *= y;
    if constexpr (P == kDiv) x /= y;
    return V{reinterpret_cast<decltype(V::raw)>(x)};
  }
}

template <DType Type>
HWY_INLINE V read_uniform(const std::byte* value) {
  if constexpr (kInFloat<Type>) return with_plain_nans(read<Format::kUniform>(value, 0));
  if constexpr (size_of(Type) == 16) return hn::LoadDup128(kFloats, reinterpret_cast<const float*>(value));
  using Bits = hwy::UnsignedFromSize<std::min<int64_t>(size_of(Type), 8)>;
  return hn::BitCast(kFloats, hn::Set(hn::Repartition<Bits, Floats>(), *reinterpret_cast<const Bits*>(value)));
}

// The nodes of a formula. `leaves` has a vector for each leaf below the node, from left to right.
template <char Kind>
struct Leaf {
  static constexpr size_t kLeaves = 1;
  static constexpr unsigned kUniforms = Kind == kUniformLeaf ? 1 : 0;  // a bit for each leaf
  template <DType Type>
  static constexpr bool kHas = true;
  static Pattern pattern() { return {Kind}; }
  template <DType Type>
  static HWY_INLINE V of(const V* leaves) {
    return *leaves;
  }
};

template <Primitive P, class A>
struct Unary : A {
  template <DType Type>
  static constexpr bool kHas = has_direct<Type>(P) && A::template kHas<Type>;
  static Pattern pattern() { return static_cast<char>(P) + A::pattern(); }
  template <DType Type>
  static HWY_INLINE V of(const V* leaves) {
    return compute_as<Type, P>(A::template of<Type>(leaves), *leaves);
  }
};

template <Primitive P, class A, class B>
struct Binary {
  static constexpr size_t kLeaves = A::kLeaves + B::kLeaves;
  static constexpr unsigned kUniforms = A::kUniforms | B::kUniforms << A::kLeaves;
  template <DType Type>
  static constexpr bool kHas = has_direct<Type>(P) && A::template kHas<Type> && B::template kHas<Type>;
  static Pattern pattern() { return static_cast<char>(P) + A::pattern() + B::pattern(); }
  template <DType Type>
  static HWY_INLINE V of(const V* leaves) {
    return compute_as<Type, P>(A::template of<Type>(leaves), B::template of<Type>(leaves + A::kLeaves));
  }
  template <DType Type>
  static HWY_INLINE auto holds(const V* leaves) {
    static_assert(P == kLt || P == kLe);
    const V a = A::template of<Type>(leaves);
    const V b = B::template of<Type>(leaves + A::kLeaves);
    return P == kLt ? hn::Lt(a, b) : hn::Le(a, b);
  }
};

template <class Condition, class A, class B>
struct Select : Binary<kSelect, Condition, Binary<kSelect, A, B>> {
  static Pattern pattern() { return static_cast<char>(kSelect) + Condition::pattern() + A::pattern() + B::pattern(); }
  template <DType Type>
  static HWY_INLINE V of(const V* leaves) {
    const V* choices = leaves + Condition::kLeaves;
    return hn::IfThenElse(Condition::template holds<Type>(leaves), A::template of<Type>(choices),
                          B::template of<Type>(choices + A::kLeaves));
  }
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

template <class Formula, DType Type, bool BeyondCache>
HWY_INLINE void sweep(const Step* steps, const Frame& frame, size_t count, bool streaming) {
  constexpr Format kFormat = format_of(Type);
  constexpr size_t kPerStore = is_half(Type) ? 2 : 1;
  constexpr size_t kVectorBytes = sizeof(V) / kPerStore;
  constexpr size_t kVectors =
      std::min<size_t>(kSweepBytes / kVectorBytes / kPerStore, kBlock * size_of(Type) / kVectorBytes);
  // About as many lines are on their way whatever the number of tensors. Processors with AVX-512 have room for more.
  const size_t ahead = (sizeof(V) == 64 ? 8192 : 2048) >> std::min(frame.fetched, 3);
  std::array<const std::byte*, Formula::kLeaves> in;
  V leaves[Formula::kLeaves];                  // std::array's constructor would lack the target's attributes
  std::array<size_t, Formula::kLeaves> moves;  // all ones, or 0 for a repeated operand
#pragma GCC unroll 16
  for (size_t i = 0; i < in.size(); ++i) {
    const Ref leaf = steps[i / kStepInputs].in[i % kStepInputs];
    in[i] = frame.at(leaf, 0);
    moves[i] = size_t{frame.repeated >> leaf.base & 1U} - 1;
    if ((Formula::kUniforms >> i & 1U) != 0) leaves[i] = read_uniform<Type>(in[i]);
  }
  std::byte* out = frame.at(steps->out, 0);

  const size_t last = count * size_of(Type) - kVectors * kVectorBytes;
  for (size_t at = 0, rows = frame.rows;;) {
    V results[kVectors];
#pragma GCC unroll 8
    for (size_t k = 0; k < kVectors; ++k) {
#pragma GCC unroll 16
      for (size_t i = 0; i < in.size(); ++i) {
        if ((Formula::kUniforms >> i & 1U) != 0) continue;
        if (BeyondCache && k * kVectorBytes % kCacheLine == 0)
          __builtin_prefetch(in[i] + at + k * kVectorBytes + ahead);
        leaves[i] = read_any_order<kFormat>(in[i] + (BeyondCache ? at : at & moves[i]), k);
      }
      results[k] = Formula::template of<Type>(leaves);
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < kVectors / kPerStore; ++k) {
      const V packed = is_half(Type)
                           ? pack_any_order<kFormat>(results[2 * k % kVectors], results[(2 * k + 1) % kVectors])
                           : results[k];
      (BeyondCache && streaming) ? write<true>(packed, out + at, k) : write<false>(packed, out + at, k);
      // GCC would go back and forth between the lines.
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    if (at != last) {
      at = std::min(at + kVectors * kVectorBytes, last);
      continue;
    }
    if (BeyondCache || --rows == 0) return;
    at = 0;
    out += frame.pitches[steps->out.base];
#pragma GCC unroll 16
    for (size_t i = 0; i < in.size(); ++i) in[i] += frame.pitches[steps[i / kStepInputs].in[i % kStepInputs].base];
  }
}

template <class Formula, DType Type>
void run(const Step* steps, const Frame& frame, size_t count) {
  if (count == 0) return;
  const bool streaming = streams(*steps, frame);
  if (streaming || frame.fetched > 0) return sweep<Formula, Type, true>(steps, frame, count, streaming);
  sweep<Formula, Type, false>(steps, frame, count, false);
}

// A signed integer wraps to the same bits as an unsigned one.
constexpr DType without_sign(DType type) {
  using enum DType;
  if (category_of(type) != Category::kInteger) return type;
  return size_of(type) == 1 ? kUInt8 : size_of(type) == 2 ? kUInt16 : size_of(type) == 4 ? kUInt32 : kUInt64;
}

template <class Formula>
constexpr auto kRuns = tabulate<DType, kTypeCount>([]<DType Type>() -> Run {
  if constexpr (Type != DType::kBool && Formula::template kHas<Type>) {
    return run<Formula, without_sign(Type)>;
  }
  return nullptr;
});

template <class... Formulas>
void add(InstructionSet& set) {
  (set.direct.insert_or_assign(Formulas::pattern(), kRuns<Formulas>), ...);
}

using T = Leaf<kTensorLeaf>;
using U = Leaf<kUniformLeaf>;

template <Primitive... Ps>
void add_primitives(InstructionSet& set) {
  add<Binary<Ps, T, T>..., Binary<Ps, T, U>...>(set);
}

// Functions of one tensor that go piece by piece, or that gate it by an exponential.
void add_curves(InstructionSet& set) {
  using Above = Binary<kLt, U, T>;
  using AtLeast = Binary<kMax, T, U>;
  add<Select<Above, T, U>, Binary<kSub, Above, Binary<kLt, T, U>>, Binary<kMin, AtLeast, U>,
      Binary<kAdd, AtLeast, Binary<kMul, U, Binary<kMin, T, U>>>,
      Select<Binary<kLe, T, U>, U, Select<Above, T, Binary<kDiv, Binary<kMul, T, Binary<kAdd, T, U>>, U>>>>(set);
  using Far = Binary<kLt, U, Unary<kNeg, T>>;
  using Gate = Binary<kAdd, U, Unary<kExp, Binary<kSub, Unary<kNeg, T>, Binary<kMul, Far, U>>>>;
  add<Binary<kMul, Binary<kDiv, AtLeast, Gate>, Select<Far, U, U>>,
      Binary<kMul, Binary<kMul, U, AtLeast>, Unary<kErfc, Binary<kMul, T, U>>>>(set);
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
  add_curves(set);
}

}  // namespace foothill::cpu
