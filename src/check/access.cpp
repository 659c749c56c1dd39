#include "check/access.h"

namespace foothill::check {
namespace {

// Whether `outer` certainly touches every byte that `inner` may touch.
bool touches_all_of(const Access& outer, const Access& inner) {
  if (outer.sparse) return false;
  const ByteRange wide = outer.bytes.range();
  const ByteRange narrow = inner.bytes.range();
  return outer.bytes == inner.bytes || (outer.bytes.rank == 0 && wide.begin <= narrow.begin && narrow.end <= wide.end);
}

}  // namespace

bool conflict(const Access& a, const Access& b) {
  if (!a.writes() && !b.writes()) return false;
  if (a.sparse) return touches_all_of(b, a);
  if (b.sparse) return touches_all_of(a, b);
  return share_bytes(a.bytes, b.bytes);
}

bool stands_for(const Access& later, const Access& earlier) {
  const bool repeats = later.sparse && earlier.sparse && later.bytes == earlier.bytes;
  return (repeats || touches_all_of(later, earlier)) && (later.writes() || !earlier.writes());
}

}  // namespace foothill::check
