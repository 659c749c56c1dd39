// The arguments of a legacy operator, from what its caller gave: inputs and outputs by position, attributes by name.
#pragma once

#include <deque>

#include "api/legacy/objects.h"
#include "api/operators.h"
#include "ops/call.h"

namespace foothill::api {

// An input or an output.
struct Slot {
  const void* handle;  // of the descriptor
  TensorDesc desc;
  DataBuffer buffer;
};

// It has its own copy of everything, host constants included.
class FilledCall {
 public:
  FilledCall(const ops::Operator& op, std::span<const Slot> inputs, std::span<const Slot> outputs,
             const Attributes& attributes);
  FilledCall(const FilledCall&) = delete;
  FilledCall& operator=(const FilledCall&) = delete;

  std::span<ops::Argument> arguments() { return arguments_; }
  std::span<const Passed> passed() const { return passed_; }

 private:
  ops::Argument of_slots(const ops::Parameter& parameter, std::span<const Slot> slots);
  ops::Argument of_constant(const ops::Parameter& parameter, const Slot& slot);
  ops::Argument of_attribute(const ops::Parameter& parameter, const Attribute& value);
  std::span<const Scalar* const> keep(const Scalar& scalar);
  template <class T>
  Dims keep_integers(const std::vector<T>& values);

  std::deque<Tensor> tensors_;
  Arena arena_;
  std::vector<ops::Argument> arguments_;
  std::vector<Passed> passed_;
};

}  // namespace foothill::api
