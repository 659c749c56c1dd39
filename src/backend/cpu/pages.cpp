#include "backend/cpu/pages.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>

namespace foothill::cpu {
namespace {

constexpr size_t kHugePage = 2 << 20;
// The largest ordinary page of any supported system.
constexpr size_t kPage = 64 << 10;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Tensors that all began on a huge page would compete for the same cache sets, element for element.
size_t next_stagger() {
  static std::atomic<size_t> count = 0;
  return count++ % 16 * (4096 + 256);
}

}  // namespace

std::byte* allocate_pages(size_t bytes) {
  if (bytes < kHugePage) {
    void* start = nullptr;
    return posix_memalign(&start, 64, bytes) == 0 ? static_cast<std::byte*>(start) : nullptr;
  }
  const size_t stagger = next_stagger();
  const size_t length = round_up(stagger + bytes, kPage);
  void* mapped = mmap(nullptr, length + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const size_t slack = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  std::byte* aligned = static_cast<std::byte*>(mapped) + slack;
  if (slack > 0) munmap(mapped, slack);
  munmap(aligned + length, kHugePage - slack);
  madvise(aligned, length, MADV_HUGEPAGE);
  return aligned + stagger;
}

void release_pages(std::byte* start, size_t bytes) {
  if (bytes < kHugePage) return std::free(start);
  const size_t stagger = reinterpret_cast<uintptr_t>(start) % kHugePage;
  munmap(start - stagger, round_up(stagger + bytes, kPage));
}

}  // namespace foothill::cpu
