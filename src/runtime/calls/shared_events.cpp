#include "runtime/calls/shared_events.h"

#include <algorithm>

#include "acl/acl_rt.h"
#include "runtime/calls/interrupt.h"
#include "runtime/calls/shared_memory.h"
#include "runtime/sharing/exports.h"
#include "runtime/sharing/shared_event.h"

namespace foothill::runtime {
namespace {

// How often a wait looks whether the other process is still there.
constexpr std::chrono::milliseconds kLookInterval{100};

// A stream that has been stopped drops its work. The record then fails, so that no other process waits for ever.
class PendingRecord {
 public:
  explicit PendingRecord(std::shared_ptr<SharedEvent> event)
      : event_(std::move(event)), number_(event_->begin_record()) {}
  ~PendingRecord() { complete(ACL_ERROR_RT_INTERNAL_ERROR); }
  PendingRecord(const PendingRecord&) = delete;
  PendingRecord& operator=(const PendingRecord&) = delete;

  uint64_t number() const { return number_; }
  void complete(int failure) {
    if (event_) std::exchange(event_, nullptr)->complete(number_, failure);
  }

 private:
  std::shared_ptr<SharedEvent> event_;
  uint64_t number_;
};

int code_of_failure_before(Stream& stream, const Point& point) {
  const std::optional<Failure> failure = stream.failure_before(point);
  return failure ? failure->to_error().code() : 0;
}

// Check mode cannot see what the other process has waited for, and takes it to be all that it could have.
void host_follows_shared_records() {
  if (running() == nullptr) return;
  for (const auto& [stream, record] : state().shared_records) query(record);
}

}  // namespace

bool queue_shared_record(Event& event, const StreamPointer& stream) {
  const auto record = std::make_shared<PendingRecord>(event.shared);
  const Point before = stream->next_place();
  const HostStep tell = [record, before, own = stream.get()] {
    record->complete(code_of_failure_before(*own, before));
  };
  const bool due = stream->submit({.action = tell, .name = current_call()});
  stream->hurry();
  event.own_record = record->number();
  if (observer::checks()) state().shared_records[stream->id()] = end_of(stream);
  return due;
}

std::string export_event(Event& event) {
  Exports& offers = exports();
  if (!event.shared) {
    event.shared = std::make_shared<SharedEvent>();
    if (!event.record.is_reached()) {
      queue_shared_record(event, event.record.stream);
    } else if (event.record.stream) {
      event.own_record = event.shared->begin_record();
      event.shared->complete(event.own_record, code_of_failure_before(*event.record.stream, event.record));
      if (observer::checks()) state().shared_records[event.record.stream->id()] = event.record;
    }
  }
  if (!event.offer) event.offer = offers.add(Shared::kEvent, event.shared->parcel(), true);
  return event.offer->ticket.to_text();
}

Event import_event(std::string_view ticket) {
  const std::optional<Ticket> parsed = Ticket::from_text(ticket);
  if (!parsed) fail(ACL_ERROR_INVALID_PARAM, "handle is not from aclrtIpcGetEventHandle");
  const BackendKind backend = state().settings.backend;
  const Parcel parcel = [&] {
    const Unlocked unlocked;
    return fetch(Shared::kEvent, *parsed, backend, "handle");
  }();
  // With the lock, so that no fork copies the descriptor that this opens for a moment.
  return {.flags = ACL_EVENT_IPC, .extended = true, .shared = std::make_shared<SharedEvent>(parcel)};
}

bool is_recorded_elsewhere(const Event& event) {
  return event.shared && event.shared->latest_record() != event.own_record;
}

void wait_for_other_process(const StreamPointer& waiter, const Event& event) {
  for (const auto& [stream, record] : state().shared_records) observer::stream_waits(*waiter, record.clock);
  const uint64_t record = event.shared->latest_record();
  if (const SharedEvent::Status now = event.shared->wait(record, {}); now.is_done && !now.failure) return;
  const HostStep wait = [shared = event.shared, record] {
    SharedEvent::Status status;
    while (!status.is_done) status = shared->wait(record, kLookInterval);
    if (status.failure) throw Error(*status.failure);
  };
  watch_for_interrupt();
  const bool due = waiter->submit({.action = wait, .awaited = Awaited::the_program(), .name = current_call()});
  waiter->hurry();
  if (due) pace(waiter, true);
}

void synchronize_with_other_process(const Event& event, Timeout timeout) {
  const Deadline deadline = deadline_after(timeout.milliseconds);
  const std::shared_ptr<SharedEvent> shared = event.shared;
  const uint64_t record = shared->latest_record();
  const auto left = [&] {
    if (!deadline) return kLookInterval;
    return std::chrono::ceil<std::chrono::milliseconds>(*deadline - std::chrono::steady_clock::now());
  };
  SharedEvent::Status status;
  require_may_wait();
  watch_for_interrupt();
  {
    const observer::HostSpan span("wait");
    const Unlocked unlocked;
    while (!(status = shared->wait(record, std::min(left(), kLookInterval))).is_done && left().count() > 0)
      refuse_if_interrupted();
    span.end();
  }
  if (!status.is_done) fail(timeout.code, "the work was not done after {} ms", timeout.milliseconds);
  host_follows_shared_records();
  if (status.failure) throw Error(*status.failure);
}

Progress query_other_process(const Event& event) {
  const SharedEvent::Status status = event.shared->wait(event.shared->latest_record(), {});
  if (status.is_done) host_follows_shared_records();
  return {.is_done = status.is_done, .failure = status.failure};
}

}  // namespace foothill::runtime
