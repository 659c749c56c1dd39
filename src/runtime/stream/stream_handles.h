// Streams as the program names them: by handle, or NULL for the current context's default stream.
#pragma once

#include "runtime/stream/waits.h"

namespace foothill::runtime {

const StreamPointer& find_stream(void* handle);
// The same, for a call that queues work on it.
const StreamPointer& target_stream(void* handle);
StreamRecord& record_of(const Stream& stream);

void* create_stream();
void destroy_stream(void* handle, bool wait);

// Names the command after the current call. May wait for a full queue, so it is a call's last act.
void submit(const StreamPointer& stream, Command command);

// In check mode: has the stream land the late copies that come before this point of it.
void land_earlier_copies(const StreamPointer& stream);

// For contexts: a stream without a handle, and the end of streams whose work ends at these points.
StreamRecord& open_stream(void* context);
void close_streams(std::span<const Point> ends);

}  // namespace foothill::runtime
