#include "backend/cpu/device/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>

namespace foothill::cpu {
namespace {

constexpr size_t kHugePage = 2 << 20;
static_assert(kHugePage % kGranule == 0);
// The largest ordinary page of any supported system.
constexpr size_t kPage = 64 << 10;
constexpr size_t kSmallPage = 4 << 10;
static_assert(kGuardBytes % kDeviceAlignment == 0 && kGuardBytes <= kSmallPage);
constexpr size_t kWorthStaggering = 64 << 10;

// Tensors that began at about the same place in a page would compete for the same cache sets, element for element,
// which costs up to a tenth of the speed. So blocks that are allocated in turn begin a quarter of a page apart.
size_t next_stagger() {
  static std::atomic<size_t> count = 0;
  const size_t turn = count++ % 16;
  return turn * kSmallPage + turn % 4 * (kSmallPage / 4) + turn / 4 % 2 * kDeviceAlignment;
}

std::byte* from_heap(size_t alignment, size_t offset, size_t bytes) {
  void* start = nullptr;
  return posix_memalign(&start, alignment, offset + bytes) == 0 ? static_cast<std::byte*>(start) + offset : nullptr;
}

// Starts on a huge page.
std::byte* map_aligned(size_t length, int protection) {
  void* mapped = mmap(nullptr, length + kHugePage, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const size_t slack = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  std::byte* aligned = static_cast<std::byte*>(mapped) + slack;
  if (slack > 0) munmap(mapped, slack);
  munmap(aligned + length, kHugePage - slack);
  return aligned;
}

}  // namespace

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

std::byte* allocate_pages(Space space, size_t bytes) {
  if (bytes < kWorthStaggering) return from_heap(kDeviceAlignment, kGuardBytes, bytes + kGuardBytes);
  const size_t stagger = next_stagger();
  if (bytes < kHugePage) return from_heap(kSmallPage, kSmallPage + stagger % kSmallPage, bytes + kGuardBytes);
  const size_t length = round_up(kSmallPage + stagger + bytes + kGuardBytes, kPage);
  std::byte* aligned = map_aligned(length, PROT_READ | PROT_WRITE);
  if (aligned == nullptr) return nullptr;
  madvise(aligned, length, MADV_HUGEPAGE);
  // A forked child cannot use the device, yet would keep the old copy of every page that its parent then writes.
  if (space == Space::kDevice) madvise(aligned, length, MADV_DONTFORK);
  return aligned + kSmallPage + stagger;
}

void release_pages(std::byte* start, size_t bytes) {
  if (bytes < kWorthStaggering) return std::free(start - kGuardBytes);
  if (bytes < kHugePage) return std::free(start - kSmallPage - reinterpret_cast<uintptr_t>(start) % kSmallPage);
  const size_t before = reinterpret_cast<uintptr_t>(start) % kHugePage;
  munmap(start - before, round_up(before + bytes + kGuardBytes, kPage));
}

void discard_pages(std::byte* start, size_t bytes) {
  const size_t before = -reinterpret_cast<uintptr_t>(start) % page_size();
  if (bytes > before) madvise(start + before, (bytes - before) / page_size() * page_size(), MADV_DONTNEED);
}

std::byte* reserve_pages(size_t bytes) { return map_aligned(bytes, PROT_NONE); }

void unmap_pages(std::byte* start, size_t bytes) {
  // munmap would let the system give the addresses to someone else.
  if (mmap(start, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
    mprotect(start, bytes, PROT_NONE);
}

void unreserve_pages(std::byte* start, size_t bytes) { munmap(start, bytes); }

}  // namespace foothill::cpu
