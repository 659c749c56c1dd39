#include "core/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <span>

#include "core/error.h"
#include "core/profile.h"
#include "core/table_text.h"

namespace foothill {
namespace {

constexpr auto kSimdNames = std::to_array<std::string_view>({"scalar", "neon", "avx2", "avx512", "amx"});
constexpr auto kBackendNames = std::to_array<std::string_view>({"cpu", "cuda"});
constexpr auto kSwitchNames = std::to_array<std::string_view>({"0", "1"});
constexpr int kMaxThreads = 1024;

[[noreturn]] void refuse(const char* variable, std::string_view wanted) {
  fail(ACL_ERROR_INVALID_PARAM, "{} is \"{}\", but it must be {}", variable, environment(variable), wanted);
}

template <class T>
std::optional<T> choice(const char* variable, std::span<const std::string_view> names) {
  const std::string value = lower_case(environment(variable));
  if (value.empty()) return std::nullopt;
  const auto found = std::ranges::find(names, value);
  if (found == names.end()) refuse(variable, fmt::format("one of {}", fmt::join(names, ", ")));
  return static_cast<T>(found - names.begin());
}

// Removes the leading digits from `text`.
std::optional<size_t> take_number(std::string_view& text) {
  size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  return number;
}

std::optional<int> count(const char* variable, int most) {
  std::string_view text = environment(variable);
  if (text.empty()) return std::nullopt;
  const size_t number = take_number(text).value_or(0);
  if (!text.empty() || number < 1 || number > static_cast<size_t>(most)) {
    refuse(variable, fmt::format("a whole number from 1 to {}", most));
  }
  return static_cast<int>(number);
}

size_t percentage(const char* variable) {
  std::string_view text = environment(variable);
  const size_t number = take_number(text).value_or(0);
  if (text != "%" || number < 1 || number > 100) refuse(variable, "from 1% to 100%, or a size such as 512M");
  return number;
}

std::optional<size_t> byte_count(const char* variable) {
  std::string_view text = environment(variable);
  if (text.empty()) return std::nullopt;
  const size_t number = take_number(text).value_or(0);
  const std::string unit = lower_case(text);
  size_t scale = 1;
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    const bool named = unit == prefix || unit == prefix + "b" || (!prefix.empty() && unit == prefix + "ib");
    if (named && number > 0 && number <= SIZE_MAX / scale) return number * scale;
    scale <<= 10;
  }
  refuse(variable, "a whole number of bytes above 0, with K, M, G or T after it if you like, such as 512M or 32G");
}

// Where a profile has no line, the rules of its own chip are the best that is known of that card.
void choose_soc(Settings& settings) {
  settings.soc = soc_from_environment();
  settings.soc_name = settings.soc.name;
  const std::string path(environment(kProfileVariable));
  if (path.empty()) return;
  const auto profile = std::make_shared<const Profile>(Profile::read(path));
  const std::optional<Soc> known = soc_named(profile->chip);
  settings.soc = known.value_or(Soc{profile->chip, settings.soc.chip});
  settings.soc.profile = profile;
  if (known && environment("FOOTHILL_SOC").empty()) settings.soc_name = known->name;
}

}  // namespace

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string_view name_of(Simd simd) { return kSimdNames[static_cast<size_t>(simd)]; }

Soc soc_from_environment() {
  const std::string_view name = environment("FOOTHILL_SOC");
  return find_soc(name.empty() ? kDefaultSocName : name, "FOOTHILL_SOC");
}

Settings Settings::from_environment() {
  Settings settings;
  choose_soc(settings);
  settings.backend = choice<BackendKind>("FOOTHILL_BACKEND", kBackendNames).value_or(BackendKind::kCpu);
  std::string_view launched = environment("LOCAL_WORLD_SIZE");
  settings.local_ranks = static_cast<int>(std::clamp<size_t>(take_number(launched).value_or(1), 1, kMaxThreads));
  settings.devices = count("FOOTHILL_DEVICES", kMaxDevices).value_or(std::min(settings.local_ranks, kMaxDevices));
  if (environment("FOOTHILL_MEMORY").ends_with('%')) {
    settings.memory_percent = percentage("FOOTHILL_MEMORY");
  } else {
    settings.memory = byte_count("FOOTHILL_MEMORY");
  }
  settings.threads = count("FOOTHILL_THREADS", kMaxThreads);
  settings.simd = choice<Simd>("FOOTHILL_SIMD", kSimdNames);
  settings.fuse = choice<bool>("FOOTHILL_FUSE", kSwitchNames).value_or(true);
  settings.stop_at_error = choice<bool>("FOOTHILL_STOP_AT_ERROR", kSwitchNames).value_or(false);
  settings.stop_at_nan = choice<bool>("FOOTHILL_STOP_AT_NAN", kSwitchNames).value_or(false);
  settings.check =
      choice<bool>("FOOTHILL_CHECK", kSwitchNames).value_or(false) || settings.stop_at_error || settings.stop_at_nan;
  settings.trace = environment("FOOTHILL_TRACE");
  settings.launch_blocking = environment("ASCEND_LAUNCH_BLOCKING") == "1";
  if (const std::string_view list = environment("ASCEND_RT_VISIBLE_DEVICES"); !list.empty()) {
    settings.visible_devices = list;
  }
  return settings;
}

std::string cache_folder() {
  if (const std::string_view cache = environment("XDG_CACHE_HOME"); cache.starts_with('/'))
    return fmt::format("{}/foothill", cache);
  const std::string_view home = environment("HOME");
  return home.starts_with('/') ? fmt::format("{}/.cache/foothill", home) : "";
}

std::vector<int> Settings::visible(int count) const {
  std::vector<int> ids;
  if (!visible_devices) {
    for (int id = 0; id < count; ++id) ids.push_back(id);
    return ids;
  }
  // As on a card, the list ends at the first stray character.
  std::string_view rest = *visible_devices;
  for (std::optional<size_t> last; const std::optional<size_t> id = take_number(rest); rest.remove_prefix(1)) {
    if (last && *id <= *last) return {};
    last = id;
    if (*id < static_cast<size_t>(count)) ids.push_back(static_cast<int>(*id));
    if (!rest.starts_with(',')) break;
  }
  return ids;
}

}  // namespace foothill
