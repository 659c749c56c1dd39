// Carries callbacks from streams to the user's thread that is subscribed to them.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "runtime/stream/stream.h"

namespace foothill::runtime {

// Any thread may call it.
class Mailbox {
 public:
  // With `block`, returns only once the callback has run or the mailbox is closed.
  void post(std::function<void()> callback, bool block);
  // Runs one callback. False if none came in time.
  bool process(Deadline deadline);
  void close();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> callbacks_;
  uint64_t posted_ = 0;
  uint64_t processed_ = 0;
  bool closed_ = false;
};

}  // namespace foothill::runtime
