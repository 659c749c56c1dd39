#include "runtime/observer/host_access.h"

#include <atomic>
#include <csignal>

#include "runtime/observer/listeners.h"
#include "runtime/state.h"

namespace foothill::runtime::observer {
namespace {

constinit std::atomic<uintptr_t> watched_begin = 0;
constinit std::atomic<uintptr_t> watched_end = 0;
struct sigaction earlier_action;

bool let_host_in(const void* address) noexcept try {
  const auto at = reinterpret_cast<uintptr_t>(address);
  if (at < watched_begin || at >= watched_end) return false;
  const Interruption interruption;
  if (running() == nullptr || checker == nullptr) return false;
  const Allocations::Pointer* block = state().allocations.find(at);
  const ByteRange bytes = block != nullptr ? (*block)->range() : ByteRange::of(address, 1);
  checker->host_touched(address, bytes);
  run->exposed.push_back(bytes);
  state().backend->expose(bytes, true);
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
  watched_begin = hidden.begin;
  watched_end = hidden.end;
  static bool installed = false;
  if (hidden == ByteRange() || std::exchange(installed, true)) return;
  sigaction(SIGSEGV, nullptr, &earlier_action);
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | (earlier_action.sa_flags & (SA_ONSTACK | SA_NODEFER));
  sigaction(SIGSEGV, &action, nullptr);
}

void end_host_accesses() noexcept {
  if (running() == nullptr) return;
  for (const ByteRange bytes : std::exchange(run->exposed, {})) state().backend->expose(bytes, false);
}

}  // namespace foothill::runtime::observer
