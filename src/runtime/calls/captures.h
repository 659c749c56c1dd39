// Which streams are being captured, and how events draw others in.
#pragma once

#include "runtime/graph/capture.h"
#include "runtime/state.h"

namespace foothill::runtime {

// Null if the stream is in none.
std::shared_ptr<Capture> capture_of(const Stream& stream);
// The same, for a call that would add to the capture. Refuses if it is spoiled.
std::shared_ptr<Capture> capture_to_extend(const Stream& stream);

// Whether the stream's work is stored and not run, in a capture or an update.
bool stores_work(const Stream& stream);

// Both return false, and do nothing, if neither the stream nor the event has to do with a capture.
bool capture_event_record(Event& event, const Stream& stream);
// A stream that waits for an event of a capture is drawn into that capture.
bool capture_event_wait(const Event& event, const Stream& stream);

}  // namespace foothill::runtime
