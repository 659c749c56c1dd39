// The plug-in calls virtual functions. An object's first word points to a table of them, which is written out here,
// since only some places in it are known.
#pragma once

#include <array>
#include <cstdio>
#include <cstdlib>

#include "api/atb/layouts.h"

namespace foothill::api {

// It cannot return: what the caller expects back is unknown, and a status might be dropped.
[[noreturn]] inline void unknown_entry() noexcept {
  std::fprintf(stderr, "foothill: a virtual function of ATB was called that Foothill lacks; %s\n", kUnknownLayout);
  std::abort();
}

template <size_t kCount>
struct UnknownEntries {
  constexpr UnknownEntries() { entries.fill(unknown_entry); }

  std::array<void (*)(), kCount> entries{};
};

// After the last entry that is known.
using SpareEntries = UnknownEntries<32>;

}  // namespace foothill::api
