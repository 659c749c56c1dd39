// Element-wise arithmetic on Vals. Operands have one type, and broadcast together.
#pragma once

#include <variant>

#include "lower/values/val.h"

namespace foothill::lower {

// A Val, or a number that takes the type of the Val beside it. An int or a double is a constant of the formula, and an
// int64_t is a size or an option, which becomes an argument.
class Term {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Term(const Val& value) : term_(&value) {}
  Term(int number) : term_(static_cast<double>(number)) {}
  Term(double number) : term_(number) {}
  Term(int64_t number) : term_(number) {}
  // NOLINTEND(google-explicit-constructor)

  Val beside(const Term& other) const;

 private:
  std::variant<const Val*, double, int64_t> term_;
};

Val binary(Primitive primitive, Term a, Term b);

inline Val operator+(Term a, Term b) { return binary(Primitive::kAdd, a, b); }
inline Val operator-(Term a, Term b) { return binary(Primitive::kSub, a, b); }
inline Val operator*(Term a, Term b) { return binary(Primitive::kMul, a, b); }
inline Val operator/(Term a, Term b) { return binary(Primitive::kDiv, a, b); }
// Comparisons give 1 or 0, in the type of their operands.
inline Val operator<(Term a, Term b) { return binary(Primitive::kLt, a, b); }
inline Val operator<=(Term a, Term b) { return binary(Primitive::kLe, a, b); }
inline Val operator>(Term a, Term b) { return b < a; }
inline Val operator>=(Term a, Term b) { return b <= a; }
inline Val equal(Term a, Term b) { return binary(Primitive::kEq, a, b); }
inline Val not_equal(Term a, Term b) { return binary(Primitive::kNe, a, b); }
inline Val min(Term a, Term b) { return binary(Primitive::kMin, a, b); }
inline Val max(Term a, Term b) { return binary(Primitive::kMax, a, b); }
inline Val pow(Term a, Term b) { return binary(Primitive::kPow, a, b); }
inline Val fmod(Term a, Term b) { return binary(Primitive::kFmod, a, b); }
inline Val operator&(Term a, Term b) { return binary(Primitive::kAnd, a, b); }
inline Val operator|(Term a, Term b) { return binary(Primitive::kOr, a, b); }
inline Val operator^(Term a, Term b) { return binary(Primitive::kXor, a, b); }
inline Val operator<<(Term a, Term b) { return binary(Primitive::kShiftLeft, a, b); }
inline Val operator>>(Term a, Term b) { return binary(Primitive::kShiftRight, a, b); }
inline Val clamp(Term x, Term least, Term most) { return min(max(x, least), most); }

inline Val operator-(const Val& x) { return x.apply(Primitive::kNeg); }
inline Val abs(const Val& x) { return x.apply(Primitive::kAbs); }
inline Val sqrt(const Val& x) { return x.apply(Primitive::kSqrt); }
inline Val exp(const Val& x) { return x.apply(Primitive::kExp); }
inline Val expm1(const Val& x) { return x.apply(Primitive::kExpm1); }
inline Val log(const Val& x) { return x.apply(Primitive::kLog); }
inline Val log1p(const Val& x) { return x.apply(Primitive::kLog1p); }
inline Val erfc(const Val& x) { return x.apply(Primitive::kErfc); }
inline Val sin(const Val& x) { return x.apply(Primitive::kSin); }
inline Val cos(const Val& x) { return x.apply(Primitive::kCos); }
inline Val tanh(const Val& x) { return x.apply(Primitive::kTanh); }
inline Val floor(const Val& x) { return x.apply(Primitive::kFloor); }
inline Val round(const Val& x) { return x.apply(Primitive::kRound); }
inline Val is_nan(const Val& x) { return not_equal(x, x); }
inline Val trunc(const Val& x) { return x.apply(Primitive::kTrunc); }

inline Val select(const Val& condition, Term if_true, Term if_false) {
  return condition.apply(Primitive::kSelect, {if_true.beside(condition), if_false.beside(condition)});
}

// For a condition of another type than the values, of which one at least is a Val.
inline Val where(const Val& condition, Term if_true, Term if_false) {
  const Val first = if_true.beside(if_false);
  return select(condition.to(DType::kBool).to(first.type()), first, if_false);
}

}  // namespace foothill::lower
