// A legacy call as its adapter sees it: arguments by name, and a way to run the bodies of aclnn operators on them.
//
// Those bodies get Vals, and add to the legacy call's own plan. So a view costs nothing, one result may feed the next
// operator through scratch(), and all of it is cached as one.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

// An argument for an aclnn operator. It converts to whatever form the parameter has: one integer and an array of one
// stand for each other, and so do INT32 and INT64 tensors.
struct Given {
  // NOLINTBEGIN(google-explicit-constructor)
  Given(std::nullptr_t) : present(false) {}
  Given(const Val& value) : values{value} {}
  Given(std::vector<Val> members) : values(std::move(members)) {}
  Given(const Scalar& number) : scalar(number) {}
  Given(double real) : scalar(Scalar{&info_of(kDouble), Value::of(real)}) {}
  Given(int64_t number) : scalar(Scalar{&info_of(kInt64), Value::of(number)}), integer(number) {}
  Given(int number) : Given(int64_t{number}) {}
  Given(bool flag) : Given(int64_t{flag ? 1 : 0}) {}
  Given(DType type) : integer(info_of(type).code) {}
  Given(Shape numbers) : integers(std::move(numbers)), is_array(true) {}
  Given(const char* its_text) : text(its_text) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<Val> values{};
  std::optional<Scalar> scalar{};
  uint32_t place = ArgumentSource::kFixed;  // of the scalar, if it is one of the legacy call's
  Shape integers{};
  std::string_view text{};
  int64_t integer = 0;
  bool present = true;
  bool is_array = false;
};

class Adapted {
 public:
  explicit Adapted(const Call& call) : call_(call) {}

  const std::string& name() const { return call_.op.name; }
  // As it came. A text with choices also serves as its place among them.
  Given operator[](std::string_view parameter) const;
  bool has(std::string_view parameter) const { return call_[call_.op.place_of(parameter)].present; }
  // In any type of arguments.h.
  template <class T>
  T get(std::string_view parameter) const {
    return ParameterType<T>::read(call_, call_.op.place_of(parameter));
  }
  In in(std::string_view parameter) const { return get<In>(parameter); }
  Out out(std::string_view parameter = "y") const { return get<Out>(parameter); }
  Ints ints(std::string_view parameter) const { return get<Ints>(parameter); }
  // Of a text, its place among the choices.
  Int64 integer(std::string_view parameter) const { return get<Int64>(parameter); }
  bool flag(std::string_view parameter) const { return get<bool>(parameter); }
  ScalarIn scalar(std::string_view parameter) const { return get<ScalarIn>(parameter); }
  // The plan then serves this value alone.
  double real(std::string_view parameter) const { return scalar(parameter).inspect().real(); }

  // The operator is named without "aclnn", and the arguments are those of its C function. What a card accepts of that
  // operator says nothing of the legacy one, so its rules of types and its notes are left out.
  void run(std::string_view op, const std::vector<Given>& arguments) const;
  // Likewise, with new scratch memory for one more argument, which it returns.
  Val result(std::string_view op, std::vector<Given> arguments, const Shape& shape, DType type) const;

 private:
  const Call& call_;
};

// Of the aclnn catalog, which has it.
const Operator& operator_to_adapt(std::string_view name);

}  // namespace foothill::ops
