#include "backend/cpu/device/pages.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>

namespace foothill::cpu {
namespace {

constexpr size_t kHugePage = 2 << 20;
// The largest ordinary page of any supported system.
constexpr size_t kPage = 64 << 10;
constexpr size_t kSmallPage = 4 << 10;
constexpr size_t kWorthStaggering = 64 << 10;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Tensors that began at about the same place in a page would compete for the same cache sets, element for element,
// which costs up to a tenth of the speed. So blocks that are allocated in turn begin a quarter of a page apart.
size_t next_stagger() {
  static std::atomic<size_t> count = 0;
  const size_t turn = count++ % 16;
  return turn * kSmallPage + turn % 4 * (kSmallPage / 4) + turn / 4 * (kSmallPage / 16);
}

std::byte* from_heap(size_t alignment, size_t offset, size_t bytes) {
  void* start = nullptr;
  return posix_memalign(&start, alignment, offset + bytes) == 0 ? static_cast<std::byte*>(start) + offset : nullptr;
}

}  // namespace

std::byte* allocate_pages(size_t bytes) {
  if (bytes < kWorthStaggering) return from_heap(64, 0, bytes);
  const size_t stagger = next_stagger();
  if (bytes < kHugePage) return from_heap(kSmallPage, stagger % kSmallPage, bytes);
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
  if (bytes < kWorthStaggering) return std::free(start);
  if (bytes < kHugePage) return std::free(start - reinterpret_cast<uintptr_t>(start) % kSmallPage);
  const size_t stagger = reinterpret_cast<uintptr_t>(start) % kHugePage;
  munmap(start - stagger, round_up(stagger + bytes, kPage));
}

}  // namespace foothill::cpu
