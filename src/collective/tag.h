#pragma once

#include <cstdint>

namespace foothill::collective {

// Calls are matched by their number, and not by when they run, so streams need no order among them.
struct Tag {
  enum Use : uint8_t { kCollective, kMessage, kSplit, kLink };
  enum Phase : uint8_t { kHeader, kReply, kFirstRound, kSecondRound };

  Use use{};
  uint64_t number = 0;

  constexpr uint64_t of(int phase) const { return number << 4 | static_cast<uint64_t>(use << 2 | phase); }
};

// Each of these goes over a link at most once in each direction.
inline constexpr uint64_t kGreetingTag = Tag{Tag::kLink, 0}.of(Tag::kHeader);
inline constexpr uint64_t kFarewellTag = Tag{Tag::kLink, 1}.of(Tag::kHeader);
inline constexpr uint64_t kReceiptTag = Tag{Tag::kLink, 1}.of(Tag::kReply);

}  // namespace foothill::collective
