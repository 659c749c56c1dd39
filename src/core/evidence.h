// How it is known what a card accepts.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace foothill {

// The strongest comes first.
enum class Evidence : uint8_t {
  kProfile,      // taken on the user's own card
  kCardMessage,  // in a public report
  kPlugInTests,  // which the makers of PyTorch's plug-in run on cards
  kManual,
  kPlugInDocs,
  kClient,  // a program that is used on cards sends it
  kNone,
};

inline constexpr auto kEvidenceNames =
    std::to_array<std::string_view>({"the profile", "a card's message", "the plug-in's tests", "the manual",
                                     "the plug-in's documents", "what a client sends", "nothing"});

constexpr std::string_view name_of(Evidence evidence) { return kEvidenceNames[static_cast<size_t>(evidence)]; }

// How far a call's data types are known to run on the chip.
struct Proof {
  std::string types{};  // of its tensors, each once: "FLOAT, INT64"
  Evidence evidence = Evidence::kNone;
  std::string gap{};  // why there is none
};

}  // namespace foothill
