#include "check/access.h"

#include <algorithm>

namespace foothill::check {
namespace {

// Whether `inner` is a part of `outer`. It finds the parts that slicing gives, and may miss others.
bool holds(const Footprint& outer, Footprint inner) {
  if (inner.start < outer.start) return false;
  auto offset = static_cast<int64_t>(inner.start - outer.start);
  for (size_t d = outer.rank; d-- > 0;) {
    const auto [stride, size] = outer.axes[d];
    const int64_t first = std::min(offset / stride, size - 1);
    offset -= first * stride;
    // Rows of the inner one that step from row to row of the outer one are like the first of them.
    for (int64_t last = first; inner.rank > 0 && inner.axes[inner.rank - 1].stride % stride == 0; --inner.rank) {
      last += (inner.axes[inner.rank - 1].size - 1) * (inner.axes[inner.rank - 1].stride / stride);
      if (last >= size) return false;
    }
  }
  return offset + static_cast<int64_t>(inner.range().end - inner.start) <= outer.width;
}

// Whether `outer` certainly touches every byte that `inner` may touch.
bool touches_all_of(const Access& outer, const Access& inner) {
  return !outer.sparse && (outer.bytes == inner.bytes || holds(outer.bytes, inner.bytes));
}

}  // namespace

bool conflict(const Access& a, const Access& b) {
  if ((!a.writes() && !b.writes()) || (a.atomic && b.atomic)) return false;
  if (a.sparse) return touches_all_of(b, a);
  if (b.sparse) return touches_all_of(a, b);
  return share_bytes(a.bytes, b.bytes);
}

bool stands_for(const Access& later, const Access& earlier) {
  const bool repeats = later.sparse && earlier.sparse && later.bytes.start == earlier.bytes.start &&
                       (later.bytes == earlier.bytes || holds(later.bytes, earlier.bytes));
  return (repeats || touches_all_of(later, earlier)) && (later.writes() || !earlier.writes()) &&
         (earlier.atomic || !later.atomic);
}

}  // namespace foothill::check
