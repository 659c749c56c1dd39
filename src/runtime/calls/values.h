// Streams that write a value, or wait for one. External events are made of these.
#pragma once

#include <chrono>

#include "runtime/stream/signals.h"

namespace foothill::runtime {

// Refuses an address that is not of eight aligned bytes of device memory.
Cell cell_at(void* address);
// In host memory, and 0 at first.
Cell new_cell();

// Both may be captured. Neither waits for the stream, whatever ASCEND_LAUNCH_BLOCKING says, unless its queue is full.
void write_value(const StreamPointer& stream, const Cell& cell, uint64_t value);
// As write_value(), but it keeps the lock, and returns whether the batch is due.
[[nodiscard]] bool submit_value_write(const StreamPointer& stream, const Cell& cell, uint64_t value);
void wait_for_value(const StreamPointer& stream, const Cell& cell, const Condition& condition);

// For the waits that are queued from now on. 0 is none. It does not start the runtime.
void limit_waits_for_values(std::chrono::seconds limit);

}  // namespace foothill::runtime
