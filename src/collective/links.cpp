#include "collective/links.h"

#include <dlfcn.h>

#include <filesystem>

#include "core/error.h"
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
         "libgloo-dev, and that of a package needs glibc 2.34",
         dlerror());
  }
  return reinterpret_cast<OpenLinks*>(dlsym(module, kOpenLinksSymbol));
}

}  // namespace

std::unique_ptr<Links> open_links(const std::string& host, int rank, int ranks, Timeout timeout) {
  static OpenLinks* const kOpen = load_engine();
  try {
    return std::unique_ptr<Links>(kOpen(host.c_str(), rank, ranks, timeout));
  } catch (const std::exception& error) {
    fail(HCCL_E_TCP_CONNECT, "rank {} cannot listen on {}: {}", rank, host, error.what());
  }
}

}  // namespace foothill::collective
