#include "lower/planning/scratch.h"

#include <algorithm>
#include <vector>

#include "core/error.h"

namespace foothill::lower {
namespace {

// Tasks that share bytes cannot run side by side, which costs more than blocks of this size would save.
constexpr int64_t kSmallBlock = 4096;
constexpr int64_t kMostScratch = int64_t{1} << 60;

int64_t end_of(const ScratchBlock& block) {
  if (block.bytes > kMostScratch - block.offset)
    fail(ACLNN_ERR_PARAM_INVALID, "the call needs over 2^60 bytes of scratch memory");
  return block.offset + (block.bytes + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment;
}

}  // namespace

int64_t pack(std::span<ScratchBlock> blocks) {
  int64_t small_bytes = 0;
  for (ScratchBlock& block : blocks) {
    if (block.bytes > kSmallBlock) continue;
    block.offset = small_bytes;
    small_bytes = end_of(block);
  }

  // A large block takes the first gap among those that are still in use.
  int64_t bytes = small_bytes;
  std::vector<const ScratchBlock*> in_use;  // by offset
  for (ScratchBlock& block : blocks) {
    if (block.bytes <= kSmallBlock) continue;
    std::erase_if(in_use, [&](const ScratchBlock* other) { return other->last_task < block.first_task; });
    block.offset = small_bytes;
    auto next = in_use.begin();
    for (; next != in_use.end() && (*next)->offset < end_of(block); ++next) block.offset = end_of(**next);
    in_use.insert(next, &block);
    bytes = std::max(bytes, end_of(block));
  }
  return bytes;
}

}  // namespace foothill::lower
