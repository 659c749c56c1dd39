// Catches the host touching device memory, or the target of a copy that it has not waited for, in check mode. The
// access is reported, and then goes through.
#pragma once

#include "core/footprint.h"

namespace foothill::runtime::observer {

// A fault at any other address goes to the handler that was there before.
void watch_host_accesses(ByteRange hidden);
// Before these pages of pinned memory lose their access. Returns false if the program has replaced the handler.
bool watch_pinned_pages(ByteRange pages);
void stop_watching();
// Hides again what the host has been let into.
void end_host_accesses() noexcept;

}  // namespace foothill::runtime::observer
