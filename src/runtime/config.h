// The JSON file that aclInit takes.
#pragma once

#include <optional>
#include <string_view>

namespace foothill::runtime {

// Its other keys set up the vendor's dump and profiling tools, and are ignored.
struct Config {
  bool messages_per_process = false;
  std::optional<int> default_device{};
};

// `origin` is for messages.
Config parse_config(std::string_view text, std::string_view origin);
// A null or empty path gives the defaults.
Config read_config(const char* path);

}  // namespace foothill::runtime
