// The arguments of an ATB operator, from the records that its caller gave.
#pragma once

#include <optional>
#include <vector>

#include "api/atb/layouts.h"
#include "ops/call.h"

namespace foothill::api {

// Without the padding of a tiled format. Empty if the record describes no tensor.
std::optional<uint64_t> bytes_of(const TensorRecord& record);

class AtbArguments {
 public:
  // `option` is for an operator that has a parameter after its tensors.
  AtbArguments(const ops::Operator& op, const CallTensors& given, int64_t option);
  AtbArguments(const AtbArguments&) = delete;
  AtbArguments& operator=(const AtbArguments&) = delete;

  ops::Call call();

 private:
  const ops::Operator& op_;
  std::vector<Tensor> tensors_;
  std::vector<const Tensor*> pointers_;
  std::vector<ops::Argument> arguments_;
};

}  // namespace foothill::api
