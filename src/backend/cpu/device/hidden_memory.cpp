#include "backend/cpu/device/hidden_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "backend/cpu/device/pages.h"
#include "core/error.h"

namespace foothill::cpu {
namespace {

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

size_t aligned_up(size_t offset, size_t alignment) { return (offset + alignment - 1) / alignment * alignment; }

class TranslatingQueue final : public Queue {
 public:
  TranslatingQueue(std::unique_ptr<Queue> queue, const HiddenMemory& memory)
      : queue_(std::move(queue)), memory_(memory) {}

  void run(std::span<const Task> wave) override { queue_->run(translated(wave)); }
  void run_in_turn(std::span<const Task> tasks) override { queue_->run_in_turn(translated(tasks)); }
  void copy(const Copy& copy) override { queue_->copy(memory_.real(copy)); }
  void fill(const Fill& fill) override { queue_->fill(memory_.real(fill)); }
  std::unique_ptr<Timestamp> timestamp() override { return queue_->timestamp(); }
  void finish() override { queue_->finish(); }

 private:
  std::span<const Task> translated(std::span<const Task> tasks) {
    arena_.clear();
    const std::span copies(arena_.copy(tasks.data(), tasks.size()), tasks.size());
    for (Task& task : copies) {
      auto* addresses = arena_.allocate<std::byte*>(task.operand_count());
      for (size_t i = 0; i < task.operand_count(); ++i) addresses[i] = memory_.real(task.addresses[i]);
      task.addresses = addresses;
    }
    return copies;
  }

  std::unique_ptr<Queue> queue_;
  const HiddenMemory& memory_;
  Arena arena_;
};

}  // namespace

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
    const auto candidate = [&] { return aligned_up(offset + kGuardBytes, alignment); };
    for (; after != taken_.end() && candidate() + bytes + kGuardBytes > after->first; ++after) offset = after->second;
    if (candidate() + bytes + kGuardBytes > size_) continue;
    next_ = taken_.emplace(candidate(), candidate() + bytes).first->second;
    return start_ + candidate();
  }
  return nullptr;
}

void HiddenMemory::discard(std::byte* start, size_t bytes) const noexcept {
  madvise(real(start), aligned_up(bytes, page_size()), MADV_REMOVE);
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

std::unique_ptr<Queue> translating(std::unique_ptr<Queue> queue, const HiddenMemory& memory) {
  return std::make_unique<TranslatingQueue>(std::move(queue), memory);
}

}  // namespace foothill::cpu
