#include "ir/scatter_order.h"

#include <numeric>

namespace foothill {

// The index along `dim` can be read from an offset, like a digit, if all the smaller strides stay within one step of it
// and all the others move by multiples of at least its whole length.
bool lands_apart(const Task& task, size_t slot, size_t dim) {
  const int64_t step = task.stride(slot, dim);
  int64_t within = 0;
  int64_t period = 0;
  for (size_t d = 0; d < task.dims(); ++d) {
    if (d == dim || task.extent(d) == 1) continue;
    if (const int64_t stride = task.stride(slot, d); stride < step) {
      within += (task.extent(d) - 1) * stride;
    } else {
      period = std::gcd(period, stride);
    }
  }
  return within < step && (period == 0 || period >= step * task.extent(dim));
}

}  // namespace foothill
