#include "runtime/calls/values.h"

#include <algorithm>

#include "runtime/calls/barred_calls.h"
#include "runtime/calls/captures.h"
#include "runtime/calls/interrupt.h"
#include "runtime/calls/memory.h"
#include "runtime/calls/submit.h"

namespace foothill::runtime {
namespace {

constinit std::chrono::seconds longest_value_wait{0};

// A replay runs the calls of all its streams in the order in which they were made, so it could never get to this write.
void bar_write_after_its_wait(Capture& capture, const Stream& stream, const Cell& cell, uint64_t value) {
  for (const Capture::ValueWait& wait : capture.open_waits) {
    if (wait.address == cell.address && wait.condition(value) && !capture.order.stream_knows(stream.id(), wait.tick))
      spoil(capture, "Foothill needs a write to be captured before the wait of another stream that it ends");
  }
}

void order_captured_wait(Capture& capture, const Stream& stream, const Cell& cell, const Condition& condition) {
  const auto written = capture.written_values.find(cell.address);
  if (written != capture.written_values.end() && condition(written->second.value))
    return capture.order.stream_waits(stream.id(), written->second.clock);
  capture.open_waits.push_back({cell.address, condition, capture.order.advance(stream.id())});
}

}  // namespace

Cell cell_at(void* address) {
  const auto start = reinterpret_cast<uintptr_t>(address);
  if (!state().allocations.in_device_memory(start, sizeof(uint64_t)))
    refuse_outside_device(start, sizeof(uint64_t), "devAddr", ACL_ERROR_INVALID_PARAM, Mistake::kOutOfBounds);
  if (start % sizeof(uint64_t) != 0)
    fail(ACL_ERROR_RT_ADDR_UNALIGNED, "devAddr is {}, but a value of 64 bits needs a multiple of 8", address);
  return {static_cast<std::byte*>(address), *state().allocations.find(start), true};
}

Cell new_cell() {
  const auto value = std::make_shared<uint64_t>(0);
  observer::cell_created(value.get());
  return {reinterpret_cast<std::byte*>(value.get()), value};
}

bool submit_value_write(const StreamPointer& stream, const Cell& cell, uint64_t value) {
  const std::shared_ptr<Capture> capture = capture_to_extend(*stream);
  if (capture) bar_write_after_its_wait(*capture, *stream, cell, value);
  const auto queue = [cell, value, name = current_call()](const StreamPointer& on) {
    const bool due = state().signals->queue_write(on, cell, value, name);
    observer::queued_value_write(*on, cell, value);
    return due;
  };
  const bool due = submit_interlude(stream, {current_call(), "fill", queue});
  if (capture) capture->written_values[cell.address] = {value, capture->order.clock_of(stream->id())};
  return due;
}

void write_value(const StreamPointer& stream, const Cell& cell, uint64_t value) {
  if (submit_value_write(stream, cell, value)) pace(stream, true);
}

void wait_for_value(const StreamPointer& stream, const Cell& cell, const Condition& condition) {
  const auto queue = [cell, condition, name = current_call()](const StreamPointer& on) {
    watch_for_interrupt();
    observer::queues_value_wait(*on, cell, condition);
    return state().signals->queue_wait(on, cell, condition, longest_value_wait, name);
  };
  const bool due = submit_interlude(stream, {current_call(), "wait", queue});
  if (const std::shared_ptr<Capture> capture = capture_of(*stream))
    order_captured_wait(*capture, *stream, cell, condition);
  if (due) pace(stream, due);
}

void limit_waits_for_values(std::chrono::seconds limit) { longest_value_wait = limit; }

}  // namespace foothill::runtime
