// How a stream keeps, passes on and gives up its failures. No stream holds its mutex while it asks another.
#include <algorithm>

#include "runtime/stream/stream.h"

namespace foothill::runtime {

void Stream::stop_on_failure(bool stops) {
  const std::lock_guard lock(mutex_);
  stops_on_failure_ = stops;
}

void Stream::note_failure(const Failure& failure, uint64_t last_sound) {
  if (stops_on_failure_) stop_->set(failure);
  auto& [first, last] = *outcome_;
  if (!first || last_sound < first->last_sound) first = {failure, last_sound};
  if (!last || last_sound > last->last_sound) last = {failure, last_sound};
}

bool Stream::drops_work() {
  const std::optional<Failure> failure = stop_->is_set() ? stop_->failure() : std::nullopt;
  if (!failure) return false;
  const std::lock_guard lock(mutex_);
  note_failure(*failure, completed_);
  return true;
}

void Stream::inherit(const Point& awaited, uint64_t position) {
  const std::optional<Failure> failure = awaited.stream->failure_before(awaited);
  const std::lock_guard lock(mutex_);
  if (failure) note_failure(*failure, position - 1);
}

void Stream::inherit_followed(uint64_t up_to) {
  Lock lock(mutex_);
  for (catch_up(); !followed_.empty() && followed_.front().second <= std::min(up_to, completed_);) {
    const auto [awaited, position] = followed_.front();
    lock.unlock();
    inherit(awaited, position);
    lock.lock();
    // It stays in the list until now, so that another thread that asks meanwhile does not miss it.
    if (!followed_.empty() && followed_.front().second == position) followed_.pop_front();
  }
}

std::optional<Failure> Stream::failure_before(const Point& point) {
  if (asynchronous_) inherit_followed(point.position);
  const std::lock_guard lock(mutex_);
  const std::optional<Outcome::Placed>& first = point.outcome->first;
  return first && first->last_sound < point.position ? std::optional(first->failure) : std::nullopt;
}

std::optional<Failure> Stream::take_failure_before(const Point& point) {
  std::optional<Failure> failure = failure_before(point);
  if (!failure) return std::nullopt;
  const std::lock_guard lock(mutex_);
  if (point.outcome != outcome_) return failure;
  const std::optional<Outcome::Placed> last = outcome_->last;
  outcome_ = std::make_shared<Outcome>(last && last->last_sound >= point.position ? Outcome{last, last} : Outcome());
  return failure;
}

}  // namespace foothill::runtime
