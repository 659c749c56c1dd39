#include "runtime/memory/scratch.h"

#include <algorithm>

namespace foothill::runtime {
namespace {

constexpr size_t kSmallestScratch = 64 << 10;
// The program cannot free what a stream keeps, so that is also only a small share of the device's memory.
constexpr size_t kLargestKeptScratch = 64 << 20;
constexpr size_t kKeptShareOfDevice = 32;

}  // namespace

std::shared_ptr<Block> Scratch::take(TaskSink::Area area, size_t bytes) {
  std::shared_ptr<Block>& kept = kept_[static_cast<size_t>(area)];
  if (kept && kept->size() >= bytes) return kept;
  kept.reset();
  const size_t size = std::max((bytes + 63) / 64 * 64, kSmallestScratch);
  auto block = processor_.allocations->make_block(processor_.backend, processor_.ordinal, Space::kDevice, size, size);
  const size_t share = processor_.backend->memory(processor_.ordinal).total / kKeptShareOfDevice;
  if (size <= std::clamp(share, kSmallestScratch, kLargestKeptScratch)) kept = block;
  return block;
}

}  // namespace foothill::runtime
