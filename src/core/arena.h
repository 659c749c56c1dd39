#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace foothill {

// Bump allocation for the small arrays that tasks point to. Unlike std::pmr's, it keeps its memory when cleared, so a
// steady stream of calls allocates nothing.
class Arena {
 public:
  template <class T>
  T* allocate(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    const size_t bytes =
        (count * sizeof(T) + kAlignment - 1) & ~(kAlignment - 1);  // NOLINT(bugprone-sizeof-expression)
    if (bytes > capacity_ - used_) grow(bytes);
    std::byte* start = block_.get() + used_;
    used_ += bytes;
    return reinterpret_cast<T*>(start);
  }

  template <class T>
  T* copy(const T* source, size_t count) {
    T* target = allocate<T>(count);
    for (size_t i = 0; i < count; ++i) target[i] = source[i];
    return target;
  }

  void clear() {
    outgrown_.clear();
    used_ = 0;
  }

 private:
  static constexpr size_t kAlignment = 8;
  using Block = std::unique_ptr<std::byte[]>;

  [[gnu::noinline]] void grow(size_t bytes) {
    const size_t capacity = std::max({bytes, 2 * capacity_, size_t{256}});
    Block larger = std::make_unique_for_overwrite<std::byte[]>(capacity);
    if (block_) outgrown_.push_back(std::move(block_));
    block_ = std::move(larger);
    capacity_ = capacity;
    used_ = 0;
  }

  Block block_;
  size_t capacity_ = 0;
  size_t used_ = 0;
  std::vector<Block> outgrown_;
};

}  // namespace foothill
