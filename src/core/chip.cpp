#include "core/chip.h"

#include <strings.h>

#include <cctype>

#include "core/error.h"

namespace foothill {
namespace {

using enum Chip;

constexpr auto kSocs = std::to_array<std::pair<const char*, Chip>>({
    {"Ascend910A", kTraining},
    {"Ascend910B", kTraining},
    {"Ascend910ProA", kTraining},
    {"Ascend910ProB", kTraining},
    {"Ascend910PremiumA", kTraining},
    {"Ascend310P1", kInference},
    {"Ascend310P2", kInference},
    {"Ascend310P3", kInference},
    {"Ascend310P4", kInference},
    {"Ascend310P5", kInference},
    {"Ascend310P7", kInference},
    {"Ascend310B1", kEdge},
    {"Ascend310B2", kEdge},
    {"Ascend310B3", kEdge},
    {"Ascend310B4", kEdge},
    {"Ascend910B1", kA2},
    {"Ascend910B2", kA2},
    {"Ascend910B2C", kA2},
    {"Ascend910B3", kA2},
    {"Ascend910B4", kA2},
    {"Ascend910B4-1", kA2},
    {"Ascend910_9391", kA3},
    {"Ascend910_9392", kA3},
    {"Ascend910_9381", kA3},
    {"Ascend910_9382", kA3},
    {"Ascend910_9372", kA3},
    {"Ascend910_9362", kA3},
    {"Ascend910_9363", kA3},
});

constexpr std::string_view kPrefix950 = "Ascend950";

}  // namespace

std::string_view name_of(Chip chip) {
  constexpr std::array kNames{"Atlas training", "Atlas inference", "Atlas 200I/500 A2",
                              "Atlas A2",       "Atlas A3",        "Ascend 950"};
  return kNames[static_cast<size_t>(chip)];
}

std::optional<Soc> soc_named(std::string_view name) {
  const std::string given(name);
  for (const auto& [soc, chip] : kSocs) {
    if (strcasecmp(soc, given.c_str()) == 0) return Soc{soc, chip};
  }
  if (strncasecmp(given.c_str(), kPrefix950.data(), kPrefix950.size()) != 0) return std::nullopt;
  Soc soc{std::string(kPrefix950), kAscend950};
  for (const char letter : name.substr(kPrefix950.size())) {
    soc.name += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  return soc;
}

Soc find_soc(std::string_view name, std::string_view origin) {
  if (std::optional<Soc> soc = soc_named(name)) return std::move(*soc);
  std::string known;
  for (const auto& [soc, chip] : kSocs) known.append(soc).append(", ");
  fail(ACL_ERROR_INVALID_PARAM, "{} is \"{}\", but it must be one of {}or a name that starts with {}", origin, name,
       known, kPrefix950);
}

}  // namespace foothill
