#include "lower/values/math.h"

namespace foothill::lower {

Val Term::beside(const Term& other) const {
  if (const auto* value = std::get_if<const Val*>(&term_)) return **value;
  const DType type = std::get<const Val*>(other.term_)->type();
  if (const auto* number = std::get_if<double>(&term_)) return constant(*number, type);
  return argument(convert(Value::of(std::get<int64_t>(term_)), DType::kInt64, type), type);
}

Val binary(Primitive primitive, Term a, Term b) { return a.beside(b).apply(primitive, {b.beside(a)}); }

}  // namespace foothill::lower
