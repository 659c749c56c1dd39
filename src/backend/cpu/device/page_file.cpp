#include "backend/cpu/device/page_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/error.h"

namespace foothill::cpu {
namespace {

[[noreturn]] void fail_in(const char* system_call) {
  fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory: {} failed: {}", system_call, std::strerror(errno));
}

}  // namespace

void PageFile::grow_to(uint64_t length) {
  if (!file_) {
    OpenFile made(memfd_create("foothill", MFD_CLOEXEC));
    if (!made.is_open()) fail_in("memfd_create");
    file_ = std::make_shared<OpenFile>(std::move(made));
  }
  // Past this limit ftruncate does not fail, but ends the process with a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && length > limit.rlim_cur) {
    fail(ACL_ERROR_RT_MEMORY_ALLOCATION,
         "out of memory: physical memory is a file of {} bytes, but files are limited to {} (ulimit -f)", length,
         limit.rlim_cur);
  }
  if (ftruncate(file_->number(), static_cast<off_t>(length)) != 0) fail_in("ftruncate");
  length_ = length;
}

uint64_t PageFile::allocate(size_t bytes) {
  uint64_t offset = 0;
  for (const auto& [start, size] : taken_) {
    if (start - offset >= bytes) break;
    offset = start + size;
  }
  if (offset + bytes > length_) grow_to(offset + bytes);
  taken_.emplace(offset, bytes);
  return offset;
}

void PageFile::release(uint64_t offset) noexcept {
  const size_t bytes = taken_.extract(offset).mapped();
  fallocate(file_->number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(bytes));
}

void PageFile::map(std::byte* start, size_t bytes, uint64_t offset) const {
  if (mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file_->number(), static_cast<off_t>(offset)) ==
      MAP_FAILED) {
    fail_in("mmap");
  }
  madvise(start, bytes, MADV_HUGEPAGE);
}

std::shared_ptr<std::byte> PageFile::view(size_t bytes, uint64_t offset) const {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_->number(), static_cast<off_t>(offset));
  if (start == MAP_FAILED) fail_in("mmap");
  madvise(start, bytes, MADV_HUGEPAGE);
  madvise(start, bytes, MADV_DONTFORK);
  return {static_cast<std::byte*>(start), [bytes](std::byte* pages) { munmap(pages, bytes); }};
}

}  // namespace foothill::cpu
