#include "runtime/stream/mailbox.h"
#include <memory>

namespace foothill::runtime {

void Mailbox::post(std::function<void()> callback, bool block) {
  std::unique_lock lock(mutex_);
  callbacks_.push_back(std::move(callback));
  const uint64_t number = ++posted_;
  changed_.notify_all();
  if (block) changed_.wait(lock, [&] { return processed_ >= number || closed_; });
}

bool Mailbox::process(Deadline deadline) {
  std::unique_lock lock(mutex_);
  const auto ready = [&] { return !callbacks_.empty() || closed_; };
  // wait() bars cancellation in older C++ libraries, and with glibc 2.28 the last time_point would overflow.
  const auto next_stop = [&] { return deadline.value_or(std::chrono::steady_clock::now() + std::chrono::hours(1)); };
  while (!changed_.wait_until(lock, next_stop(), ready) && !deadline) {
  }
  if (callbacks_.empty()) return false;
  const std::function<void()> callback = std::move(callbacks_.front());
  callbacks_.pop_front();
  lock.unlock();
  const auto count = [](Mailbox* mailbox) {
    const std::lock_guard counting(mailbox->mutex_);
    ++mailbox->processed_;
    mailbox->changed_.notify_all();
  };
  // It may throw, or end the thread.
  const std::unique_ptr<Mailbox, decltype(count)> counted(this, count);
  callback();
  return true;
}

void Mailbox::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

}  // namespace foothill::runtime
