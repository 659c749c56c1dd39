// The kernels of one GPU. Each is looked up by its program, then by its text, then on disk, and only then compiled.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "backend/cuda/context.h"
#include "backend/cuda/disk_cache.h"
#include "backend/cuda/nvrtc.h"
#include "backend/cuda/variant.h"

namespace foothill::cuda {

struct Kernel {
  CUmod_st* module = nullptr;
  CUfunc_st* first_pass = nullptr;
  CUfunc_st* second_pass = nullptr;  // of a reduction
};

// Any thread may call it.
class Kernels {
 public:
  Kernels(const Context& context, const Nvrtc& nvrtc, Target target)
      : context_(context), nvrtc_(nvrtc), target_(target) {}
  ~Kernels();

  Kernel get(const Program& program, Variant variant);

 private:
  std::string image_of(const std::string& text) const;
  Kernel load(const std::string& text, Walk walk) const;

  const Context& context_;
  const Nvrtc& nvrtc_;
  Target target_;
  DiskCache disk_ = DiskCache::of_user();

  std::mutex mutex_;
  std::map<std::pair<uint64_t, Variant>, Kernel> by_program_;
  std::unordered_map<std::string, Kernel> by_text_;  // owns the modules
};

}  // namespace foothill::cuda
