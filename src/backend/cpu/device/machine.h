// What this process may use of the machine.
#pragma once

#include <cstddef>

namespace foothill::cpu {

// Both respect the process's cgroup.
size_t usable_threads();
size_t usable_memory();

size_t last_level_cache();

}  // namespace foothill::cpu
