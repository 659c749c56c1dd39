// The ways in which the host waits for streams. Each releases the lock meanwhile.
#pragma once

#include <functional>
#include <vector>

#include "runtime/state.h"

namespace foothill::runtime {

struct Timeout {
  int32_t milliseconds = -1;
  int code = 0;  // the status when it runs out
};

Deadline deadline_after(int32_t milliseconds);

// After all that the stream has been given so far.
Point end_of(const StreamPointer& stream);
std::vector<Point> ends_of_streams(const std::function<bool(const StreamRecord&)>& chosen);

// A wait that the program asked for, so that check mode counts what came before it as ordered. Reports a failure of
// the streams' work.
void synchronize(std::span<const Point> points, Timeout timeout = {});
// The same for a poll that finds the point reached.
bool query(const Point& point);
// In check mode: the host has learnt that this much is done.
void observe(const check::Clock& clock);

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

// Refuses inside a host function.
void require_may_wait();

}  // namespace foothill::runtime
