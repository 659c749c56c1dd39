// What the trace shows of a stream's work. The caller adds the track and the time.
#pragma once

#include <span>

#include "runtime/stream/batch.h"
#include "trace/trace.h"

namespace foothill::runtime {

// `passes` are what fusion made of the `queued` tasks of the batch.
Trace::Span span_of(const Batch& batch, std::span<const Task> queued, std::span<const Task> passes);
Trace::Span span_of(const Batch& batch, const Command& command);

}  // namespace foothill::runtime
