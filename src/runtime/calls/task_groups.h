// Task groups: calls of a graph that are marked during its capture, and replaced later.
#pragma once

#include "runtime/graph/graph.h"

namespace foothill::runtime {

void begin_task_group(void* stream);
// Returns the group, which lasts as long as its graph.
void* end_task_group(void* stream);

// The stream's calls between these two are stored. They take the group's place when the stream gets to the second.
void begin_update(void* stream, void* group);
void end_update(void* stream);

// Ends the handles of the groups among these.
void drop_task_groups(std::span<const Graph::Part> parts);

}  // namespace foothill::runtime
