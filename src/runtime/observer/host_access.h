// Catches the host touching device memory, in check mode. The access is reported, and then goes through.
#pragma once

#include "core/footprint.h"

namespace foothill::runtime::observer {

// A fault at any other address goes to the handler that was there before.
void watch_host_accesses(ByteRange hidden);
// Hides again what the host has been let into.
void end_host_accesses() noexcept;

}  // namespace foothill::runtime::observer
