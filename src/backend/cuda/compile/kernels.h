// The kernels of one GPU. Each is looked up by its program, then by its text, then on disk, and only then compiled.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "backend/cuda/compile/disk_cache.h"
#include "backend/cuda/compile/variant.h"
#include "backend/cuda/device/context.h"
#include "backend/cuda/libraries/nvrtc.h"

namespace foothill::cuda {

// It keeps its module loaded.
using Kernel = std::shared_ptr<CUfunc_st>;

// Any thread may call it.
class Kernels {
 public:
  // Beyond `most` kernels it forgets the half that has been unused for longest.
  Kernels(Context context, const Nvrtc& nvrtc, Target target, size_t most = 2048)
      : context_(std::move(context)), nvrtc_(nvrtc), target_(target), most_(most) {}

  Kernel get(const Program& program, Variant variant);

 private:
  struct Loaded {
    Kernel kernel;
    uint64_t last_use = 0;
  };

  std::string image_of(const std::string& text) const;
  Kernel load(const std::string& text, Walk walk) const;
  void make_room();

  Context context_;
  const Nvrtc& nvrtc_;
  Target target_;
  size_t most_;
  DiskCache disk_ = DiskCache::of_user();

  std::mutex mutex_;
  uint64_t uses_ = 0;
  std::map<std::pair<uint64_t, Variant>, Loaded*> by_program_;
  std::unordered_map<std::string, Loaded> by_text_;
};

}  // namespace foothill::cuda
