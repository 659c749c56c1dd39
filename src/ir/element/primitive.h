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
  // Two operands.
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
  // Three operands.
  kSelect,
};
inline constexpr unsigned kPrimitiveCount = static_cast<unsigned>(Primitive::kSelect) + 1;

constexpr unsigned arity(Primitive primitive) {
  if (primitive == Primitive::kSelect) return 3;
  return primitive >= Primitive::kPow ? 2 : 1;
}

constexpr bool is_transcendental(Primitive primitive) {
  return primitive >= Primitive::kExp && primitive <= Primitive::kPow;
}

// On integers, the low bits of these depend on the operands' low bits alone.
constexpr bool is_modular(Primitive primitive) {
  return primitive == Primitive::kNeg || (primitive >= Primitive::kAdd && primitive <= Primitive::kMul);
}

}  // namespace foothill
