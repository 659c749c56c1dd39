#include "libraries.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <filesystem>

namespace foothill::probe {
namespace {

// As PyTorch's plug-in loads them.
constexpr int kLoading = RTLD_LAZY;

void* required_library(const char* name) {
  if (void* handle = dlopen(name, kLoading)) return handle;
  throw RuntimeFailure(
      fmt::format("cannot load {}: {}\nOn a machine with a card, source the toolkit's set_env.sh first. To probe "
                  "Foothill itself, use: foothill run -- foothill probe",
                  name, dlerror()));
}

std::filesystem::path path_of(void* handle) {
  link_map* library = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, &library);
  return library->l_name;
}

}  // namespace

Libraries::Libraries() : handles_{required_library("libascendcl.so"), required_library("libopapi.so")} {
  // Some toolkits keep operators in these. They are looked for in one folder, so that two toolkits are never mixed.
  const std::filesystem::path folder = path_of(handles_.back()).parent_path();
  for (const char* name : {"nnopbase", "opapi_math", "opapi_nn", "opapi_cv", "opapi_transformer", "aclnn_ops_infer",
                           "aclnn_ops_train", "aclnn_math", "aclnn_sparse", "aclnn_fft", "aclnn_rand"}) {
    void* handle = dlopen((folder / fmt::format("lib{}.so", name)).c_str(), kLoading);
    if (handle != nullptr && std::ranges::find(handles_, handle) == handles_.end()) handles_.push_back(handle);
  }
}

void* Libraries::find(const std::string& name) const {
  for (void* handle : handles_) {
    if (void* function = dlsym(handle, name.c_str())) return function;
  }
  return nullptr;
}

void* Libraries::get(const std::string& name) const {
  if (void* function = find(name)) return function;
  throw RuntimeFailure(fmt::format("neither {} nor {} has {}", paths()[0], paths()[1], name));
}

std::vector<std::string> Libraries::paths() const {
  std::vector<std::string> all(handles_.size());
  std::ranges::transform(handles_, all.begin(), path_of);
  return all;
}

bool Libraries::are_foothills() const { return dlopen("libfoothill_core.so", kLoading | RTLD_NOLOAD) != nullptr; }

}  // namespace foothill::probe
