#include "collective/links.h"

#include <dlfcn.h>
#include <sched.h>

#include <filesystem>

#include "core/error.h"
#include "core/threads.h"
#include "hccl/hccl_types.h"

namespace foothill::collective {
namespace {

OpenLinks* load_engine() {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&load_engine), &own);
  const std::filesystem::path path = std::filesystem::path(own.dli_fname).replace_filename("libfoothill_gloo.so");
  // PyTorch has another release of Gloo, under the same names. Sanitizers refuse RTLD_DEEPBIND, so it is used only
  // then.
  const bool has_other_gloo = dlsym(RTLD_DEFAULT, "_ZN4gloo7ContextD1Ev") != nullptr;
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | (has_other_gloo ? RTLD_DEEPBIND : 0));
  if (module == nullptr) {
    fail(HCCL_E_UNAVAIL,
         "the engine of the collectives did not load ({}); it is built where Gloo is installed, as by Debian's "
         "libgloo-dev; of the packages, the wheel for older systems lacks it, and the tarball's needs glibc 2.34 and "
         "the libstdc++ of GCC 12",
         dlerror());
  }
  return reinterpret_cast<OpenLinks*>(dlsym(module, kOpenLinksSymbol));
}

// The engine's thread spins while a sender holds a link's lock. If the answer to that very send let it take the
// sender's core, it would spin for a whole time slice. A batch thread waits its turn when it wakes, and has the same
// share.
void stop_preempting() {
  const sched_param no_priority{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &no_priority);
}

}  // namespace

std::unique_ptr<Links> open_links(const std::string& host, int rank, int ranks, Timeout timeout) {
  static OpenLinks* const kOpen = load_engine();
  try {
    std::unique_ptr<Links> links;
    // The engine starts a thread, which takes its scheduling from this one.
    run_on_own_thread([&] {
      stop_preempting();
      links.reset(kOpen(host.c_str(), rank, ranks, timeout));
    });
    return links;
  } catch (const std::exception& error) {
    fail(HCCL_E_TCP_CONNECT, "rank {} cannot listen on {}: {}", rank, host, error.what());
  }
}

}  // namespace foothill::collective
