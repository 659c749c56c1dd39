#pragma once

#include <cstdint>

namespace foothill::collective {

// Calls are matched by their number, and not by when they run, so streams need no order among them.
struct Tag {
  enum Use : uint8_t { kCollective, kMessage, kSplit, kFarewell };
  enum Phase : uint8_t { kHeader, kReply, kFirstRound, kSecondRound };

  Use use{};
  uint64_t number = 0;

  constexpr uint64_t of(int phase) const { return number << 4 | static_cast<uint64_t>(use << 2 | phase); }
};

}  // namespace foothill::collective
