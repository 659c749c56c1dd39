#include "backend/cuda/kernels.h"

#include <fmt/format.h>

#include <array>

#include "backend/cuda/source.h"
#include "ir/dispatch.h"

namespace foothill::cuda {
namespace {

// Fused programs come and go, and nothing says when. Forgetting them all costs each live one a look-up by text.
constexpr size_t kMostPrograms = 4096;

// As a profiler shows it.
const char* kernel_name(Walk walk) {
  return std::array{"foothill_dense", "foothill_strided", "foothill_tiled", "foothill_reduce"}[index_of(walk)];
}

}  // namespace

Kernels::~Kernels() {
  const Context::Scope driver(context_);
  for (const auto& [text, kernel] : by_text_) driver->unload_module.attempt(kernel.module);
}

Kernel Kernels::get(const Program& program, Variant variant) {
  const std::pair key(program.id, variant);
  std::unique_lock lock(mutex_);
  if (const auto known = by_program_.find(key); known != by_program_.end()) return known->second;

  const std::string text = kernel_text(program, variant, kernel_name(variant.walk));
  if (!by_text_.contains(text)) {
    // Other streams go on launching meanwhile, and one of them may get there first.
    lock.unlock();
    const Kernel kernel = load(text, variant.walk);
    lock.lock();
    if (!by_text_.emplace(text, kernel).second) context_.enter()->unload_module(kernel.module);
  }
  if (by_program_.size() >= kMostPrograms) by_program_.clear();
  return by_program_[key] = by_text_.at(text);
}

std::string Kernels::image_of(const std::string& text) const {
  const std::string source = std::string(prelude()) + text;
  const std::string key =
      fmt::format("// NVRTC {}.{} {}\n{}", nvrtc_.major, nvrtc_.minor, fmt::join(target_.options(), " "), source);
  if (std::optional<std::string> image = disk_.find(key)) return std::move(*image);
  std::string image = nvrtc_.compile(source, target_).image;
  disk_.store(key, image);
  return image;
}

Kernel Kernels::load(const std::string& text, Walk walk) const {
  const std::string image = image_of(text);
  const Context::Scope driver(context_);
  Kernel kernel;
  driver->load_module(&kernel.module, image.data());
  int status = driver->find_kernel.attempt(&kernel.first_pass, kernel.module, kernel_name(walk));
  if (status == 0 && walk == Walk::kReduce) {
    status = driver->find_kernel.attempt(&kernel.second_pass, kernel.module, second_pass(kernel_name(walk)).c_str());
  }
  if (status != 0) driver->unload_module.attempt(kernel.module);
  driver->find_kernel.check(status);
  return kernel;
}

}  // namespace foothill::cuda
