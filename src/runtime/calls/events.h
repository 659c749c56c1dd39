// Events. One holds the place of its latest record, and a wait is for the record that was the latest when it was made.
#pragma once

#include "runtime/calls/waits.h"

namespace foothill::runtime {

void* create_event(uint32_t flags, bool extended);
void destroy_event(void* event);

// For other processes, as text.
std::string ticket_of_event(void* event);
void* open_event(std::string_view ticket);

void record_event(void* event, void* stream);
void reset_event(void* event, void* stream);
void stream_wait_event(void* stream, void* event);
void synchronize_event(void* event, Timeout timeout = {});

// Whether the record has been reached. `old_form` is aclrtQueryEvent, which not every event allows.
Progress query_event(void* event, bool old_form);
// Whether every stream that was told to wait for it has done so.
Progress query_event_waits(void* event);
float elapsed_milliseconds(void* start, void* end);

}  // namespace foothill::runtime
