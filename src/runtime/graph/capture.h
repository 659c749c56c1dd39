// A capture in progress: the streams whose work is stored and not run, and the order that events give them.
#pragma once

#include <memory>
#include <thread>

#include "acl/acl_mdl.h"
#include "runtime/graph/recording.h"
#include "runtime/state.h"

namespace foothill::runtime {

// State::captures lists it under each of its streams.
struct Capture {
  void* graph = nullptr;  // the handle that the graph will have
  int origin = 0;         // the stream on which it began
  void* context = nullptr;
  aclmdlRICaptureMode mode{};
  std::thread::id thread = std::this_thread::get_id();
  std::shared_ptr<Recording> recording{};
  check::Order order{};
  check::Uses uses{};                // in check mode
  const char* spoiled_by = nullptr;  // the first barred call
};

// Null if the stream is in none.
std::shared_ptr<Capture> capture_of(const Stream& stream);
// The same, for a call that would add to the capture. Refuses if it is spoiled.
std::shared_ptr<Capture> capture_to_extend(const Stream& stream);

// Counts a call that has been recorded. In check mode `work` is what it does, which each replay will do.
void note_recorded_call(Capture& capture, const Stream& stream, check::Work work);

// Both return false, and do nothing, if neither the stream nor the event has to do with a capture.
bool capture_event_record(Event& event, const Stream& stream);
// A stream that waits for an event of a capture is drawn into that capture.
bool capture_event_wait(const Event& event, const Stream& stream);

}  // namespace foothill::runtime
