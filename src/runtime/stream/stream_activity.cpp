// What a stream is doing at this moment.
#include <algorithm>

#include "runtime/stream/stream.h"

namespace foothill::runtime {

// A host step waits, or runs the user's code.
void Stream::note_activity() {
  const int64_t now = BusyTime::now();
  if (busy_since_) busy_time_->add(*busy_since_, now);
  const bool is_busy = (running_now_ && (host_step_ == nullptr || host_step_->reach)) || !backlog_.empty();
  busy_since_ = is_busy ? std::optional(now) : std::nullopt;
}

void Stream::count_busy_time() {
  const std::lock_guard lock(mutex_);
  catch_up();
  note_activity();
}

std::optional<Stream::Pause> Stream::keep_off(std::span<const Footprint> footprints) {
  if (std::ranges::none_of(footprints, [&](const Footprint& bytes) { return last_conflict(bytes, true) != 0; }))
    return Pause();
  // The stream cannot leave a host step without this lock.
  Pause pause(mutex_);
  hurry_locked();
  const auto is_in_the_way = [&](const check::Access& access) {
    return std::ranges::any_of(footprints, [&](const Footprint& bytes) { return share_bytes(access.bytes, bytes); });
  };
  if (host_step_ == nullptr || host_step_->reach || std::ranges::any_of(host_step_->accesses, is_in_the_way))
    return std::nullopt;
  return pause;
}

}  // namespace foothill::runtime
