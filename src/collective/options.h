// What the HCCL_ variables, and a communicator's config, ask for.
#pragma once

#include <optional>
#include <string>

#include "collective/links.h"

namespace foothill::collective {

// A time-out of 0 stands for this.
inline constexpr Timeout kNoLimit = std::chrono::hours(24 * 365);

struct Options {
  std::optional<std::string> host;  // the numeric address to listen on, if the user chose one
  std::optional<int> base_port;
  Timeout connect_timeout = std::chrono::seconds(120);
  Timeout timeout = std::chrono::seconds(1836);
  size_t buffer_bytes = size_t{200} << 20;
  std::string name;

  // Refuses a bad value.
  static Options from_environment();

  std::string own_host() const { return host.value_or("127.0.0.1"); }
};

}  // namespace foothill::collective
