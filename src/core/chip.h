// The vendor's families of chips that Foothill can stand in for.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace foothill {

enum class Chip : uint8_t { kTraining, kInference, kEdge, kA2, kA3, kAscend950 };

inline constexpr std::array kChips{Chip::kTraining, Chip::kInference, Chip::kEdge,
                                   Chip::kA2,       Chip::kA3,        Chip::kAscend950};

class ChipSet {
 public:
  constexpr ChipSet(std::initializer_list<Chip> chips) {
    for (const Chip chip : chips) bits_ |= 1U << static_cast<unsigned>(chip);
  }
  constexpr bool has(Chip chip) const { return (bits_ >> static_cast<unsigned>(chip) & 1U) != 0; }

 private:
  unsigned bits_ = 0;
};

inline constexpr ChipSet kOlderChips{Chip::kTraining, Chip::kInference, Chip::kEdge};
inline constexpr ChipSet kEveryChip{Chip::kTraining, Chip::kInference, Chip::kEdge,
                                    Chip::kA2,       Chip::kA3,        Chip::kAscend950};

// What a device says that it has, whichever chip it stands in for.
inline constexpr int kNominalCubeCores = 20;
inline constexpr int kNominalVectorCores = 40;

constexpr bool has_bfloat16(Chip chip) { return chip >= Chip::kA2; }
std::string_view name_of(Chip chip);

struct Profile;

struct Soc {
  std::string name;  // as the vendor spells it
  Chip chip{};
  std::shared_ptr<const Profile> profile{};  // of a real one, which outranks all that is known of the chip
  bool saturates = kOlderChips.has(chip);    // the older chips have no other overflow mode
};

// Ignores letter case.
std::optional<Soc> soc_named(std::string_view name);
// Refuses an unknown name, listing the known ones. `origin` is for that message.
Soc find_soc(std::string_view name, std::string_view origin);

}  // namespace foothill
