#include "worker.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

namespace foothill::probe {
namespace {

using namespace std::chrono_literals;

// The first part of each of a worker's messages.
constexpr const char* kStarted = "started";      // chip, toolkit, whether it is Foothill, the libraries
constexpr const char* kAttempted = "attempted";  // outcome, code, message, whether it spoils the process, the outputs
constexpr const char* kBroken = "broken";        // why
constexpr size_t kStartedParts = 4;
constexpr size_t kAttemptedParts = 5;

// For the runtime to start, however short a call's limit is.
constexpr Clock::duration kStartLimit = 120s;

// A worker has a process group of its own, lest Ctrl-C seem to be a crash, and that takes in what its libraries start.
volatile pid_t running_group = 0;

void end_with_worker(int signal) {
  if (running_group > 0) kill(-running_group, SIGKILL);
  raise(signal);
}

void watch_signals() {
  // If it is ignored, a child leaves no status to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    // As under nohup.
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) continue;
    action.sa_handler = end_with_worker;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
}

void discard(int stream) {
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, stream);
  close(nothing);
}

// The socket becomes the worker's standard input.
[[noreturn]] void become_worker(pid_t parent, int socket, int device) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Unlike 0, a limit of 1 also stops the dumps that the system pipes to a program.
  constexpr rlimit kNoCoreDump{1, 1};
  setrlimit(RLIMIT_CORE, &kNoCoreDump);
  // Or the toolkit would write a log file for each worker.
  setenv("ASCEND_SLOG_PRINT_TO_STDOUT", "1", 0);
  dup2(socket, STDIN_FILENO);
  if (getppid() == parent)
    execl("/proc/self/exe", "foothill-probe", kWorkerWord, fmt::to_string(device).c_str(), nullptr);
  _exit(EXIT_FAILURE);
}

void answer_requests(int socket, int device) {
  Card card(device);
  const Identity identity = card.identity();
  Message started{kStarted, identity.chip, identity.toolkit, identity.is_foothill ? "1" : ""};
  started.insert(started.end(), identity.libraries.begin(), identity.libraries.end());
  // Until here it may have told why the runtime does not start.
  discard(STDERR_FILENO);
  send_message(socket, started);
  while (const std::optional<Message> request = receive_message(socket)) {
    const Attempt attempt =
        card.attempt(call_of(*find_operator(request->at(0)), static_cast<DType>(std::stoi(request->at(1)))));
    Message reply{kAttempted, fmt::to_string(static_cast<int>(attempt.outcome)), fmt::to_string(attempt.code),
                  attempt.message, attempt.spoils_process ? "1" : ""};
    reply.insert(reply.end(), attempt.outputs.begin(), attempt.outputs.end());
    send_message(socket, reply);
  }
  card.finish();
}

bool is_a(const std::optional<Message>& message, const char* kind, size_t parts) {
  return message && message->size() >= parts && message->front() == kind;
}

}  // namespace

void serve(int device) {
  const int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  discard(STDIN_FILENO);
  discard(STDOUT_FILENO);
  try {
    answer_requests(socket, device);
  } catch (const RuntimeFailure& error) {
    send_message(socket, {kBroken, error.what()});
  }
  _exit(0);
}

Worker::Worker(int device, std::chrono::duration<double> time_limit)
    : device_(device), time_limit_(std::chrono::duration_cast<Clock::duration>(time_limit)) {
  watch_signals();
}

Identity Worker::start() {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a socket");
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) become_worker(parent, sockets[1], device_);
  setpgid(child, child);
  close(sockets[1]);
  running_group = process_ = child;
  socket_ = sockets[0];
  is_fresh_ = true;

  const Clock::duration limit = std::max(time_limit_, kStartLimit);
  const Clock::time_point deadline = Clock::now() + limit;
  const std::optional<Message> reply = receive_message(socket_, deadline);
  if (is_a(reply, kStarted, kStartedParts))
    return {(*reply)[1], (*reply)[2], !(*reply)[3].empty(), Message(reply->begin() + kStartedParts, reply->end())};
  throw RuntimeFailure(fmt::format("the runtime did not start on device {}: {}", device_,
                                   is_a(reply, kBroken, 2) ? (*reply)[1] : unanswered(deadline, limit).message));
}

Attempt Worker::attempt(const Question& question) {
  if (process_ != 0 && !is_fresh_) {
    try {
      if (Attempt first = attempt_once(question); !first.spoils_process) return first;
    } catch (const RuntimeFailure&) {
      stop();
    }
  }
  require_working_device();
  if (process_ == 0) start();
  return attempt_once(question);
}

void Worker::require_working_device() {
  if (!control_) return;
  if (process_ == 0) start();
  const Attempt again = attempt_once(*control_);
  // The control may do damage too.
  finish();
  if (again.outcome == Outcome::kRan) return;
  throw RuntimeFailure(fmt::format(
      "{} ran in {} before, but now its outcome is {} (code {}), so device {} may need a reset. {}",
      control_->op->function, name_of(control_->type), name_of(again.outcome), again.code, device_, again.message));
}

Attempt Worker::attempt_once(const Question& question) {
  const auto& [op, type] = question;
  is_fresh_ = false;
  send_message(socket_, {op->name, fmt::to_string(static_cast<int>(type))});
  const Clock::time_point deadline = Clock::now() + time_limit_;
  const std::optional<Message> reply = receive_message(socket_, deadline);
  if (is_a(reply, kBroken, 2))
    throw RuntimeFailure(fmt::format("while {} was tried in {}, {}", op->function, name_of(type), (*reply)[1]));
  if (!is_a(reply, kAttempted, kAttemptedParts)) return unanswered(deadline, time_limit_);
  Attempt attempt{static_cast<Outcome>(std::stoi((*reply)[1])), std::stoi((*reply)[2]), (*reply)[3],
                  !(*reply)[4].empty(), Message(reply->begin() + kAttemptedParts, reply->end())};
  if (attempt.spoils_process) stop();
  return attempt;
}

Attempt Worker::unanswered(Clock::time_point deadline, Clock::duration limit) {
  const bool is_late = Clock::now() >= deadline;
  const int status = stop();
  Attempt attempt{.outcome = Outcome::kCrashed, .spoils_process = true};
  if (WIFEXITED(status)) {
    attempt.message = fmt::format("the process exited with status {}", WEXITSTATUS(status));
  } else if (is_late && WTERMSIG(status) == SIGKILL) {
    attempt.outcome = Outcome::kTimedOut;
    attempt.message = fmt::format("no answer in {:g} seconds", std::chrono::duration<double>(limit).count());
  } else {
    attempt.message = fmt::format("the process was ended by a signal: {}", strsignal(WTERMSIG(status)));
  }
  return attempt;
}

void Worker::finish() {
  if (process_ == 0) return;
  shutdown(socket_, SHUT_WR);
  receive_message(socket_, Clock::now() + time_limit_);
  stop();
}

int Worker::stop() {
  if (process_ == 0) return 0;
  kill(-process_, SIGKILL);
  running_group = 0;
  // One that is stuck in the driver does not even die.
  int status = SIGKILL;
  const Clock::time_point deadline = Clock::now() + kStartLimit;
  while (waitpid(process_, &status, WNOHANG) == 0 && Clock::now() < deadline) std::this_thread::sleep_for(1ms);
  process_ = 0;
  close(socket_);
  return status;
}

}  // namespace foothill::probe
