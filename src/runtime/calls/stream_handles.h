// Streams as the program names them: by handle, or NULL for the current context's default stream.
#pragma once

#include "runtime/calls/waits.h"

namespace foothill::runtime {

const StreamPointer& find_stream(void* handle);
// The same, for a call that queues work on it. Refuses if its context is known to have stopped.
const StreamPointer& target_stream(void* handle);
StreamRecord& record_of(const Stream& stream);
StreamRecord& find_record(void* handle);

void* create_stream();
void destroy_stream(void* handle, bool wait);
void synchronize_stream(void* handle, Timeout timeout);
// Whether all its work is done.
Progress query_stream(void* handle);

// Makes a stream without a handle, such as a default one.
StreamRecord& open_stream(void* context);
// Destroys the streams of these points, and waits for their work.
void close_streams(std::span<const Point> ends);

}  // namespace foothill::runtime
