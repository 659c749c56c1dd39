// Devices, and the contexts through which threads use them.
#pragma once

#include "runtime/calls/waits.h"

namespace foothill::runtime {

// This does not start the runtime, so a process may count the devices and then fork.
size_t device_count();
void require_device(int32_t id, size_t count, const char* parameter = "deviceId");
Device& device_at(int32_t id, const char* parameter = "deviceId");
void set_device(int32_t id);
// Waits for the device's work, and lets its stopped contexts go on. Everything on it stays usable, since clients go on
// using it.
void reset_device(int32_t id, bool force);
void synchronize_device(int32_t id, Timeout timeout = {});
// The percentage of the last second in which any stream of this process had the device at work.
int utilization(int32_t id);
void set_peer_access(int32_t peer_id, bool enabled);

// By their ordinals. Either may have enabled the access.
bool are_peers(int a, int b);

void* create_context(int32_t device);
void destroy_context(void* context);
void set_current_context(void* context);

bool has_context();
// Both refuse on a thread that has none.
void* current_context_handle();
Context& current_context();
// If the thread has a context, and a failure has stopped that.
void refuse_if_stopped();

}  // namespace foothill::runtime
