// One call of an operator, as its body sees it.
#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "lower/plan_cache.h"
#include "lower/values/val.h"
#include "ops/operator.h"

namespace foothill::ops {

// Operators are written in the words of that layer.
using namespace lower;

// One argument, with its handles resolved. A tensor or a scalar is a list of one, and an absent one an empty list. A
// number that Parameter::is_number() is a scalar, and the members of a bool array are integers, as are the bits of a
// float array's doubles. A legacy operator's host tensor of rank 0 is both a tensor and a scalar, and is bound as the
// latter.
struct Argument {
  std::span<const Tensor* const> tensors{};
  std::span<const Scalar* const> scalars{};
  Dims integers{};
  std::string_view text{};
  int64_t integer = 0;
  bool present = true;
  bool inspected = false;
  uint32_t first = 0;  // its place among all the call's tensors, or among its scalars; make_plan() sets it
  // Where one body runs another: what stands for the tensors, or for a scalar that only the device knows.
  std::span<const Val> values{};

  const Tensor& tensor() const { return *tensors[0]; }
  DType scalar_type(size_t member = 0) const { return scalars[member]->type(); }
};

// One of a call's scalars, or a number that another body has chosen, whose place is ArgumentSource::kFixed.
struct ScalarSource {
  uint32_t place;
  Scalar fixed;

  const Scalar& in(CallScalars scalars) const { return place == ArgumentSource::kFixed ? fixed : *scalars[place]; }
};

// The members of an array whose parameter is `as_scalars`.
std::span<const Scalar* const> as_scalars(Dims integers, Arena& arena);

struct Call {
  const Operator& op;
  std::span<Argument> arguments;
  const Soc& soc;
  bool checking = false;                      // check mode is on
  bool legacy = false;                        // it came by aclopCompileAndExecute, so any tensor may be tiled
  mutable std::vector<Question> questions{};  // that the body has asked
  mutable std::vector<std::pair<uint32_t, Val>> tiled{};  // what tensor() has given for these bindings

  size_t size() const { return arguments.size(); }
  const Argument& operator[](size_t p) const { return arguments[p]; }
  const Parameter& parameter(size_t p) const { return op.parameters[p]; }

  // In its logical shape, whatever its format.
  Val tensor(size_t p, size_t member = 0) const;
  Val scalar(size_t p, size_t member, DType via, DType type) const;
  // What `question` says of these scalars. The plan then serves the calls that give the same answer. The question is
  // kept for those, so it captures by value.
  template <class Function, class... P>
  auto ask(Function question, P... p) const {
    questions.emplace_back([question, ... source = source_of(p)](CallScalars scalars) {
      return Value::of(question(source.in(scalars)...));
    });
    return question(*arguments[p].scalars[0]...);
  }
  // Asks for all of a scalar's value, so the plan serves that value alone.
  const Scalar& inspect(size_t p) const {
    if (!std::exchange(arguments[p].inspected, true)) ask([](const Scalar& scalar) { return scalar.value; }, p);
    return *arguments[p].scalars[0];
  }
  ScalarSource source_of(size_t p) const;
};

}  // namespace foothill::ops
