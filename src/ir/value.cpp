#include "ir/value.h"

#include <limits>

#include "ir/dispatch.h"

namespace foothill {
namespace {

constexpr auto kConversions = tabulate<DType, kTypeCount>([]<DType From>() {
  return tabulate<DType, kTypeCount>([]<DType To>() {
    return +[](const Value& value) { return Value::of(element::convert<ElementOf<To>>(value.as<ElementOf<From>>())); };
  });
});

using Evaluation = Value (*)(const Value&, const Value&, const Value&);

constexpr auto kEvaluations = tabulate<DType, kTypeCount>([]<DType Type>() {
  return tabulate<Primitive, kPrimitiveCount>([]<Primitive P>() -> Evaluation {
    using T = ElementOf<Type>;
    if constexpr (element::has<T>(P)) {
      return [](const Value& a, const Value& b, const Value& c) {
        return Value::of(element::apply<P>(a.as<T>(), b.as<T>(), c.as<T>()));
      };
    }
    return nullptr;
  });
});

}  // namespace

Value convert(const Value& value, DType from, DType to) { return kConversions[index_of(from)][index_of(to)](value); }

Value evaluate(Primitive primitive, DType type, const Value& a, const Value& b, const Value& c) {
  return kEvaluations[index_of(type)][index_of(primitive)](a, b, c);
}

Value identity_of(Primitive primitive, DType type) {
  if (primitive == Primitive::kAdd) return {};
  if (primitive == Primitive::kMul) return convert(Value::of(1), DType::kInt32, type);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return convert(Value::of(primitive == Primitive::kMin ? kInfinity : -kInfinity), DType::kDouble, type);
}

}  // namespace foothill
