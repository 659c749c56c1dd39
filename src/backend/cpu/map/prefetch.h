// Fetching memory ahead of its use.
#pragma once

#include <atomic>
#include <span>

#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

inline void prefetch_bytes(const std::byte* start, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += kCacheLine) __builtin_prefetch(start + at);
  // GCC drops calls to a function that does nothing but prefetch.
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

// The accumulator's steps, with others spread among them that fetch the operands of a later block.
std::vector<Step> with_prefetches(std::span<const Step> steps, const Program& program, const InstructionSet& set);

}  // namespace foothill::cpu
