// The child process that loads the libraries and makes the calls, since a guessed signature may crash or hang.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "card.h"
#include "channel.h"

namespace foothill::probe {

// This program is a worker if it is run with this word and the number of a device.
inline constexpr const char* kWorkerWord = "--worker";
[[noreturn]] void serve(int device);

struct Question {
  const ops::Operator* op;
  DType type;
};

// The parent's hold on one. Starting a card's runtime takes seconds, so a worker serves many calls.
class Worker {
 public:
  Worker(int device, std::chrono::duration<double> time_limit);
  ~Worker() { stop(); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // These two throw RuntimeFailure.
  Identity start();
  // What goes wrong in a process that has made other calls may be their doing, so it is tried again in a new one.
  Attempt attempt(const Question& question);
  // A call that has run on this device. The first one that is offered is repeated before each new process, so that a
  // device which stays broken is not recorded as the failure of every later call.
  void offer_control(const Question& question) { control_ = control_.value_or(question); }
  // Lets the runtime shut down in order.
  void finish();

 private:
  Attempt attempt_once(const Question& question);
  void require_working_device();
  // Of a process that did not answer by the deadline.
  Attempt unanswered(Clock::time_point deadline, Clock::duration limit);
  // Returns its wait status.
  int stop();

  int device_;
  Clock::duration time_limit_;
  pid_t process_ = 0;
  int socket_ = -1;
  bool is_fresh_ = true;
  std::optional<Question> control_;
};

}  // namespace foothill::probe
