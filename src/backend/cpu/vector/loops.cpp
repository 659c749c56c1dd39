// Loops for the target that FOOTHILL_TARGET names: SLEEF's functions, and what the compiler makes of the element ones.
#include <hwy/highway.h>

#include <limits>

#include "backend/cpu/instruction_set.h"
#include "backend/cpu/loops.h"

// The "finz" forms give a lane the same result whatever its neighbours hold, and on every target. sleef.h declares
// them only for the target of the whole file, so they are declared here.
#if HWY_TARGET == HWY_AVX3
#define FOOTHILL_SLEEF_FLOAT(name, bound) Sleef_finz_##name##f16_##bound##avx512f
#define FOOTHILL_SLEEF_DOUBLE(name, bound) Sleef_finz_##name##d8_##bound##avx512f
#elif HWY_TARGET == HWY_AVX2
#define FOOTHILL_SLEEF_FLOAT(name, bound) Sleef_finz_##name##f8_##bound##avx2
#define FOOTHILL_SLEEF_DOUBLE(name, bound) Sleef_finz_##name##d4_##bound##avx2
#else
#define FOOTHILL_SLEEF_FLOAT(name, bound) Sleef_finz_##name##f4_##bound##advsimd
#define FOOTHILL_SLEEF_DOUBLE(name, bound) Sleef_finz_##name##d2_##bound##advsimd
#endif

#define FOOTHILL_SLEEF(primitive, name, bound)                                                                        \
  extern "C" RawFloats FOOTHILL_SLEEF_FLOAT(name, bound)(RawFloats);                                                  \
  extern "C" RawDoubles FOOTHILL_SLEEF_DOUBLE(name, bound)(RawDoubles);                                               \
  HWY_INLINE RawFloats sleef(Tag<primitive>, RawFloats x, RawFloats) { return FOOTHILL_SLEEF_FLOAT(name, bound)(x); } \
  HWY_INLINE RawDoubles sleef(Tag<primitive>, RawDoubles x, RawDoubles) {                                             \
    return FOOTHILL_SLEEF_DOUBLE(name, bound)(x);                                                                     \
  }

#define FOOTHILL_SLEEF_OF_TWO(primitive, name)                                    \
  extern "C" RawFloats FOOTHILL_SLEEF_FLOAT(name, u10)(RawFloats, RawFloats);     \
  extern "C" RawDoubles FOOTHILL_SLEEF_DOUBLE(name, u10)(RawDoubles, RawDoubles); \
  HWY_INLINE RawFloats sleef(Tag<primitive>, RawFloats x, RawFloats y) {          \
    return FOOTHILL_SLEEF_FLOAT(name, u10)(x, y);                                 \
  }                                                                               \
  HWY_INLINE RawDoubles sleef(Tag<primitive>, RawDoubles x, RawDoubles y) {       \
    return FOOTHILL_SLEEF_DOUBLE(name, u10)(x, y);                                \
  }

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using enum Primitive;
using RawFloats = decltype(hn::Vec<hn::ScalableTag<float>>::raw);
using RawDoubles = decltype(hn::Vec<hn::ScalableTag<double>>::raw);
template <Primitive P>
struct Tag {};

FOOTHILL_SLEEF(kExp, exp, u10)
FOOTHILL_SLEEF(kExpm1, expm1, u10)
FOOTHILL_SLEEF(kLog, log, u10)
FOOTHILL_SLEEF(kLog2, log2, u10)
FOOTHILL_SLEEF(kLog10, log10, u10)
FOOTHILL_SLEEF(kLog1p, log1p, u10)
FOOTHILL_SLEEF(kSin, sin, u10)
FOOTHILL_SLEEF(kCos, cos, u10)
FOOTHILL_SLEEF(kTan, tan, u10)
FOOTHILL_SLEEF(kAsin, asin, u10)
FOOTHILL_SLEEF(kAcos, acos, u10)
FOOTHILL_SLEEF(kAtan, atan, u10)
FOOTHILL_SLEEF(kSinh, sinh, u10)
FOOTHILL_SLEEF(kCosh, cosh, u10)
FOOTHILL_SLEEF(kTanh, tanh, u10)
FOOTHILL_SLEEF(kErf, erf, u10)
FOOTHILL_SLEEF(kErfc, erfc, u15)

FOOTHILL_SLEEF_OF_TWO(kAtan2, atan2)
FOOTHILL_SLEEF_OF_TWO(kPow, pow)

// FLOAT's other functions are in functions.cpp.
template <Primitive P, class T>
constexpr bool kFromSleef = sizeof(T) == sizeof(double) || (P >= kSin && P <= kAtan) || arity(P) == 2;

// SLEEF overflows early in three functions. Operands of a greater magnitude than this go to the C library.
constexpr double trusted_up_to(Primitive primitive) {
  if (primitive == kSinh || primitive == kCosh) return 709;
  return primitive == kLog1p ? 1e307 : std::numeric_limits<double>::infinity();
}

template <Primitive P, class T>
void transcendental(void* out, const void* a, const void* b, const void* /*c*/, size_t count) {
  constexpr hn::ScalableTag<T> kTag;
  constexpr size_t kLanes = hn::MaxLanes(kTag);
  constexpr double kTrusted = trusted_up_to(P);
  for (size_t i = 0; i < count; i += kLanes) {
    const auto x = hn::LoadU(kTag, static_cast<const T*>(a) + i);
    const auto y = arity(P) == 1 ? x : hn::LoadU(kTag, static_cast<const T*>(b) + i);
    T* results = static_cast<T*>(out) + i;
    hn::StoreU(decltype(x){sleef(Tag<P>(), x.raw, y.raw)}, kTag, results);
    if constexpr (kTrusted < std::numeric_limits<double>::infinity()) {
      if (hn::AllFalse(kTag, hn::Gt(hn::Abs(x), hn::Set(kTag, kTrusted)))) continue;
      std::array<T, kLanes> lanes;
      hn::StoreU(x, kTag, lanes.data());
      for (size_t k = 0; k < kLanes; ++k) {
        if (fabs(lanes[k]) > kTrusted) results[k] = element::apply<P>(lanes[k]);
      }
    }
  }
}

template <Primitive P, class T, unsigned Repeated = 0>
void exact(void* out, const void* a, const void* b, const void* c, size_t count) {
  apply_each<P, T, Repeated>(out, a, b, c, count);
}

// As element::philox, for one offset and seed. Compilers don't see that only the lower half of each lane counts.
void philox_of_positions(void* out, const void* positions, const void* offset, const void* seed, size_t count) {
  constexpr hn::ScalableTag<uint64_t> kLongs;
  constexpr hn::ScalableTag<uint32_t> kWords;
  const auto* in = static_cast<const uint64_t*>(positions);
  const uint64_t later = *static_cast<const uint64_t*>(offset);
  const uint64_t key = *static_cast<const uint64_t*>(seed);
  size_t i = 0;
  for (; i + hn::Lanes(kLongs) <= count; i += hn::Lanes(kLongs)) {
    auto c0 = hn::LoadU(kLongs, in + i);
    auto c1 = hn::ShiftRight<32>(c0);
    auto c2 = hn::Set(kLongs, later);
    auto c3 = hn::Set(kLongs, later >> 32);
#pragma GCC unroll 10
    for (uint64_t round = 0; round < 10; ++round) {
      const auto first = hn::MulEven(hn::BitCast(kWords, c0), hn::Set(kWords, 0xD2511F53U));
      const auto second = hn::MulEven(hn::BitCast(kWords, c2), hn::Set(kWords, 0xCD9E8D57U));
      c0 = hn::Xor(hn::ShiftRight<32>(second), hn::Xor(c1, hn::Set(kLongs, key + round * 0x9E3779B9U)));
      c2 = hn::Xor(hn::ShiftRight<32>(first), hn::Xor(c3, hn::Set(kLongs, (key >> 32) + round * 0xBB67AE85U)));
      c1 = second;
      c3 = first;
    }
    hn::StoreU(hn::Or(hn::ShiftLeft<32>(c1), hn::And(c0, hn::Set(kLongs, 0xFFFFFFFFU))), kLongs,
               static_cast<uint64_t*>(out) + i);
  }
  for (; i < count; ++i) static_cast<uint64_t*>(out)[i] = element::philox(in[i], later, key);
}

template <Primitive P, class T>
constexpr RepeatingLoops kRepeating = [] {
  RepeatingLoops loops{exact<P, T>, nullptr, exact<P, T, 0b010>};
  if constexpr (arity(P) == 2) {
    loops[0b001] = exact<P, T, 0b001>;
  } else {
    loops[0b100] = exact<P, T, 0b100>;
    loops[0b110] = P == kPhilox ? philox_of_positions : exact<P, T, 0b110>;
  }
  return loops;
}();

void count_in_vectors(int64_t* out, int64_t first, int64_t step, int64_t count) { count_each(out, first, step, count); }

template <class To, class From>
void conversion(void* out, const void* in, const void* /*b*/, const void* /*c*/, size_t count) {
  convert_each<To, From>(out, in, count);
}

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {
namespace {

// The accumulator converts the 16-bit floats. Complex loops stay as they are: given the instructions, GCC 12 fuses
// their multiplies and adds even when told not to.
constexpr TypeSet kComputed{DType::kInt32, DType::kInt64, DType::kFloat, DType::kDouble};
constexpr TypeSet kConverted = kComputed | TypeSet{DType::kBool, DType::kUInt8, DType::kInt8, DType::kInt16};

template <DType Type>
void add_loops_of(InstructionSet& set) {
  using T = ElementOf<Type>;
  for_each_value<Primitive, kPrimitiveCount>([&]<Primitive P>() {
    Loop& loop = set.apply[index_of(Type)][index_of(P)];
    if constexpr (element::kIsFloating<T> && is_transcendental(P)) {
      if constexpr (element::has<T>(P) && HWY_NAMESPACE::kFromSleef<P, T>) loop = HWY_NAMESPACE::transcendental<P, T>;
    } else if constexpr (element::has<T>(P)) {
      loop = HWY_NAMESPACE::exact<P, T>;
      if constexpr (repeatable_inputs(P) != 0 && (kComputed.has(Type) || P == Primitive::kSelect))
        set.apply_repeating[index_of(Type)][index_of(P)] = &HWY_NAMESPACE::kRepeating<P, T>;
    }
  });
  for_each_value<DType, kTypeCount>([&]<DType Other>() {
    if constexpr (kComputed.has(Type) && kConverted.has(Other) && Other != Type) {
      set.convert[index_of(Type)][index_of(Other)] = HWY_NAMESPACE::conversion<ElementOf<Other>, T>;
      set.convert[index_of(Other)][index_of(Type)] = HWY_NAMESPACE::conversion<T, ElementOf<Other>>;
    }
  });
}

}  // namespace

template <>
void add_vector_loops<Simd::FOOTHILL_TARGET>(InstructionSet& set) {
  for_each_value<DType, kTypeCount>([&]<DType Type>() {
    if constexpr (kConverted.has(Type)) add_loops_of<Type>(set);
  });
  set.count_up = HWY_NAMESPACE::count_in_vectors;
}

}  // namespace foothill::cpu
