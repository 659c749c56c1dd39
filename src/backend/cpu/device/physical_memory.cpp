#include "backend/cpu/device/physical_memory.h"

#include <cstring>

#include "backend/cpu/device/pages.h"

namespace foothill::cpu {

uint64_t PhysicalMemory::allocate(size_t bytes) {
  const auto entry = blocks_.emplace(next_id_, Physical{common_, 0, bytes}).first;
  try {
    entry->second.offset = common_->allocate(bytes);
  } catch (...) {
    blocks_.erase(entry);
    throw;
  }
  return next_id_++;
}

uint64_t PhysicalMemory::import_block(const Parcel& parcel) {
  blocks_.emplace(next_id_, Physical{std::make_shared<PageFile>(parcel.file), 0, parcel.label.bytes, true});
  return next_id_++;
}

Parcel PhysicalMemory::export_block(uint64_t id) {
  Physical& block = blocks_.at(id);
  if (block.file == common_) {
    const auto own = std::make_shared<PageFile>();
    own->allocate(block.bytes);
    std::memcpy(own->view(block.bytes, 0).get(), common_->view(block.bytes, block.offset).get(), block.bytes);
    for (const auto& [start, granule] : mapped_) {
      if (granule.block == id) show(start, kGranule, *own, granule.offset);
    }
    common_->release(std::exchange(block.offset, 0));
    block.file = own;
  }
  return {{.bytes = block.bytes}, block.file->file()};
}

bool PhysicalMemory::release(uint64_t id) noexcept {
  const Physical block = blocks_.extract(id).mapped();
  // The pages of any other file last until no process has it.
  if (block.file == common_) common_->release(block.offset);
  return !block.is_imported;
}

void PhysicalMemory::show(std::byte* start, size_t bytes, const PageFile& file, uint64_t offset) const {
  hidden_ != nullptr ? hidden_->map(start, bytes, file, offset) : file.map(start, bytes, offset);
}

void PhysicalMemory::map(std::byte* start, uint64_t id) {
  const Physical& block = blocks_.at(id);
  // All that can fail comes before the first change.
  std::map<std::byte*, Granule> fresh;
  for (size_t offset = 0; offset < block.bytes; offset += kGranule) fresh[start + offset] = {id, offset};
  show(start, block.bytes, *block.file, block.offset);
  mapped_.erase(mapped_.lower_bound(start), mapped_.lower_bound(start + block.bytes));
  mapped_.merge(fresh);
}

void PhysicalMemory::unmap(std::byte* start, size_t bytes) noexcept {
  hidden_ != nullptr ? hidden_->unmap(start, bytes) : unmap_pages(start, bytes);
  mapped_.erase(mapped_.lower_bound(start), mapped_.lower_bound(start + bytes));
}

}  // namespace foothill::cpu
