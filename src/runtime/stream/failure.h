// What becomes of a failure of queued work, between the stream that meets it and the call that reports it.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>

#include "core/error.h"

namespace foothill::runtime {

// Making one takes no memory, since the lack of that may be the failure.
struct Failure {
  std::exception_ptr cause;
  int stream = 0;         // on which it happened
  const char* call = "";  // the first that may be to blame

  Error to_error() const;
};

// Of a stream's work from one report of a failure to the next. An event keeps that of its record, so what it carries
// does not depend on who asks first. The stream's mutex guards it.
struct Outcome {
  struct Placed {
    Failure failure;
    uint64_t last_sound = 0;  // the position up to which it has spoiled nothing
  };

  std::optional<Placed> first;
  // A report at an event may come before this one, which then begins the next outcome.
  std::optional<Placed> last;
};

// Shared by the streams of a context, which all drop their work once one has failed under ACL_STOP_ON_FAILURE.
// Any thread may call it.
class Stop {
 public:
  bool is_set() const { return is_set_.load(std::memory_order_acquire); }
  // Whether the program has been told.
  bool is_reported() const { return is_reported_.load(std::memory_order_relaxed); }
  std::optional<Failure> failure() const;

  // Keeps the first.
  void set(const Failure& failure);
  // Throws that, if there is one.
  void report();
  void clear();

 private:
  mutable std::mutex mutex_;
  std::optional<Failure> failure_;
  std::atomic<bool> is_set_ = false;
  std::atomic<bool> is_reported_ = false;
};

}  // namespace foothill::runtime
