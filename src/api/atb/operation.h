// An ATB operation: an operator with its options. Setup checks a call, and Execute queues it.
#pragma once

#include <thread>
#include <vector>

#include "api/atb/context.h"
#include "api/atb/layouts.h"
#include "ops/operator.h"

namespace foothill::api {

// It holds nothing of the runtime's, since the plug-in destroys it after aclFinalize. The runtime's lock guards it.
class AtbOperation {
 public:
  explicit AtbOperation(const ops::Operator& op, int64_t option = 0);

  int set_up(const CallTensors& tensors, uint64_t& workspace_size, const AtbContext* context) noexcept;
  int execute(const CallTensors& tensors, const AtbContext* context) noexcept;

 private:
  // A Setup whose Execute is still to come.
  struct Pending {
    std::thread::id thread;
    const AtbContext* context;
    aclrtStream stream;
  };

  aclrtStream take_stream(const AtbContext* context);

  [[maybe_unused]] const void* table_;  // the first word
  const ops::Operator* op_;
  int64_t option_;
  std::vector<Pending> pending_;  // at most one for each thread
};

}  // namespace foothill::api
