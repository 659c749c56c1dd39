// The physical blocks of virtual memory, and where each is mapped. They are ranges of one file, but a block that is
// shared with another process has a file of its own, so that the other process reaches nothing else.
#pragma once

#include <map>
#include <memory>

#include "backend/backend.h"
#include "backend/cpu/device/hidden_memory.h"
#include "backend/cpu/device/page_file.h"

namespace foothill::cpu {

// One thread uses it at a time. The calls are VirtualMemory's.
class PhysicalMemory {
 public:
  // `hidden` is null outside check mode.
  explicit PhysicalMemory(const HiddenMemory* hidden) : hidden_(hidden) {}

  uint64_t allocate(size_t bytes);
  uint64_t import_block(const Parcel& parcel);
  Parcel export_block(uint64_t id);
  // Returns false for one that was imported.
  bool release(uint64_t id) noexcept;

  void map(std::byte* start, uint64_t id);
  void unmap(std::byte* start, size_t bytes) noexcept;

 private:
  struct Physical {
    std::shared_ptr<PageFile> file;
    uint64_t offset = 0;
    size_t bytes = 0;
    bool is_imported = false;
  };
  struct Granule {
    uint64_t block = 0;
    size_t offset = 0;  // in the block
  };

  void show(std::byte* start, size_t bytes, const PageFile& file, uint64_t offset) const;

  const HiddenMemory* hidden_;
  std::shared_ptr<PageFile> common_ = std::make_shared<PageFile>();
  uint64_t next_id_ = 0;
  std::map<uint64_t, Physical> blocks_;
  std::map<std::byte*, Granule> mapped_;
};

}  // namespace foothill::cpu
