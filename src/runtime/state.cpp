#include "runtime/state.h"

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <set>
#include <utility>

namespace foothill::runtime {
namespace {

// None of these has a destructor to run, since threads and the user's own destructors may use them during exit.
constinit std::mutex the_lock;
constinit State* current_state = nullptr;
constinit const char* call_in_progress = "";
constinit bool forked = false;

constinit bool exits_with_failure = false;

struct Caller {
  Entered* entered = nullptr;
  bool has_lock = false;  // or is about to get it, or has just had it
};
constinit thread_local Caller caller;

void lock() {
  caller.has_lock = true;
  the_lock.lock();
}

void unlock() {
  the_lock.unlock();
  caller.has_lock = false;
}

void enter(const char* call) {
  lock();
  call_in_progress = call;
  observer::entered(call);
}

// Work that is still queued gets a moment to finish, but a blocked stream may not hang the exit. If a signal handler
// exits from within a call, nothing is in a state to be waited for, and Entered refuses.
void at_exit(int status, void* /*argument*/) noexcept try {
  const Entered entered("exit");
  exits_with_failure = status != 0;
  if (current_state == nullptr) return;
  const Deadline deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  std::vector<Point> ends;
  ends.reserve(current_state->streams.size());
  for (const auto& [id, record] : current_state->streams) ends.push_back(record.stream->end());
  const Unlocked unlocked;
  for (const Point& end : ends) end.stream->wait(end.position, deadline);
} catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
}

// After the user's static destructors, which may still release what they own.
[[gnu::destructor]] void report_leaks() noexcept try {
  const Entered entered("exit");
  observer::program_ends(exits_with_failure);
} catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
}

void install_handlers() {
  [[maybe_unused]] static const bool installed = [] {
    pthread_atfork([] { the_lock.lock(); }, [] { the_lock.unlock(); },
                   [] {
                     forked = forked || current_state != nullptr;
                     the_lock.unlock();
                   });
    return on_exit(at_exit, nullptr) == 0;
  }();
}

[[gnu::noinline]] State& start() {
  const NoCancellation no_cancellation;
  auto fresh = std::make_unique<State>(Settings::from_environment());
  observer::start(fresh->settings, *fresh->backend, call_in_progress);
  install_handlers();
  return *(current_state = fresh.release());
}

}  // namespace

State::State(Settings its_settings) : settings(std::move(its_settings)), backend(make_backend(settings)) {
  for (const int ordinal : settings.visible(backend->device_count())) devices.push_back({.ordinal = ordinal});
}

State& state() { return current_state != nullptr ? *current_state : start(); }
State* running() { return current_state; }
const char* current_call() { return call_in_progress; }

Handles& handles() {
  static auto& tables = *new Handles;
  return tables;
}

const char* soc_name() {
  const Interruption locked;
  static auto& names = *new std::set<std::string>;
  return names.insert((current_state != nullptr ? current_state->settings : Settings::from_environment()).soc_name)
      .first->c_str();
}

void shut_down() {
  if (current_state == nullptr) return;
  require_may_wait();
  Handles& tables = handles();
  observer::stop();
  std::unique_ptr<State> ending(std::exchange(current_state, nullptr));
  tables.task_groups.clear();
  tables.graphs.clear();
  tables.physical_blocks.clear();
  tables.events.clear();
  tables.streams.clear();
  tables.contexts.clear();
  const Unlocked unlocked;
  for (const auto& [thread, mailbox] : ending->mailboxes) mailbox->close();
  ending->signals->close();
  for (const auto& [id, record] : ending->streams) record.stream->close();
  ending.reset();
}

void require_may_wait() {
  if (in_host_step())
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "a host function may not wait for the runtime, which is waiting for it");
}

Entered::Entered(const char* call, bool brief) {
  if (forked) {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
         "this process was made by fork after the runtime had started, and cannot use it; "
         "fork before the first acl call, or exec a new program");
  }
  Caller& own = caller;
  if (own.entered != nullptr || own.has_lock)
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "it was called from a signal handler that has interrupted another acl call");
  own.entered = this;
  enter(call);
  if (!brief || observer::checks()) no_cancellation_.emplace();
}

Entered::~Entered() {
  unlock();
  released_.reset();
  caller.entered = nullptr;
}

void release_after_call(std::shared_ptr<const void> object) noexcept { caller.entered->released_ = std::move(object); }

Interruption::Interruption() : had_lock_(caller.has_lock) {
  if (!had_lock_) lock();
}

Interruption::~Interruption() {
  if (!had_lock_) unlock();
}

Unlocked::Unlocked() : call_(call_in_progress) { unlock(); }
Unlocked::~Unlocked() { enter(call_); }

}  // namespace foothill::runtime
