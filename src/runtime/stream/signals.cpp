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
  const Point before{nullptr, stream->submitted() + 1, stream->end().outcome};
  std::list<QueuedWrite> entry{{cell.address, value, stream, before.position}};
  const auto place = entry.begin();
  const HostStep write = [self = shared_from_this(), own = stream.get(), cell, value, before, place] {
    const std::optional<Failure> failure = own->failure_before(before);
    const std::lock_guard lock(self->mutex_);
    self->queued_.erase(place);
    self->written_.notify_all();
    self->failed_.erase(cell.address);
    if (failure) self->failed_.emplace(cell.address, FailedWrite{value, *failure});
    self->backend_->copy(own->ordinal(), {cell.address, reinterpret_cast<const std::byte*>(&value), sizeof value});
  };
  const auto access = std::make_shared<check::Access>(
      check::Access{Footprint::of(cell.address, sizeof value), check::Action::kWrite, ""});
  Command command{.action = write,
                  .buffer = access,
                  .accesses = {access.get(), 1},
                  .category = "fill",
                  .passes_on_failure = true,
                  .name = name};
  std::unique_lock lock(mutex_);
  queued_.splice(queued_.end(), entry);
  lock.unlock();
  try {
    const bool due = stream->submit(std::move(command));
    stream->hurry();
    return due;
  } catch (...) {
    lock.lock();
    queued_.erase(place);
    throw;
  }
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
    if (is_closed_) fail(ACL_ERROR_RT_WAIT_TIMEOUT, "the runtime ended during a wait for a value");
    if (limit.count() > 0 && std::chrono::steady_clock::now() >= deadline) {
      fail(ACL_ERROR_RT_WAIT_TIMEOUT, "the value that was waited for had not come after {} s (aclrtSetOpWaitTimeout)",
           limit.count());
    }
    written_.wait_for(lock, kValuePoll);
  }
  if (const auto found = failed_.find(cell.address); found != failed_.end() && found->second.value == value)
    throw found->second.failure.to_error();
}

bool Signals::is_held(const Cell& cell, int ordinal, const Condition& condition, const Stream* own, int depth) {
  std::unique_lock lock(mutex_);
  if (condition(read(cell, ordinal))) return false;
  const auto found = std::ranges::find_if(
      queued_, [&](const QueuedWrite& write) { return write.address == cell.address && condition(write.value); });
  if (found == queued_.end()) return true;
  const QueuedWrite write = *found;
  lock.unlock();
  const StreamPointer writer = write.stream.lock();
  return !writer || writer->is_held_before(write.position, own, depth);
}

void Signals::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  written_.notify_all();
}

}  // namespace foothill::runtime
