// Events that other processes have too. While an event's latest record is this process's own, it is an ordinary event
// here, so these deal only with telling the others, and with their records.
#pragma once

#include "runtime/calls/waits.h"

namespace foothill::runtime {

// Returns its ticket, as text.
std::string export_event(Event& event);
Event import_event(std::string_view ticket);

// Has the stream tell the other processes when it has done all that it has now. Returns whether the batch is due.
bool queue_shared_record(Event& event, const StreamPointer& stream);

bool is_recorded_elsewhere(const Event& event);
// These are for such an event.
void wait_for_other_process(const StreamPointer& waiter, const Event& event);
void synchronize_with_other_process(const Event& event, Timeout timeout);
Progress query_other_process(const Event& event);

}  // namespace foothill::runtime
