// What a call does to memory, and when two such accesses are in each other's way.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/copy.h"
#include "core/footprint.h"

namespace foothill::check {

enum class Action : uint8_t { kRead, kWrite, kWorkspace, kFree };

struct Access {
  Footprint bytes;
  Action action{};
  std::string parameter;
  bool sparse = false;  // a gather or a scatter: data decides which of the bytes it touches

  bool writes() const { return action != Action::kRead; }
};

// The accesses of one call, in the order in which they happen.
struct Work {
  std::vector<Access> accesses;
  std::optional<Copy> device_copy{};  // if the call is a copy from device memory to device memory
  std::optional<Copy> upload{};       // if it is a copy from pinned memory
};

// Whether the two certainly touch one byte, and one of them writes it.
bool conflict(const Access& a, const Access& b);

// Whether whatever would conflict with `earlier` conflicts with `later` too.
bool stands_for(const Access& later, const Access& earlier);

}  // namespace foothill::check
