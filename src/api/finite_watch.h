// Stops the program at the first operator that makes a NaN or an infinity from finite inputs.
#pragma once

#include <memory>

#include "api/descriptors.h"

namespace foothill::api {

// The stream looks at the inputs just before the operator runs and at the outputs just after, so no call waits.
class FiniteWatch {
 public:
  // Before the operator is submitted.
  FiniteWatch(const Executor& executor, runtime::StreamPointer stream);
  // After it.
  void look_at_outputs() const;

 private:
  struct Watched;

  runtime::StreamPointer stream_;
  std::shared_ptr<Watched> watched_;  // null if a scalar is not finite
};

}  // namespace foothill::api
