#include "runtime/calls/captures.h"

#include "runtime/calls/barred_calls.h"

namespace foothill::runtime {
namespace {

void require_unspoiled(const Capture& capture) {
  if (capture.spoiled_by == nullptr) return;
  fail(ACL_ERROR_RT_PARAM_INVALID, "the capture on stream {} was spoiled by {}; end it with aclmdlRICaptureEnd",
       capture.origin, capture.spoiled_by);
}

}  // namespace

std::shared_ptr<Capture> capture_of(const Stream& stream) {
  const auto found = state().captures.find(stream.id());
  return found != state().captures.end() ? found->second : nullptr;
}

std::shared_ptr<Capture> capture_to_extend(const Stream& stream) {
  std::shared_ptr<Capture> capture = capture_of(stream);
  if (!capture) return nullptr;
  require_unspoiled(*capture);
  // So that counting the call cannot fail once it has been recorded.
  capture->order.add_stream(stream.id());
  return capture;
}

bool stores_work(const Stream& stream) {
  return state().captures.contains(stream.id()) || state().open_groups.contains(stream.id());
}

bool capture_event_record(Event& event, const Stream& stream) {
  const std::shared_ptr<Capture> capture = capture_to_extend(stream);
  if (!capture) return false;
  event.captured = {capture, capture->order.clock_of(stream.id())};
  event.record = {};
  event.stamp = {};
  return true;
}

bool capture_event_wait(const Event& event, const Stream& stream) {
  const std::shared_ptr<Capture> own = capture_to_extend(stream);
  const std::shared_ptr<Capture> events = event.captured ? event.captured->capture.lock() : nullptr;
  if (own && own != events) spoil(*own, "a captured stream may wait only for events recorded in the same capture");
  if (!events) {
    bar_if_captured(event);
    return false;
  }
  require_unspoiled(*events);
  if (!own) {
    if (state().streams.at(stream.id()).handle == nullptr) spoil(*events, "a default stream cannot join a capture");
    if (stream.ordinal() != events->processor.ordinal)
      spoil(*events, "a stream of another device cannot join a capture");
    state().captures.emplace(stream.id(), events);
  }
  events->order.stream_waits(stream.id(), event.captured->clock);
  return true;
}

}  // namespace foothill::runtime
