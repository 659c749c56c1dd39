#include "backend/cuda/libraries/library.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include "acl/error_codes/rt_error_codes.h"
#include "backend/cuda/libraries/driver.h"
#include "core/error.h"
#include "core/settings.h"

namespace foothill::cuda {
namespace {

namespace fs = std::filesystem;

// The `nvidia` folders of the Python that has installed Foothill, that is running, or whose environment is active.
std::vector<fs::path> wheel_folders() {
  std::vector<fs::path> folders;
  std::error_code ignored;
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&wheel_folders), &own);
  for (fs::path above = own.dli_fname; above.has_relative_path(); above = above.parent_path()) {
    if (above.filename().string().ends_with("-packages")) folders.push_back(above / "nvidia");
  }
  for (const fs::path& prefix : {fs::path(environment("VIRTUAL_ENV")), fs::path(environment("CONDA_PREFIX")),
                                 fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path()}) {
    glob_t found{};
    if (!prefix.empty() && glob((prefix / "lib/python3*/site-packages/nvidia").c_str(), 0, nullptr, &found) == 0)
      folders.insert(folders.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
  }
  return folders;
}

}  // namespace

std::vector<std::string> toolkit_files(std::string_view name, std::string_view wheel, int driver_version) {
  const std::string_view home = environment("CUDA_HOME");
  const std::vector<fs::path> folders = wheel_folders();
  std::vector<std::string> files;
  for (int major = driver_version / 1000; major >= kOldestCuda / 1000; --major) {
    const std::string file = fmt::format("lib{}.so.{}", name, major);
    files.push_back(file);
    files.push_back(fmt::format("{}/lib64/{}", home.empty() ? "/usr/local/cuda" : home, file));
    // From CUDA 13 on, all wheels of a release share a folder.
    const std::string own = major >= 13 ? fmt::format("cu{}", major) : std::string(wheel);
    for (const fs::path& folder : folders) files.push_back(folder / own / "lib" / file);
  }
  return files;
}

Library::Library(std::span<const std::string> files, std::string_view what, std::string_view remedy)
    : what_(what), remedy_(remedy) {
  std::string first_reason;
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    if (first_reason.empty()) first_reason = dlerror();
  }
  fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "FOOTHILL_BACKEND=cuda needs {}, which did not load ({}); {}", what,
       first_reason, remedy);
}

fs::path Library::file() const {
  link_map* loaded = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  return loaded->l_name;
}

void* Library::find(const char* name, const char* older) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr && older != nullptr) address = dlsym(handle_, older);
  if (address == nullptr) fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "{} has no function {}; {}", what_, name, remedy_);
  return address;
}

}  // namespace foothill::cuda
