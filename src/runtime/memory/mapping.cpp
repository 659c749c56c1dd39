#include "runtime/memory/mapping.h"

namespace foothill::runtime {

PhysicalBlock::PhysicalBlock(std::shared_ptr<Backend> backend, int ordinal, size_t size)
    : backend_(std::move(backend)),
      ordinal_(ordinal),
      size_(size),
      id_(backend_->virtual_memory().allocate_physical(ordinal, size)) {}

PhysicalBlock::PhysicalBlock(std::shared_ptr<Backend> backend, int ordinal, const Parcel& parcel)
    : backend_(std::move(backend)),
      ordinal_(ordinal),
      size_(parcel.label.bytes),
      id_(backend_->virtual_memory().import_physical(parcel)) {}

PhysicalBlock::~PhysicalBlock() { backend_->virtual_memory().release_physical(ordinal_, id_, size_); }

Reservation::Reservation(std::shared_ptr<Backend> backend, size_t size)
    : backend_(std::move(backend)), size_(size), start_(backend_->virtual_memory().reserve(size)) {}

Reservation::~Reservation() { backend_->virtual_memory().unreserve(start_, size_); }

void Reservation::cover(std::byte* start, const std::shared_ptr<PhysicalBlock>& block) {
  // All that can fail comes before the first change.
  std::map<std::byte*, Granule> fresh;
  for (size_t offset = 0; offset < block->size(); offset += kGranule) fresh.try_emplace(start + offset);
  const std::lock_guard lock(mutex_);
  backend_->virtual_memory().map(start, block->size(), block->id());
  granules_.merge(fresh);
  for (size_t offset = 0; offset < block->size(); offset += kGranule) {
    Granule& granule = granules_.at(start + offset);
    granule.block = block;
    ++granule.mappings;
  }
}

void Reservation::uncover(std::byte* start, size_t size) noexcept {
  const std::lock_guard lock(mutex_);
  for (size_t offset = 0; offset < size; offset += kGranule) {
    const auto granule = granules_.find(start + offset);
    if (--granule->second.mappings > 0) continue;
    backend_->virtual_memory().unmap(start + offset, kGranule);
    granules_.erase(granule);
  }
}

}  // namespace foothill::runtime
