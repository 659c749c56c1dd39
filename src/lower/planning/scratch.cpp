#include "lower/planning/scratch.h"

#include <algorithm>
#include <map>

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

// The free stretches of scratch memory. The last one has no end.
class Gaps {
 public:
  explicit Gaps(int64_t start) : end_by_start_{{start, INT64_MAX}} {}

  // Puts the block into the first gap that holds it.
  void place(ScratchBlock& block) {
    auto gap = end_by_start_.begin();
    for (block.offset = gap->first; gap->second < end_of(block); block.offset = gap->first) ++gap;
    if (end_of(block) < gap->second) end_by_start_.emplace(end_of(block), gap->second);
    end_by_start_.erase(gap);
  }

  void free(const ScratchBlock& block) {
    const auto gap = end_by_start_.emplace(block.offset, end_of(block)).first;
    join_next(gap);
    if (gap != end_by_start_.begin()) join_next(std::prev(gap));
  }

 private:
  void join_next(std::map<int64_t, int64_t>::iterator gap) {
    const auto next = std::next(gap);
    if (next->first != gap->second) return;
    gap->second = next->second;
    end_by_start_.erase(next);
  }

  std::map<int64_t, int64_t> end_by_start_;
};

}  // namespace

int64_t pack(std::span<ScratchBlock> blocks) {
  int64_t small_bytes = 0;
  for (ScratchBlock& block : blocks) {
    if (block.bytes > kSmallBlock) continue;
    block.offset = small_bytes;
    small_bytes = end_of(block);
  }

  int64_t bytes = small_bytes;
  Gaps gaps(small_bytes);
  std::multimap<size_t, const ScratchBlock*> in_use;  // by last task
  for (ScratchBlock& block : blocks) {
    if (block.bytes <= kSmallBlock) continue;
    for (auto done = in_use.begin(); done != in_use.end() && done->first < block.first_task; done = in_use.erase(done))
      gaps.free(*done->second);
    gaps.place(block);
    in_use.emplace(block.last_task, &block);
    bytes = std::max(bytes, end_of(block));
  }
  return bytes;
}

}  // namespace foothill::lower
