#include "backend/cpu/device/hidden_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "backend/cpu/device/pages.h"
#include "core/error.h"

namespace foothill::cpu {
// Frameworks reserve a device's whole size many times over. Addresses cost nothing, but some systems have few.
HiddenMemory::HiddenMemory(size_t capacity) : size_(std::bit_ceil(std::clamp(capacity, 1UL << 32, 1UL << 36)) * 64) {
  while ((start_ = reserve_pages(2 * size_)) == nullptr) {
    size_ /= 2;
    if (size_ < kGranule) fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory: check mode got no addresses");
  }
  try {
    map(start_, size_, file_, file_.allocate(size_));
  } catch (...) {
    unreserve_pages(start_, 2 * size_);
    throw;
  }
}

HiddenMemory::~HiddenMemory() { unreserve_pages(start_, 2 * size_); }

std::byte* HiddenMemory::allocate(size_t bytes, size_t alignment) {
  alignment = std::max(alignment, page_size());
  for (size_t offset : {next_, size_t{0}}) {
    auto after = taken_.lower_bound(offset);
    if (after != taken_.begin()) offset = std::max(offset, std::prev(after)->second);
    const auto candidate = [&] { return round_up(offset + kGuardBytes, alignment); };
    for (; after != taken_.end() && candidate() + bytes + kGuardBytes > after->first; ++after) offset = after->second;
    if (candidate() + bytes + kGuardBytes > size_) continue;
    next_ = taken_.emplace(candidate(), candidate() + bytes).first->second;
    return start_ + candidate();
  }
  return nullptr;
}

void HiddenMemory::discard(std::byte* start, size_t bytes) const noexcept {
  madvise(real(start), round_up(bytes, page_size()), MADV_REMOVE);
}

void HiddenMemory::map(std::byte* start, size_t bytes, const PageFile& file, uint64_t offset) const {
  for (std::byte* view : {start, real(start)}) {
    file.map(view, bytes, offset);
    madvise(view, bytes, MADV_DONTDUMP);
  }
  expose(ByteRange::of(start, bytes), false);
}

void HiddenMemory::unmap(std::byte* start, size_t bytes) const noexcept try {
  map(start, bytes, file_, static_cast<uint64_t>(start - start_));
} catch (...) {  // NOLINT(bugprone-empty-catch): the other file's pages then stay, where nothing uses them
}

void HiddenMemory::expose(ByteRange bytes, bool exposed) noexcept {
  const uintptr_t first = bytes.begin - bytes.begin % page_size();
  mprotect(reinterpret_cast<void*>(first), bytes.end - first, exposed ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace foothill::cpu
