// What a call does to memory, and when two such accesses are in each other's way.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "check/move.h"

namespace foothill::check {

enum class Action : uint8_t { kRead, kWrite, kWorkspace, kFree };

// Where an operator's scratch memory is said to be, which is no real address. Unwritten bytes are followed through it,
// but only the workspace as a whole can be raced on.
inline constexpr ByteRange kScratch{uintptr_t{1} << 62, uintptr_t{1} << 63};

struct Access {
  // Of a user's kernel: which program, at which line, touches some of these bytes.
  using Culprit = std::function<std::string(const Footprint&)>;

  Footprint bytes;
  Action action{};
  std::string parameter;
  bool sparse = false;                 // a gather or a scatter: data decides which of the bytes it touches
  bool only_moves = false;             // a read that passes the bytes on, and does not look at them
  std::shared_ptr<const Move> move{};  // of a write that takes its bytes from such reads
  bool atomic = false;                 // two of these do not race
  std::shared_ptr<const Culprit> culprit{};

  bool in_scratch() const { return bytes.start >= kScratch.begin; }
  bool writes() const { return action != Action::kRead; }
};

// The accesses of one call, in the order in which they happen.
struct Work {
  std::vector<Access> accesses;
  std::optional<Copy> upload{};  // if the call is a copy from pinned memory
};

// Whether the two certainly touch one byte, and one of them writes it.
bool conflict(const Access& a, const Access& b);

// Whether whatever would conflict with `earlier` conflicts with `later` too. An indexed access also stands for one to
// the first part of the same tensor, or a growing cache would leave one behind at each step.
bool stands_for(const Access& later, const Access& earlier);

}  // namespace foothill::check
