// Pages that can be mapped at any address, and at several: ranges of one file that lives in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "core/open_file.h"

namespace foothill::cpu {

// One thread uses it at a time. Sizes are multiples of the system's page size.
class PageFile {
 public:
  PageFile() = default;
  // Another process's, which is only mapped here.
  explicit PageFile(std::shared_ptr<const OpenFile> file) : file_(std::move(file)) {}
  PageFile(const PageFile&) = delete;
  PageFile& operator=(const PageFile&) = delete;

  // Returns the range's offset in the file. Its pages take memory once they are touched.
  uint64_t allocate(size_t bytes);
  // Gives the pages back to the system.
  void release(uint64_t offset) noexcept;
  // Replaces whatever is mapped at these addresses.
  void map(std::byte* start, size_t bytes, uint64_t offset) const;
  // Maps a range wherever there is room, until the last owner goes.
  std::shared_ptr<std::byte> view(size_t bytes, uint64_t offset) const;
  const std::shared_ptr<const OpenFile>& file() const { return file_; }

 private:
  void grow_to(uint64_t length);

  std::shared_ptr<const OpenFile> file_;  // opened on first use
  uint64_t length_ = 0;
  std::map<uint64_t, size_t> taken_;  // sizes by offset
};

}  // namespace foothill::cpu
