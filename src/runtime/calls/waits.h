// The ways in which the host waits for streams. Each releases the lock meanwhile.
#pragma once

#include <functional>
#include <vector>

#include "runtime/state.h"

namespace foothill::runtime {

struct Timeout {
  int32_t milliseconds = -1;
  int code = 0;  // the status when it runs out
  bool ends_at_ctrl_c = true;
};

Deadline deadline_after(int32_t milliseconds);

// After all that the stream has been given so far.
Point end_of(const StreamPointer& stream);
std::vector<Point> ends_of_streams(const std::function<bool(const StreamRecord&)>& chosen);

// A wait that the program asked for, so that check mode counts what came before it as ordered.
void wait_until_reached(std::span<const Point> points, Timeout timeout = {});
// The same for a poll that finds the point reached.
bool query(const Point& point);

// Both are for points that have been reached. This gives the first failure before them, unless it is a stop of which
// the program has been told already, and the streams forget them all.
std::optional<Failure> take_failures(std::span<const Point> points);
// This throws it, or what has stopped one of their contexts.
void report_failures(std::span<const Point> points);

inline void synchronize(std::span<const Point> points, Timeout timeout = {}) {
  wait_until_reached(points, timeout);
  report_failures(points);
}

// What a poll has found. The caller passes on the answer before it reports, so that a loop which ignores errors ends.
struct Progress {
  bool is_done = false;
  Point point{};
  std::optional<Error> failure{};  // in another process

  void report() const {
    if (failure) throw Error(*failure);
    if (is_done && point.stream) report_failures({&point, 1});
  }
};

// The queued work in the way of an access by the host.
struct Conflicts {
  std::vector<Point> points;
  LateCopies::List late_copies;
};
Conflicts find_conflicts(const Footprint& bytes, bool to_write);
// A card would not make this wait, so it orders nothing in check mode, and leaves out work that the program holds
// up. It cannot fail.
void wait_for(const Conflicts& conflicts) noexcept;

// After a submission, for a batch that is due or ASCEND_LAUNCH_BLOCKING.
void pace(const StreamPointer& stream, bool due);

}  // namespace foothill::runtime
