#include "runtime/observer/host_access.h"

#include <algorithm>
#include <atomic>
#include <csignal>

#include "runtime/observer/listeners.h"
#include "runtime/state.h"

namespace foothill::runtime::observer {
namespace {

// A fault elsewhere is passed on without taking the lock.
struct WatchedRange {
  std::atomic<uintptr_t> begin = 0;
  std::atomic<uintptr_t> end = 0;

  void set(ByteRange range) {
    begin = range.begin;
    end = range.end;
  }
  bool has(uintptr_t address) const { return address >= begin && address < end; }
};

constinit WatchedRange hidden_range;
constinit WatchedRange pinned_range;  // around all that has been guarded
struct sigaction earlier_action;

bool let_host_in(const void* address) noexcept try {
  const auto at = reinterpret_cast<uintptr_t>(address);
  if (!hidden_range.has(at) && !pinned_range.has(at)) return false;
  const Interruption interruption;
  if (running() == nullptr || checker == nullptr) return false;
  const Allocations::Pointer* block = state().allocations.find(at);
  if (hidden_range.has(at)) {
    const ByteRange bytes = block != nullptr ? (*block)->range() : ByteRange::of(address, 1);
    checker->host_touched(address, bytes);
    run->exposed.push_back(bytes);
    state().backend->expose(bytes, true);
    return true;
  }
  // The rest of a block's last page is guarded with it.
  if (block == nullptr) block = state().allocations.find(pages_of({at, at + 1}).begin);
  if (block == nullptr || (*block)->space() != Space::kPinned || !(*block)->is_block()) return false;
  if (const std::shared_ptr<LateCopy> copy = run->late_copies.let_host_in(address))
    checker->host_came_early(copy->site, copy->tick);
  return true;
} catch (...) {
  return false;
}

void on_fault(int signal, siginfo_t* info, void* context) {
  const bool is_real = info->si_code > 0;
  if (is_real && let_host_in(info->si_addr)) return;
  if ((earlier_action.sa_flags & SA_SIGINFO) != 0) return earlier_action.sa_sigaction(signal, info, context);
  if (earlier_action.sa_handler != SIG_DFL && earlier_action.sa_handler != SIG_IGN)
    return earlier_action.sa_handler(signal);
  // A real fault comes again.
  sigaction(signal, &earlier_action, nullptr);
  if (!is_real) raise(signal);
}

}  // namespace

void watch_host_accesses(ByteRange hidden) {
  hidden_range.set(hidden);
  static bool installed = false;
  if (std::exchange(installed, true)) return;
  sigaction(SIGSEGV, nullptr, &earlier_action);
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | (earlier_action.sa_flags & (SA_ONSTACK | SA_NODEFER));
  sigaction(SIGSEGV, &action, nullptr);
}

bool watch_pinned_pages(ByteRange pages) {
  if (pinned_range.end != 0)
    pages = {std::min(pages.begin, pinned_range.begin.load()), std::max(pages.end, pinned_range.end.load())};
  pinned_range.set(pages);
  struct sigaction current{};
  sigaction(SIGSEGV, nullptr, &current);
  return (current.sa_flags & SA_SIGINFO) != 0 && current.sa_sigaction == on_fault;
}

void stop_watching() {
  hidden_range.set({});
  pinned_range.set({});
}

void end_host_accesses() noexcept {
  if (running() == nullptr) return;
  run->late_copies.close_again();
  for (const ByteRange bytes : std::exchange(run->exposed, {})) state().backend->expose(bytes, false);
}

}  // namespace foothill::runtime::observer
