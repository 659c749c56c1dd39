#include "runtime/stream/mailbox.h"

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
  if (deadline) {
    changed_.wait_until(lock, *deadline, ready);
  } else {
    changed_.wait(lock, ready);
  }
  if (callbacks_.empty()) return false;
  const std::function<void()> callback = std::move(callbacks_.front());
  callbacks_.pop_front();
  lock.unlock();
  std::exception_ptr thrown;
  try {
    callback();
  } catch (...) {
    thrown = std::current_exception();
  }
  lock.lock();
  ++processed_;
  changed_.notify_all();
  if (thrown) std::rethrow_exception(thrown);
  return true;
}

void Mailbox::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

}  // namespace foothill::runtime
