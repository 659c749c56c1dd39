// The files of this folder say what each primitive and conversion does to one element. They are compiled into the
// library, and their text is also the start of every CUDA kernel, so they use nothing but C's <math.h> and memcpy.
#pragma once

namespace foothill {

// Comparisons give 1 or 0 in the type of their operands, and Select takes any non-zero condition.
enum class Primitive : unsigned char {
  // One operand, exact.
  kNeg,
  kAbs,
  kSqrt,
  kFloor,
  kCeil,
  kRound,
  kTrunc,
  // One operand, transcendental.
  kExp,
  kExpm1,
  kLog,
  kLog2,
  kLog10,
  kLog1p,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kErf,
  kErfc,
  // Likewise, of complex numbers alone. For real ones these are short formulas of Log1p.
  kAsinh,
  kAcosh,
  kAtanh,
  // Two operands.
  kAtan2,
  kPow,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMin,
  kMax,
  kEq,
  kNe,
  kLt,
  kLe,
  kFmod,  // the remainder of a truncated division
  // Two integers. A shift by a negative amount or past the width leaves 0, or to the right the sign.
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  // Three operands.
  kSelect,
  kPhilox,  // 64 random bits from a position, an offset and a seed, all INT64
};
inline constexpr unsigned kPrimitiveCount = static_cast<unsigned>(Primitive::kPhilox) + 1;

constexpr unsigned arity(Primitive primitive) {
  if (primitive >= Primitive::kSelect) return 3;
  return primitive >= Primitive::kAtan2 ? 2 : 1;
}

constexpr bool is_transcendental(Primitive primitive) {
  return primitive >= Primitive::kExp && primitive <= Primitive::kPow;
}

constexpr bool is_complex_only(Primitive primitive) {
  return primitive >= Primitive::kAsinh && primitive <= Primitive::kAtanh;
}

// What a reduction, a scan or an accumulation may combine its terms with.
constexpr bool is_combiner(Primitive primitive) {
  return primitive == Primitive::kAdd || primitive == Primitive::kMul || primitive == Primitive::kMin ||
         primitive == Primitive::kMax;
}

// On integers, the low bits of these depend on the operands' low bits alone.
constexpr bool is_modular(Primitive primitive) {
  return primitive == Primitive::kNeg || (primitive >= Primitive::kAdd && primitive <= Primitive::kMul);
}

}  // namespace foothill
