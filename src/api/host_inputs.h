// The few small tensors that the manual lets a caller keep in host memory. They are read during the call.
#pragma once

#include <memory>
#include <vector>

#include "lower/binding/bind.h"
#include "runtime/state.h"

namespace foothill::api {

// While it lives, the plan's addresses are those of copies on the device.
class HostInputs {
 public:
  explicit HostInputs(lower::BoundPlan& bound) : bound_(bound) {}
  ~HostInputs() {
    for (const Input& input : inputs_) bound_.addresses[input.binding] = input.on_host;
  }
  HostInputs(const HostInputs&) = delete;
  HostInputs& operator=(const HostInputs&) = delete;

  // Queues its copy, or refuses if it is not in host memory either.
  void upload(size_t binding, const runtime::StreamPointer& stream);
  // After the operator has been submitted.
  void keep_until_used(const runtime::StreamPointer& stream) const;

 private:
  struct Input {
    size_t binding;
    lower::Address on_host;
    std::shared_ptr<void> copies;
  };

  lower::BoundPlan& bound_;
  std::vector<Input> inputs_;
};

}  // namespace foothill::api
