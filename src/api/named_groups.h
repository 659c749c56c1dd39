// How an operator reaches a communicator by its name. The core does not link HCCL, which signs up when it is loaded.
#pragma once

#include <string_view>

#include "api/descriptors.h"
#include "runtime/state.h"

namespace foothill::api {

// Neither function releases the lock.
struct GroupService {
  // Of the communicator with this name on this device, or 0 if there is none. Refuses one that has failed.
  int64_t (*ranks_of)(std::string_view name, int ordinal) = nullptr;
  // ranks_of() has found its communicator. Returns whether the stream's batch is due.
  bool (*queue)(const lower::Collective& collective, std::byte* scratch,
                const runtime::StreamPointer& stream) = nullptr;
};

void provide_groups(GroupService service) noexcept;

// Refuses a name that no communicator of the current device has.
int64_t ranks_of_group(std::string_view name);

// Phase two of a plan with collectives. `scratch` is the workspace, or null if that cannot serve. Returns whether the
// stream's batch is due.
bool submit_with_collectives(const Executor& executor, const void* handle, const void* workspace, std::byte* scratch,
                             const runtime::StreamPointer& stream);

}  // namespace foothill::api
