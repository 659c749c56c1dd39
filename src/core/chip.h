// The vendor's families of chips that Foothill can stand in for.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace foothill {

enum class Chip : uint8_t { kTraining, kInference, kEdge, kA2, kA3, kAscend950 };

inline constexpr std::array kChips{Chip::kTraining, Chip::kInference, Chip::kEdge,
                                   Chip::kA2,       Chip::kA3,        Chip::kAscend950};

constexpr bool has_bfloat16(Chip chip) { return chip >= Chip::kA2; }
std::string_view name_of(Chip chip);

struct Soc {
  std::string name;  // as the vendor spells it
  Chip chip{};
};

// Ignores letter case. Refuses an unknown name, listing the known ones. `origin` is for that message.
Soc find_soc(std::string_view name, std::string_view origin);

}  // namespace foothill
