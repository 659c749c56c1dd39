#include "runtime/state.h"

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <set>
#include <utility>

#include "runtime/stream/waits.h"

namespace foothill::runtime {
namespace {

// None of these has a destructor to run, since threads and the user's own destructors may use them during exit.
constinit std::mutex the_lock;
constinit State* current_state = nullptr;
constinit check::Checker* active_checker = nullptr;
constinit const char* call_in_progress = "";
constinit bool forked = false;

void enter(const char* call) {
  the_lock.lock();
  call_in_progress = call;
  if (active_checker != nullptr) active_checker->enter(call);
}

// Work that is still queued gets a moment to finish, but a blocked stream may not hang the exit.
void at_exit() noexcept try {
  if (forked) return;
  const Entered entered("exit");
  if (current_state == nullptr) return;
  const Deadline deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  for (const Point& end : ends_of_streams([](const StreamRecord& /*record*/) { return true; })) {
    const Unlocked unlocked;
    end.stream->wait(end.position, deadline);
  }
  if (current_state != nullptr && current_state->trace) current_state->trace->flush();
} catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
}

// After the user's static destructors, which may still release what they own.
[[gnu::destructor]] void report_leaks() noexcept try {
  if (forked) return;
  const Entered entered("exit");
  if (active_checker != nullptr) active_checker->finish();
} catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
}

void install_handlers() {
  [[maybe_unused]] static const bool installed = [] {
    pthread_atfork([] { the_lock.lock(); }, [] { the_lock.unlock(); },
                   [] {
                     forked = forked || current_state != nullptr;
                     the_lock.unlock();
                   });
    return std::atexit(at_exit) == 0;
  }();
}

[[gnu::noinline]] State& start() {
  auto fresh = std::make_unique<State>(Settings::from_environment());
  // The checker outlives a State, so that a restart repeats no finding.
  static check::Checker* the_checker = nullptr;
  if (fresh->settings.check && the_checker == nullptr) the_checker = new check::Checker;
  active_checker = fresh->settings.check ? the_checker : nullptr;
  if (active_checker != nullptr) active_checker->enter(call_in_progress);
  install_handlers();
  return *(current_state = fresh.release());
}

}  // namespace

State::State(Settings its_settings) : settings(std::move(its_settings)), backend(make_backend(settings)) {
  if (!settings.trace.empty()) trace = std::make_shared<Trace>(settings.trace);
  for (const int ordinal : settings.visible(backend->device_count())) devices.push_back({.ordinal = ordinal});
}

State& state() { return current_state != nullptr ? *current_state : start(); }
State* running() { return current_state; }
check::Checker* checker() { return active_checker; }
const char* current_call() { return call_in_progress; }

Handles& handles() {
  static auto& tables = *new Handles;
  return tables;
}

const char* soc_name() {
  const std::lock_guard lock(the_lock);
  static auto& names = *new std::set<std::string>;
  return names.insert((current_state != nullptr ? current_state->settings : Settings::from_environment()).soc.name)
      .first->c_str();
}

void shut_down() {
  if (current_state == nullptr) return;
  require_may_wait();
  Handles& tables = handles();
  if (active_checker != nullptr) active_checker->finish();
  std::unique_ptr<State> ending(std::exchange(current_state, nullptr));
  tables.graphs.clear();
  tables.physical_blocks.clear();
  tables.events.clear();
  tables.streams.clear();
  tables.contexts.clear();
  const Unlocked unlocked;
  for (const auto& [thread, mailbox] : ending->mailboxes) mailbox->close();
  for (const auto& [id, record] : ending->streams) record.stream->close();
  ending.reset();
}

Entered::Entered(const char* call) {
  if (forked) {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
         "this process was made by fork after the runtime had started, and cannot use it; "
         "fork before the first acl call, or exec a new program");
  }
  enter(call);
}

Entered::~Entered() { the_lock.unlock(); }

Unlocked::Unlocked() : call_(call_in_progress) { the_lock.unlock(); }
Unlocked::~Unlocked() { enter(call_); }

}  // namespace foothill::runtime
