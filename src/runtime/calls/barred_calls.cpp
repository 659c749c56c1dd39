#include "runtime/calls/barred_calls.h"

#include "runtime/calls/captures.h"
#include "runtime/calls/devices.h"

namespace foothill::runtime {
namespace {

void mark_spoiled(Capture& capture) {
  if (capture.spoiled_by == nullptr) capture.spoiled_by = current_call();
}

// Spoils every capture that bars the call.
template <class Bars>
void bar_where(Bars bars, std::string_view rule) {
  Capture* barring = nullptr;
  for (const auto& [stream, capture] : state().captures) {
    if (!bars(*capture)) continue;
    barring = capture.get();
    mark_spoiled(*barring);
  }
  if (barring != nullptr) spoil(*barring, rule);
}

bool bars_host_transfers(const Capture& capture) {
  if (capture.mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED || thread_capture_mode() == ACL_MODEL_RI_CAPTURE_MODE_RELAXED)
    return false;
  return capture.thread == std::this_thread::get_id() || (capture.mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL &&
                                                          thread_capture_mode() == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
}

}  // namespace

void spoil(Capture& capture, std::string_view rule) {
  mark_spoiled(capture);
  fail(ACL_ERROR_RT_PARAM_INVALID, "{}; this call has spoiled the capture on stream {}", rule, capture.origin);
}

void refuse_if_captured(const Stream& stream) {
  if (state().captures.contains(stream.id()))
    fail(ACL_ERROR_RT_STREAM_CAPTURED, "a stream cannot be waited for or queried while it is being captured");
}

void bar_if_captured(const Stream& stream, std::string_view rule) {
  if (const std::shared_ptr<Capture> capture = capture_of(stream)) spoil(*capture, rule);
  if (state().open_groups.contains(stream.id()))
    fail(ACL_ERROR_RT_PARAM_INVALID, "stream is in an update, and {}", rule);
}

void bar_in_group(const Stream& stream) {
  if (state().open_groups.contains(stream.id()))
    bar_if_captured(stream, "a task group holds only operators, copies and fills");
}

void bar_if_captured(const Event& event) {
  if (!event.captured) return;
  if (const std::shared_ptr<Capture> capture = event.captured->capture.lock())
    spoil(*capture, "an event recorded in a capture serves only aclrtStreamWaitEvent");
  fail(ACL_ERROR_RT_PARAM_INVALID,
       "event was last recorded in a capture, and replays do not record it; record it again first");
}

void bar_if_device_captures(int ordinal) {
  bar_where([&](const Capture& capture) { return capture.processor.ordinal == ordinal; },
            "a device cannot be waited for while one of its streams is being captured");
}

void bar_default_stream() {
  bar_where([](const Capture& capture) { return capture.context == current_context_handle(); },
            "the default stream cannot be used while a stream of its context is being captured");
}

void refuse_blocking_copy() {
  for (const auto& [stream, capture] : state().captures) {
    if (bars_host_transfers(*capture))
      fail(ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT, "the mode of the capture on stream {} bars synchronous copies",
           capture->origin);
  }
}

void bar_host_transfer() {
  bar_where(bars_host_transfers,
            "the capture's mode bars synchronous fills, and copies and fills of host memory that is not pinned");
}

aclmdlRICaptureMode& thread_capture_mode() {
  thread_local aclmdlRICaptureMode mode = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;
  return mode;
}

}  // namespace foothill::runtime
