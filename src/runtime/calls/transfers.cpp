#include "runtime/calls/transfers.h"

#include <algorithm>
#include <cstring>

#include "runtime/calls/barred_calls.h"
#include "runtime/calls/callbacks.h"
#include "runtime/calls/devices.h"
#include "runtime/calls/memory.h"
#include "runtime/calls/stream_handles.h"
#include "runtime/calls/submit.h"

namespace foothill::runtime {
namespace {

bool on_device(const Allocations::Pointer& block) { return block && block->space() == Space::kDevice; }

// The allocations at the two ends of a copy. Null stands for ordinary host memory.
struct Ends {
  Allocations::Pointer to;
  Allocations::Pointer from;
};

// Counts as a transfer that the host is making in the allocation, if there is one.
class HostTransfer {
 public:
  explicit HostTransfer(Allocation* allocation) : allocation_(allocation) {
    if (allocation_ != nullptr) ++allocation_->host_transfers;
  }
  ~HostTransfer() {
    if (allocation_ != nullptr) --allocation_->host_transfers;
  }
  HostTransfer(const HostTransfer&) = delete;
  HostTransfer& operator=(const HostTransfer&) = delete;

 private:
  Allocation* allocation_;
};

size_t extent(size_t width, size_t rows, size_t pitch) {
  size_t bytes = 0;
  return __builtin_mul_overflow(rows - 1, pitch, &bytes) || __builtin_add_overflow(bytes, width, &bytes) ? SIZE_MAX
                                                                                                         : bytes;
}

Ends ends_of(const Copy& copy) {
  Ends ends{locate(copy.to, extent(copy.width, copy.rows, copy.to_pitch), "dst"),
            locate(copy.from, extent(copy.width, copy.rows, copy.from_pitch), "src")};
  if (on_device(ends.to) && on_device(ends.from) && ends.to->ordinal() != ends.from->ordinal() &&
      !are_peers(ends.to->ordinal(), ends.from->ordinal())) {
    fail(ACL_ERROR_INVALID_PARAM, "dst and src are on two devices, which needs aclrtDeviceEnablePeerAccess first");
  }
  return ends;
}

void bar_ordinary_host_memory(const Stream& stream) {
  bar_if_captured(stream, "the host side of a captured copy or fill must be from aclrtMallocHost, or registered");
  bar_host_transfer();
}

// For ordinary host memory, which the program may free as soon as the call returns.
void run_and_wait(const StreamPointer& stream, Command command) {
  require_may_wait();
  static_cast<void>(submit_transfer(stream, std::move(command)));
  const Point end = end_of(stream);
  synchronize({&end, 1}, {.ends_at_ctrl_c = false});
}

}  // namespace

void copy_now(const Copy& copy) {
  if (copy.width == 0 || copy.rows == 0) return;
  const Ends ends = ends_of(copy);
  refuse_blocking_copy();
  observer::makes_transfer({.action = copy}, running_function().tick);
  const std::array conflicts{find_conflicts(copy.target(), true), find_conflicts(copy.source(), false)};
  const std::shared_ptr<Backend> backend = state().backend;
  for (const Conflicts& each : conflicts) wait_for(each);
  refuse_if_stopped();

  const Allocations::Pointer& block = on_device(ends.to) || !ends.from ? ends.to : ends.from;
  const observer::HostSpan span("copy", copy.width * copy.rows);
  const HostTransfer writing(ends.to.get());
  const HostTransfer reading(ends.from.get());
  const Unlocked unlocked;
  backend->copy(block ? block->ordinal() : 0, copy);
  span.end();
}

void copy_async(const Copy& copy, bool stage_source, void* stream) {
  const StreamPointer target = target_stream(stream);
  if (copy.width == 0 || copy.rows == 0) return;
  const Ends ends = ends_of(copy);
  const auto is_mapped = [](const void* start) { return state().allocations.maps_host(ByteRange::of(start, 1)); };
  if (!on_device(ends.to) && !on_device(ends.from) && !is_mapped(copy.to) && !is_mapped(copy.from)) {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "dst and src are both in host memory, which only aclrtMemcpy takes");
  }
  if (ends.to && ends.from) {
    const bool due = submit_transfer(target, {.action = copy});
    observer::queued_transfer(*target, running_function().stream);
    if (running() != nullptr) pace(target, due);
    return;
  }
  bar_ordinary_host_memory(*target);
  if (stage_source && !ends.from) {
    const auto buffer =
        std::make_shared<std::vector<std::byte>>(copy.from, copy.from + extent(copy.width, copy.rows, copy.from_pitch));
    Copy from_buffer = copy;
    from_buffer.from = buffer->data();
    return pace(target, submit_transfer(target, {.action = from_buffer, .buffer = buffer}));
  }
  run_and_wait(target, {.action = copy});
}

void fill_now(const Fill& fill) {
  if (fill.bytes == 0) return;
  const Allocations::Pointer block = locate(fill.to, fill.bytes, "devPtr");
  bar_host_transfer();
  observer::makes_transfer({.action = fill}, running_function().tick);
  const std::shared_ptr<Backend> backend = state().backend;
  wait_for(find_conflicts(fill.target(), true));
  refuse_if_stopped();
  const HostTransfer writing(block.get());
  const Unlocked unlocked;
  if (block) return backend->fill(block->ordinal(), fill);
  std::memset(fill.to, fill.value, fill.bytes);
}

void fill_async(const Fill& fill, void* stream) {
  const StreamPointer target = target_stream(stream);
  if (fill.bytes == 0) return;
  if (locate(fill.to, fill.bytes, "devPtr")) return pace(target, submit_transfer(target, {.action = fill}));
  bar_ordinary_host_memory(*target);
  run_and_wait(target, {.action = fill});
}

}  // namespace foothill::runtime
