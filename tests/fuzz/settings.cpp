// Any value of a variable gives settings in range, or is refused by the variable's name.
#include "core/settings.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/error.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  constexpr std::array kNames{"FOOTHILL_SOC",     "FOOTHILL_BACKEND", "FOOTHILL_DEVICES", "FOOTHILL_MEMORY",
                              "FOOTHILL_THREADS", "FOOTHILL_SIMD",    "FOOTHILL_FUSE",    "ASCEND_RT_VISIBLE_DEVICES"};
  for (const char* name : kNames) {
    // setenv would keep a copy of every value for good.
    std::string entry = std::string(name) + '=' + std::string(data, size);
    putenv(entry.data());
    try {
      const auto settings = foothill::Settings::from_environment();
      const std::vector<int> visible = settings.visible(8);
      const bool in_range =
          settings.devices >= 1 && settings.devices <= 16 && settings.threads != 0 && settings.memory != 0U;
      if (!in_range || !std::ranges::is_sorted(visible) || (!visible.empty() && visible.back() >= 8)) std::abort();
    } catch (const foothill::Error& error) {
      if (std::strstr(error.what(), name) == nullptr) std::abort();
    }
    unsetenv(name);
  }
  return 0;
}
