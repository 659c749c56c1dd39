// Working memory for one thread.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

// It starts on a cache line. It is zeroed at first, since vector loops compute on whatever lies past a partial block.
class Buffer {
 public:
  std::byte* get() const { return memory_.get(); }
  size_t size() const { return size_; }

  // What it held is lost if it grows.
  void reserve(size_t bytes) {
    if (bytes > size_) grow(bytes);
  }
  // For work that may take a great deal, such as the sorting of a long row.
  void release_if_large() {
    constexpr size_t kMostKeptBytes = 4 << 20;
    if (size_ > kMostKeptBytes) *this = {};
  }

 private:
  [[gnu::noinline]] void grow(size_t bytes) {
    bytes = (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    void* memory = std::aligned_alloc(kCacheLine, bytes);
    if (memory == nullptr) throw std::bad_alloc();
    memory_.reset(static_cast<std::byte*>(std::memset(memory, 0, bytes)));
    size_ = bytes;
  }

  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };
  std::unique_ptr<std::byte, Free> memory_;
  size_t size_ = 0;
};

}  // namespace foothill::cpu
