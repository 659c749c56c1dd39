// The environment variables, read once each time the runtime starts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/chip.h"

namespace foothill {

enum class BackendKind : uint8_t { kCpu, kCuda };
enum class Simd : uint8_t { kScalar, kNeon, kAvx2, kAvx512, kAmx };

inline constexpr int kMaxDevices = 16;
inline constexpr const char* kDefaultSocName = "Ascend910B3";
inline constexpr const char* kProfileVariable = "FOOTHILL_PROFILE";

struct Settings {
  Soc soc;               // whose rules hold
  std::string soc_name;  // that programs are told
  BackendKind backend = BackendKind::kCpu;
  int local_ranks = 1;  // that a launcher has started on this machine
  int devices = 1;
  std::optional<size_t> memory;  // of each device
  size_t memory_percent = 100;   // or of the machine's, for all of them
  std::optional<int> threads;
  std::optional<Simd> simd;
  bool fuse = true;
  bool check = false;
  bool stop_at_error = false;
  bool stop_at_nan = false;
  bool launch_blocking = false;
  std::string trace;
  std::optional<std::string> visible_devices;

  // Refuses a bad value, listing the good ones.
  static Settings from_environment();

  // The back end's numbers of the devices that the program sees, out of `count`. None if the list does not ascend.
  std::vector<int> visible(int count) const;
};

std::string_view name_of(Simd simd);

// The one that FOOTHILL_SOC names, whatever a profile says.
Soc soc_from_environment();

// Empty when the variable is not set.
std::string_view environment(const char* name);
// Foothill's folder in the user's cache, or empty if the environment names none.
std::string cache_folder();

}  // namespace foothill
