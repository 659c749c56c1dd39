#include "runtime/calls/events.h"

#include <algorithm>

#include "acl/acl_rt.h"
#include "runtime/calls/barred_calls.h"
#include "runtime/calls/captures.h"
#include "runtime/calls/devices.h"
#include "runtime/calls/shared_events.h"
#include "runtime/calls/stream_handles.h"
#include "runtime/calls/values.h"

namespace foothill::runtime {
namespace {

constexpr size_t kMostEvents = 1 << 20;

Event& find_event(void* handle, const char* parameter = "event") {
  if (handle == nullptr) fail(ACL_ERROR_INVALID_PARAM, "{} is null", parameter);
  return handles().events.get(handle, parameter);
}

void* add_event(Event event) {
  if (handles().events.size() >= kMostEvents)
    fail(ACL_ERROR_RT_NO_EVENT_RESOURCE, "{} events are live, which is the limit", kMostEvents);
  void* handle = handles().events.insert(std::move(event));
  observer::created(handle, "event");
  return handle;
}

// For the calls that need the event's record to be a real one.
Event& uncaptured(Event& event) {
  bar_if_captured(event);
  return event;
}

Event& with_sync(Event& event) {
  if ((event.flags & (ACL_EVENT_SYNC | ACL_EVENT_IPC | ACL_EVENT_EXTERNAL)) == 0)
    fail(ACL_ERROR_INVALID_PARAM, "event was created without ACL_EVENT_SYNC, which this call needs");
  return event;
}

Event& not_extended(Event& event) {
  if (event.extended)
    fail(ACL_ERROR_INVALID_PARAM, "event is from aclrtCreateEventExWithFlag, and this call does not take those");
  return event;
}

void forget_finished_waits(Event& event) {
  std::erase_if(event.waits, [](const Point& wait) { return wait.is_reached(); });
}

const Timestamp& time_of(void* handle, const char* parameter) {
  const Event& event = uncaptured(find_event(handle, parameter));
  if ((event.flags & ACL_EVENT_TIME_LINE) == 0) {
    fail(ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID, "{} was created without ACL_EVENT_TIME_LINE", parameter);
  }
  if (event.record.stream && !query(event.record))
    fail(ACL_ERROR_RT_EVENT_NOT_COMPLETE, "{} has not been reached; synchronise its stream first", parameter);
  if (!event.stamp.time || !*event.stamp.time)
    fail(ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID, "{} has not been recorded", parameter);
  return **event.stamp.time;
}

// The host waits for it as for any event, but sees no record that a replay makes.
void set_external(Event& event, const Cell& cell, const StreamPointer& stream, bool is_set) {
  const bool due = submit_value_write(stream, cell, is_set ? 1 : 0);
  event.record = is_set && !stores_work(*stream) ? end_of(stream) : Point();
  if (due) pace(stream, due);
}

}  // namespace

void* create_event(uint32_t flags, bool extended) {
  current_context();
  if ((flags & ACL_EVENT_EXTERNAL) != 0) {
    if (flags != ACL_EVENT_EXTERNAL || extended)
      fail(ACL_ERROR_INVALID_PARAM, "flag is {:#x}, but ACL_EVENT_EXTERNAL goes alone, to aclrtCreateEventWithFlag",
           flags);
    return add_event({.flags = flags, .cell = new_cell()});
  }
  if ((flags & ACL_EVENT_IPC) != 0 && (flags != ACL_EVENT_IPC || !extended))
    fail(ACL_ERROR_INVALID_PARAM, "flag is {:#x}, but ACL_EVENT_IPC goes alone, to aclrtCreateEventExWithFlag", flags);
  return add_event({.flags = flags, .extended = extended});
}

std::string ticket_of_event(void* event) {
  Event& exported = uncaptured(find_event(event));
  if (exported.flags != ACL_EVENT_IPC)
    fail(ACL_ERROR_INVALID_PARAM, "event was created without ACL_EVENT_IPC, which this call needs");
  return export_event(exported);
}

void* open_event(std::string_view ticket) {
  current_context();
  return add_event(import_event(ticket));
}

void destroy_event(void* event) {
  find_event(event);
  observer::destroyed(event);
  handles().events.erase(event);
}

void record_event(void* event, void* stream) {
  Event& recorded = find_event(event);
  const StreamPointer& target = target_stream(stream);
  bar_in_group(*target);
  if (recorded.cell) return set_external(recorded, *recorded.cell, target, true);
  if (recorded.shared) bar_if_captured(*target, "the record of an event that other processes have cannot be captured");
  if (capture_event_record(recorded, *target)) return;
  Stamp stamp;
  if ((recorded.flags & ACL_EVENT_TIME_LINE) != 0) stamp.time = std::make_shared<std::unique_ptr<Timestamp>>();
  const bool due = recorded.shared ? queue_shared_record(recorded, target)
                                   : target->submit({.action = stamp, .name = current_call()});
  recorded.record = end_of(target);
  recorded.stamp = stamp;
  recorded.captured.reset();
  pace(target, due);
}

void reset_event(void* event, void* stream) {
  Event& reset = with_sync(not_extended(find_event(event)));
  if (reset.cell) return set_external(reset, *reset.cell, target_stream(stream), false);
  bar_if_captured(*target_stream(stream), "only the reset of an external event can be captured");
  reset.captured.reset();
  reset.record = {};
  reset.stamp = {};
}

void stream_wait_event(void* stream, void* event) {
  Event& awaited = with_sync(find_event(event));
  const StreamPointer& waiter = target_stream(stream);
  bar_in_group(*waiter);
  if (awaited.cell) return wait_for_value(waiter, *awaited.cell, [](uint64_t value) { return value == 1; });
  if (capture_event_wait(awaited, *waiter)) return;
  if (is_recorded_elsewhere(awaited)) return wait_for_other_process(waiter, awaited);
  const Point& record = awaited.record;
  observer::stream_waits(*waiter, record.clock);
  check::merge(awaited.before_waits, record.clock);
  if (!record.stream || (record.is_reached() && !record.stream->failure_before(record))) return;
  forget_finished_waits(awaited);
  // A stream's waits end in order, so its latest stands for all.
  std::erase_if(awaited.waits, [&](const Point& wait) { return wait.stream == waiter; });
  awaited.waits.reserve(awaited.waits.size() + 1);
  if (record.stream == waiter) return awaited.waits.push_back(record);
  const bool due = waiter->submit_wait(record, current_call());
  awaited.waits.push_back({waiter, waiter->submitted()});
  pace(waiter, due);
}

void synchronize_event(void* event, Timeout timeout) {
  const Event& awaited = uncaptured(find_event(event));
  if (is_recorded_elsewhere(awaited)) return synchronize_with_other_process(awaited, timeout);
  const Point record = awaited.record;
  synchronize({&record, record.stream ? 1U : 0U}, timeout);
}

Progress query_event(void* event, bool old_form) {
  Event& queried = uncaptured(old_form ? not_extended(find_event(event)) : find_event(event));
  if (is_recorded_elsewhere(queried)) return query_other_process(queried);
  return {queried.record.stream ? query(queried.record) : queried.extended, queried.record};
}

Progress query_event_waits(void* event) {
  Event& queried = uncaptured(with_sync(not_extended(find_event(event))));
  if (queried.cell) fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "Foothill does not follow the waits for an external event");
  forget_finished_waits(queried);
  if (!queried.waits.empty()) return {};
  observer::host_waited(std::exchange(queried.before_waits, {}));
  return {true, queried.record.is_reached() ? queried.record : Point()};
}

float elapsed_milliseconds(void* start, void* end) {
  const Timestamp& earlier = time_of(start, "startEvent");
  const double elapsed = time_of(end, "endEvent").milliseconds_since(earlier);
  if (elapsed < 0) fail(ACL_ERROR_RT_EVENT_TIMESTAMP_REVERSAL, "endEvent was reached before startEvent");
  return static_cast<float>(elapsed);
}

}  // namespace foothill::runtime
