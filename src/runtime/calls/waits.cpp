#include "runtime/calls/waits.h"

#include "runtime/calls/callbacks.h"
#include "runtime/calls/interrupt.h"

namespace foothill::runtime {
namespace {

// Calls wait() without the lock, and shows that on the timeline.
template <class Wait>
void waiting(Wait wait) {
  const observer::HostSpan span("wait");
  const Unlocked unlocked;
  wait();
  span.end();
}

}  // namespace

Point end_of(const StreamPointer& stream) {
  Point end = stream->end();
  end.clock = observer::clock_of(*stream);
  return end;
}

std::vector<Point> ends_of_streams(const std::function<bool(const StreamRecord&)>& chosen) {
  std::vector<Point> ends;
  for (const auto& [id, record] : state().streams) {
    if (chosen(record)) ends.push_back(end_of(record.stream));
  }
  return ends;
}

Deadline deadline_after(int32_t milliseconds) {
  if (milliseconds == -1) return std::nullopt;
  if (milliseconds < 0)
    fail(ACL_ERROR_INVALID_PARAM, "timeout is {}, but it must be a number of milliseconds, or -1 for no limit",
         milliseconds);
  return std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
}

void wait_until_reached(std::span<const Point> points, Timeout timeout) {
  const Deadline deadline = deadline_after(timeout.milliseconds);
  require_may_wait();
  bool reached = true;
  waiting([&] {
    for (size_t i = 1; i < points.size(); ++i) points[i].stream->hurry();
    for (const Point& point : points)
      reached =
          point.stream->wait(point.position, deadline, timeout.ends_at_ctrl_c ? refuse_if_interrupted : nullptr) &&
          reached;
  });
  if (!reached) fail(timeout.code, "the work was not done after {} ms", timeout.milliseconds);
  for (const Point& point : points) observer::host_waited(point.clock);
}

bool query(const Point& point) {
  const bool reached = point.is_reached();
  if (reached) observer::host_waited(point.clock);
  return reached;
}

std::optional<Failure> take_failures(std::span<const Point> points) {
  std::optional<Failure> first;
  for (const Point& point : points) {
    const std::optional<Failure> failure = point.stream->take_failure_before(point);
    if (!first && !point.stream->stop().is_reported()) first = failure;
  }
  return first;
}

void report_failures(std::span<const Point> points) {
  const std::optional<Failure> failure = take_failures(points);
  for (const Point& point : points) point.stream->stop().report();
  if (failure) throw failure->to_error();
}

Conflicts find_conflicts(const Footprint& bytes, bool to_write) {
  Conflicts found{{}, observer::late_copies_to(bytes)};
  const std::vector<ByteRange> aliases = state().aliases.of(bytes.range());
  for (const auto& [id, record] : state().streams) {
    uint64_t position = record.stream->last_conflict(bytes, to_write);
    for (const ByteRange alias : aliases) {
      const Footprint same_bytes{.start = alias.begin, .width = static_cast<int64_t>(alias.end - alias.begin)};
      position = std::max(position, record.stream->last_conflict(same_bytes, to_write));
    }
    for (const auto& copy : found.late_copies)
      position = copy->tick.stream == id ? std::max(position, copy->position) : position;
    if (position != 0) found.points.push_back({record.stream, position});
  }
  return found;
}

void wait_for(const Conflicts& conflicts) noexcept {
  if (conflicts.points.empty() && conflicts.late_copies.empty()) return;
  const Unlocked unlocked;
  for (const Point& point : conflicts.points) point.stream->wait_unless_held(point.position, running_function().stream);
  for (const auto& copy : conflicts.late_copies) {
    const auto holds_it = [&](const Point& point) {
      return point.stream->id() == copy->tick.stream && !point.stream->has_reached(copy->position);
    };
    if (std::ranges::none_of(conflicts.points, holds_it)) copy->land();
  }
}

void pace(const StreamPointer& stream, bool due) {
  if ((!due && !state().settings.launch_blocking) || in_host_step()) return;
  const Point end{stream, stream->submitted()};
  const bool blocking = state().settings.launch_blocking;
  if (!blocking && state().backend->is_asynchronous()) {
    const Unlocked unlocked;
    if (end.stream->send()) return;
  }
  waiting([&] { end.stream->wait_unless_held(end.position, running_function().stream); });
}

}  // namespace foothill::runtime
