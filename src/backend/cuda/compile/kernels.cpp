#include "backend/cuda/compile/kernels.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "backend/cuda/compile/source.h"
#include "ir/dispatch.h"

namespace foothill::cuda {
namespace {

// Fused programs come and go, and nothing says when. Forgetting them all costs each live one a look-up by text.
constexpr size_t kMostPrograms = 4096;

// As a profiler shows it.
std::string kernel_name(Walk walk) {
  constexpr std::array kNames{"dense",   "lines", "strided",  "tiled",     "reduce",  "elements", "rows",
                              "scatter", "sort",  "thinning", "selection", "columns", "product",  "attention"};
  return fmt::format("foothill_{}", kNames[index_of(walk)]);
}

}  // namespace

Kernel Kernels::get(const Program& program, Variant variant) {
  const std::pair key(program.id, variant);
  std::unique_lock lock(mutex_);
  auto known = by_program_.find(key);
  if (known == by_program_.end()) {
    const std::string text = kernel_text(program, variant, kernel_name(variant.walk));
    if (!by_text_.contains(text)) {
      // Other streams go on launching meanwhile, and one of them may get there first.
      lock.unlock();
      Kernel kernel = load(text, variant.walk);
      lock.lock();
      make_room();
      by_text_.emplace(text, Loaded{std::move(kernel)});
    }
    if (by_program_.size() >= kMostPrograms) by_program_.clear();
    known = by_program_.emplace(key, &by_text_.at(text)).first;
  }
  known->second->last_use = ++uses_;
  return known->second->kernel;
}

void Kernels::make_room() {
  if (by_text_.size() < most_) return;
  std::vector<uint64_t> uses;
  uses.reserve(by_text_.size());
  for (const auto& [text, loaded] : by_text_) uses.push_back(loaded.last_use);
  const auto middle = uses.begin() + std::ssize(uses) / 2;
  std::ranges::nth_element(uses, middle);
  by_program_.clear();
  std::erase_if(by_text_, [&](const auto& entry) { return entry.second.last_use < *middle; });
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
  const std::shared_ptr<CUmod_st> module = context_.load_module(image_of(text).data());
  CUfunc_st* function = nullptr;
  context_.enter()->find_kernel(&function, module.get(), kernel_name(walk).c_str());
  return {module, function};
}

}  // namespace foothill::cuda
