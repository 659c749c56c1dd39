// The language that formulas are written in. Arithmetic on an Expr adds instructions to a program.
#pragma once

#include "ir/program.h"

namespace foothill::ops {

class Expr {
 public:
  Expr() = default;
  Expr(ProgramBuilder& builder, ValueId id) : builder_(&builder), id_(id) {}

  ValueId id() const { return id_; }
  DType type() const { return builder_->type_of(id_); }
  Expr to(DType type) const { return {*builder_, builder_->convert(id_, type)}; }
  // A constant of the same type.
  Expr number(double value) const {
    return {*builder_, builder_->constant(convert(Value::of(value), DType::kDouble, type()), type())};
  }
  template <class... Others>
  Expr apply(Primitive primitive, Others... others) const {
    return {*builder_, builder_->apply(primitive, {id_, others.id_...})};
  }

 private:
  ProgramBuilder* builder_ = nullptr;
  ValueId id_ = 0;
};

// An Expr or a plain number, which takes the type of the Expr beside it.
class Term {
 public:
  Term(Expr expr) : expr_(expr) {}                            // NOLINT(google-explicit-constructor)
  Term(double number) : number_(number), is_number_(true) {}  // NOLINT(google-explicit-constructor)

  Expr beside(const Term& other) const { return is_number_ ? other.expr_.number(number_) : expr_; }

 private:
  Expr expr_;
  double number_ = 0;
  bool is_number_ = false;
};

inline Expr binary(Primitive primitive, Term a, Term b) { return a.beside(b).apply(primitive, b.beside(a)); }

inline Expr operator+(Term a, Term b) { return binary(Primitive::kAdd, a, b); }
inline Expr operator-(Term a, Term b) { return binary(Primitive::kSub, a, b); }
inline Expr operator*(Term a, Term b) { return binary(Primitive::kMul, a, b); }
inline Expr operator/(Term a, Term b) { return binary(Primitive::kDiv, a, b); }
inline Expr operator<(Term a, Term b) { return binary(Primitive::kLt, a, b); }
inline Expr operator<=(Term a, Term b) { return binary(Primitive::kLe, a, b); }
inline Expr operator>(Term a, Term b) { return b < a; }
inline Expr operator>=(Term a, Term b) { return b <= a; }
inline Expr equal(Term a, Term b) { return binary(Primitive::kEq, a, b); }
inline Expr not_equal(Term a, Term b) { return binary(Primitive::kNe, a, b); }
inline Expr min(Term a, Term b) { return binary(Primitive::kMin, a, b); }
inline Expr max(Term a, Term b) { return binary(Primitive::kMax, a, b); }
inline Expr pow(Term a, Term b) { return binary(Primitive::kPow, a, b); }

inline Expr operator-(Expr x) { return x.apply(Primitive::kNeg); }
inline Expr abs(Expr x) { return x.apply(Primitive::kAbs); }
inline Expr sqrt(Expr x) { return x.apply(Primitive::kSqrt); }
inline Expr exp(Expr x) { return x.apply(Primitive::kExp); }
inline Expr expm1(Expr x) { return x.apply(Primitive::kExpm1); }
inline Expr log1p(Expr x) { return x.apply(Primitive::kLog1p); }
inline Expr erfc(Expr x) { return x.apply(Primitive::kErfc); }
inline Expr trunc(Expr x) { return x.apply(Primitive::kTrunc); }

inline Expr select(Expr condition, Term if_true, Term if_false) {
  return condition.apply(Primitive::kSelect, if_true.beside(condition), if_false.beside(condition));
}

}  // namespace foothill::ops
