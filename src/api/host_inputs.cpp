#include "api/host_inputs.h"

#include "runtime/calls/captures.h"
#include "runtime/calls/memory.h"
#include "runtime/calls/submit.h"

namespace foothill::api {

void HostInputs::upload(size_t binding, const runtime::StreamPointer& stream) {
  const lower::Address address = bound_.addresses[binding];
  const auto* start = reinterpret_cast<const std::byte*>(address.start());
  const auto bytes = static_cast<size_t>(bound_.plan->bindings[binding].span);
  if (!runtime::in_host_memory(address.start(), bytes)) {
    runtime::refuse_outside_device(address.start(), bytes, bound_.plan->bindings[binding].label(),
                                   ACLNN_ERR_PARAM_INVALID, Mistake::kOutOfBounds);
  }
  runtime::State& state = runtime::state();
  const auto copies = std::make_shared<std::pair<std::vector<std::byte>, std::shared_ptr<runtime::Block>>>(
      std::vector(start, start + bytes),
      state.allocations.make_block(state.backend, stream->ordinal(), Space::kDevice, bytes, bytes));
  const Copy copy{copies->second->start(), copies->first.data(), bytes};
  static_cast<void>(runtime::submit_transfer(stream, {.action = copy, .buffer = copies}));
  inputs_.push_back({binding, address, copies});
  bound_.addresses[binding] = {copy.to};
}

void HostInputs::keep_until_used(const runtime::StreamPointer& stream) const {
  for (const Input& input : inputs_) {
    // A graph keeps what its copies use.
    if (!runtime::stores_work(*stream)) stream->submit({.action = runtime::Fence{}, .buffer = input.copies});
  }
}

}  // namespace foothill::api
