// Handles that can be told dead. A handle is a kind, a generation and a slot number, and never an address.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/error.h"

namespace foothill {

enum class HandleKind : uint8_t {
  kTensor = 1,
  kScalar,
  kIntArray,
  kFloatArray,
  kBoolArray,
  kTensorList,
  kScalarList,
  kExecutor,
  kContext,
  kStream,
  kEvent,
  kPhysicalBlock,
  kGraph,
  kTaskGroup,
  kCommunicator,
  kTensorDesc,
  kDataBuffer,
  kAttributes,
  kProfilerConfig,
};

template <class T>
class HandleTable {
 public:
  static constexpr uint64_t kSlots = uint64_t{1} << 24;

  // `dead_code` is the status for a handle that is not live.
  HandleTable(HandleKind kind, const char* noun, int dead_code) : kind_(kind), noun_(noun), dead_code_(dead_code) {}

  // Invalidates references to the other objects.
  void* insert(T object) {
    if (first_free_ == kSlots) {
      if (slots_.size() == kSlots)
        fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "{} {} handles are live, which is the limit", size(), noun_);
      slots_.push_back({.handle = uint64_t{static_cast<uint8_t>(kind_)} << kKindShift | slots_.size()});
      first_free_ = slots_.size() - 1;
    }
    Slot& slot = slots_[first_free_];
    slot.object.emplace(std::move(object));
    first_free_ = slot.next_free;
    ++size_;
    return to_pointer(slot.handle);
  }

  T* find(const void* handle) {
    const auto bits = reinterpret_cast<uintptr_t>(handle);
    if (bits % kSlots >= slots_.size()) return nullptr;
    Slot& slot = slots_[bits % kSlots];
    return slot.handle == bits && slot.object ? &*slot.object : nullptr;
  }

  T& get(const void* handle, std::string_view parameter) {
    T* object = find(handle);
    if (object == nullptr) refuse(handle, parameter);
    return *object;
  }

  // The handle must be live.
  void erase(const void* handle) {
    const size_t index = reinterpret_cast<uintptr_t>(handle) % kSlots;
    Slot& slot = slots_[index];
    slot.object.reset();
    slot.handle = (slot.handle & ~kGenerationMask) | ((slot.handle + kSlots) & kGenerationMask);
    slot.next_free = std::exchange(first_free_, index);
    --size_;
  }

  void clear() {
    for (const Slot& slot : slots_) {
      if (slot.object) erase(to_pointer(slot.handle));
    }
  }

  size_t size() const { return size_; }
  const char* noun() const { return noun_; }

  [[noreturn, gnu::cold]] void refuse(const void* handle, std::string_view parameter) const {
    throw Error(dead_code_,
                fmt::format("{} is {}, which is not a live {}: it was {}destroyed, or never created", parameter, handle,
                            noun_, kind_ == HandleKind::kExecutor ? "spent or " : ""),
                Mistake::kDeadHandle, handle);
  }

 private:
  static constexpr int kKindShift = 59;
  static constexpr uint64_t kGenerationMask = (uint64_t{1} << kKindShift) - kSlots;

  struct Slot {
    uint64_t handle = 0;
    size_t next_free = kSlots;
    std::optional<T> object{};
  };

  static void* to_pointer(uint64_t bits) { return reinterpret_cast<void*>(bits); }

  std::vector<Slot> slots_;
  size_t first_free_ = kSlots;
  size_t size_ = 0;
  HandleKind kind_;
  const char* noun_;
  int dead_code_;
};

}  // namespace foothill
