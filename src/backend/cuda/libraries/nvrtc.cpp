#include "backend/cuda/libraries/nvrtc.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <memory>

#include "acl/error_codes/rt_error_codes.h"
#include "backend/cuda/libraries/driver.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "core/settings.h"
#include "core/threads.h"

namespace foothill::cuda {
namespace {

constexpr std::string_view kNvrtcRemedy =
    "install NVRTC 12.1 or later, of no later major version than the driver's CUDA, and name its file in "
    "FOOTHILL_NVRTC if it is in an unusual place";

std::vector<std::string> candidate_files(int driver_version) {
  if (const std::string_view file = environment("FOOTHILL_NVRTC"); !file.empty()) return {std::string(file)};
  return toolkit_files("nvrtc", "cuda_nvrtc", driver_version);
}

}  // namespace

std::vector<std::string> Target::options() const {
  return {fmt::format("--gpu-architecture={}_{}", ptx ? "compute" : "sm", architecture),
          "--std=c++17",
          "--device-as-default-execution-space",
          "--fmad=false",
          "--ftz=false",
          "--prec-div=true",
          "--prec-sqrt=true"};
}

Nvrtc::Nvrtc(int driver_version) : library(candidate_files(driver_version), "NVRTC", kNvrtcRemedy) {
  get_version(&major, &minor);
  if (major * 1000 + minor * 10 < kOldestCuda || major > driver_version / 1000) {
    foothill::fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "NVRTC is {}.{}, and the driver is for CUDA {}; {}", major, minor,
                   driver_version / 1000, kNvrtcRemedy);
  }
  // NVRTC asks for this by name alone, which finds it beside NVRTC only if it is loaded already.
  const auto builtins = library.file().replace_filename(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor));
  dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
  // The first compile shows that NVRTC is whole. It also registers NVRTC's exit handlers, which must come before the
  // runtime's so that they run after it: queued work may still need a kernel then.
  static std::atomic<bool> has_compiled = false;
  if (!has_compiled) compile(R"(extern "C" __global__ void nothing() {})", {target_for(INT32_MAX).architecture});
  has_compiled = true;
}

void Nvrtc::fail(std::string_view call, int status) const {
  foothill::fail(ACL_ERROR_RT_INTERNAL_ERROR, "{} of NVRTC {}.{} failed with status {}", call, major, minor, status);
}

Target Nvrtc::target_for(int architecture) const {
  int count = 0;
  architecture_count(&count);
  std::vector<int> known(count);
  list_architectures(known.data());
  int best = 0;
  for (const int candidate : known) best = candidate <= architecture ? std::max(best, candidate) : best;
  if (best < kOldestArchitecture) {
    foothill::fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                   "the GPU has compute capability {}.{}, which is too old for Foothill with NVRTC {}.{}; NVRTC 12 "
                   "serves 7.0 and later",
                   architecture / 10, architecture % 10, major, minor);
  }
  return {.architecture = best, .ptx = best != architecture};
}

Compiled Nvrtc::compile(const std::string& source, Target target, std::span<const std::string> more_options) const {
  _nvrtcProgram* program = nullptr;
  create_program(&program, source.c_str(), "foothill.cu", 0, nullptr, nullptr);
  const auto destroy = [&](_nvrtcProgram* done) { destroy_program.attempt(&done); };
  const std::unique_ptr<_nvrtcProgram, decltype(destroy)> owner(program, destroy);
  const auto fetch = [&](const auto& get_size, const auto& get) {
    size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    get(program, bytes.data());
    return bytes;
  };

  std::vector<std::string> options = target.options();
  // Foothill has a cache of its own, and the limit of the stack is the program's to set.
  if (major * 100 + minor >= 1209) options.insert(options.end(), {"--no-cache", "--modify-stack-limit=false"});
  options.insert(options.end(), more_options.begin(), more_options.end());
  std::vector<const char*> pointers(options.size());
  std::ranges::transform(options, pointers.begin(), [](const std::string& option) { return option.c_str(); });
  int status = 0;
  // The compiler needs more stack than a caller may have, and folds constants with its thread's arithmetic.
  run_on_own_thread([&] {
    const DefaultFloatMode float_mode;
    status = compile_program.attempt(program, static_cast<int>(pointers.size()), pointers.data());
  });

  Compiled compiled;
  compiled.log = fetch(log_size, get_log);
  if (status != 0) {
    foothill::fail(ACL_ERROR_RT_INTERNAL_ERROR, "NVRTC {}.{} could not compile a kernel (status {}): {}", major, minor,
                   status, compiled.log.c_str());
  }
  compiled.ptx = fetch(ptx_size, get_ptx);
  compiled.image = target.ptx ? compiled.ptx : fetch(cubin_size, get_cubin);
  return compiled;
}

}  // namespace foothill::cuda
