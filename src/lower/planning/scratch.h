// Packing a call's intermediates into its scratch memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace foothill::lower {

inline constexpr int64_t kScratchAlignment = 64;

struct ScratchBlock {
  int64_t bytes = 0;
  size_t first_task = 0;
  size_t last_task = 0;
  int64_t offset = 0;
};

// Gives each block its offset, and returns the bytes that all take. They come in the order of their first tasks.
int64_t pack(std::span<ScratchBlock> blocks);

}  // namespace foothill::lower
