#include "runtime/stream/signals.h"

#include <algorithm>

namespace foothill::runtime {
namespace {

// A copy, a kernel or another process may write the value too, and tells nobody.
constexpr std::chrono::milliseconds kValuePoll{1};

}  // namespace

uint64_t Signals::read(const Cell& cell, int ordinal) const {
  uint64_t value = 0;
  backend_->copy(ordinal, {reinterpret_cast<std::byte*>(&value), cell.address, sizeof value});
  return value;
}

bool Signals::queue_write(const StreamPointer& stream, const Cell& cell, uint64_t value, const char* name) {
  const Point place = stream->next_place();
  std::unique_lock lock(queued_mutex_);
  const auto entry = queued_.insert(queued_.end(), {cell.address, value, stream, place.position});
  lock.unlock();
  // The entry goes once the write has been made, or could not be queued.
  const std::shared_ptr<Signals> self = shared_from_this();
  std::shared_ptr<void> listed(nullptr, [self, entry](void* /*nothing*/) {
    const std::lock_guard unlisting(self->queued_mutex_);
    self->queued_.erase(entry);
  });
  HostStep step = [=, own = stream.get(), listed = std::move(listed)]() mutable {
    const std::shared_ptr<void> ending = std::move(listed);
    self->write(*own, place, cell, value);
  };
  const auto access = std::make_shared<check::Access>(
      check::Access{Footprint::of(cell.address, sizeof value), check::Action::kWrite, ""});
  const bool due = stream->submit({.action = std::move(step),
                                   .buffer = access,
                                   .accesses = {access.get(), 1},
                                   .category = "fill",
                                   .passes_on_failure = true,
                                   .name = name});
  stream->hurry();
  return due;
}

void Signals::write(Stream& stream, const Point& place, const Cell& cell, uint64_t value) {
  const std::optional<Failure> failure = stream.failure_before(place);
  const std::lock_guard lock(mutex_);
  backend_->copy(stream.ordinal(), {cell.address, reinterpret_cast<const std::byte*>(&value), sizeof value});
  written_.notify_all();
  failed_.erase(cell.address);
  if (failure) failed_.emplace(cell.address, FailedWrite{value, *failure, cell.owner});
}

bool Signals::queue_wait(const StreamPointer& stream, const Cell& cell, const Condition& condition,
                         std::chrono::seconds limit, const char* name) {
  const std::shared_ptr<Signals> self = shared_from_this();
  Awaited awaited;
  awaited.is_held = [self, cell, condition, ordinal = stream->ordinal()](const Stream* own, int depth) {
    return self->is_held(cell, ordinal, condition, own, depth);
  };
  const HostStep step = [=, own = stream.get()] { self->wait(*own, cell, condition, limit); };
  return stream->submit({.action = step, .awaited = std::move(awaited), .name = name});
}

void Signals::wait(const Stream& stream, const Cell& cell, const Condition& condition, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::unique_lock lock(mutex_);
  uint64_t value = 0;
  while (!condition(value = read(cell, stream.ordinal()))) {
    // The program can queue no more on a context that has stopped.
    if (stream.stop().is_set()) return;
    if (is_closed_) {
      lock.unlock();
      if (is_held(cell, stream.ordinal(), condition, nullptr, 0))
        fail(ACL_ERROR_RT_WAIT_TIMEOUT, "the runtime ended during a wait for a value");
      lock.lock();
    }
    if (limit.count() > 0 && std::chrono::steady_clock::now() >= deadline) {
      fail(ACL_ERROR_RT_WAIT_TIMEOUT, "the value that was waited for had not come after {} s (aclrtSetOpWaitTimeout)",
           limit.count());
    }
    written_.wait_for(lock, kValuePoll);
  }
  if (const auto found = failed_.find(cell.address);
      found != failed_.end() && found->second.value == value && !found->second.owner.expired())
    throw found->second.failure.to_error();
}

bool Signals::is_held(const Cell& cell, int ordinal, const Condition& condition, const Stream* own, int depth) {
  // The list is looked at first, since a write leaves it only after it has been made.
  std::unique_lock listed(queued_mutex_);
  const auto found = std::ranges::find_if(
      queued_, [&](const QueuedWrite& each) { return each.address == cell.address && condition(each.value); });
  const QueuedWrite ending = found != queued_.end() ? *found : QueuedWrite{};
  listed.unlock();
  try {
    const std::lock_guard lock(mutex_);
    if (condition(read(cell, ordinal))) return false;
  } catch (const Error&) {
    return false;  // as the wait fails too
  }
  const StreamPointer writer = ending.stream.lock();
  return !writer || writer->is_held_before(ending.position, own, depth);
}

void Signals::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  written_.notify_all();
}

}  // namespace foothill::runtime
