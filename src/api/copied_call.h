// A call with descriptors of its own, so that it can be planned while other threads change or destroy the originals.
#pragma once

#include <deque>
#include <vector>

#include "ops/call.h"

namespace foothill::api {

class CopiedCall {
 public:
  explicit CopiedCall(const ops::Call& original);
  CopiedCall(const CopiedCall&) = delete;
  CopiedCall& operator=(const CopiedCall&) = delete;

  const ops::Call& call() const { return call_; }

 private:
  Soc soc_;
  std::deque<Tensor> tensors_;
  Arena arena_;  // for the rest that the arguments point to
  std::vector<ops::Argument> arguments_;
  ops::Call call_;
};

}  // namespace foothill::api
