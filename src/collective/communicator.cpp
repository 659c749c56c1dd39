#include "collective/communicator.h"

#include <utility>

#include "hccl/hccl_types.h"

namespace foothill::collective {

Tag Communicator::next_collective() {
  const std::lock_guard lock(mutex_);
  return {Tag::kCollective, collectives_++};
}

// The two directions between a pair have tags of their own, since each has replies.
Tag Communicator::next_message(int peer, bool sends) {
  const std::lock_guard lock(mutex_);
  const bool goes_up = sends == (rank_ < peer);
  return {Tag::kMessage, 2 * messages_[peer][sends ? 1 : 0]++ + (goes_up ? 1 : 0)};
}

std::optional<Error> Communicator::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Communicator::note_failure(const Error& error, bool cuts) {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = error;
  if (!cuts || std::exchange(is_cut_, true)) return;
  links_->cut();
  for (Transfer* transfer : transfers_) transfer->abort();
}

int Communicator::blame(int lost) {
  const std::lock_guard lock(mutex_);
  return is_cut_ ? lost : farewells_.blame(lost);
}

void Communicator::fail_with(const Error& error, bool cuts) {
  note_failure(error, cuts);
  throw failure().value_or(error);
}

std::shared_ptr<void> Communicator::hold_for_call() {
  const auto end = [this](void* /*nothing*/) {
    const std::lock_guard lock(mutex_);
    --calls_;
    call_ended_.notify_all();
  };
  {
    const std::lock_guard lock(mutex_);
    ++calls_;
  }
  return {nullptr, end};
}

void Communicator::close() {
  std::unique_lock lock(mutex_);
  if (call_ended_.wait_for(lock, std::chrono::seconds(3), [&] { return calls_ == 0; })) return;
  lock.unlock();
  note_failure({HCCL_E_UNAVAIL, fmt::format("rank {} destroyed the communicator while a call was waiting", rank_)},
               true);
}

}  // namespace foothill::collective
