// What this machine can do at best, on as many threads as Foothill uses.
#pragma once

#include <cstddef>
#include <cstdint>

namespace foothill::bench {

// Of FLOATs, in vector registers. A matrix unit can beat it.
double multiply_adds_per_second(size_t threads);
// From a buffer of this size.
double bytes_read_per_second(size_t threads, int64_t bytes);

}  // namespace foothill::bench
