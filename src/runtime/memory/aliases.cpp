#include "runtime/memory/aliases.h"

#include <algorithm>

namespace foothill::runtime {

std::vector<ByteRange> Aliases::of(ByteRange bytes) {
  std::erase_if(pairs_, [](const Pair& pair) { return pair.a.expired() || pair.b.expired(); });
  std::vector<ByteRange> found;
  const auto translate = [&](ByteRange from, ByteRange to) {
    if (!from.meets(bytes)) return;
    const uintptr_t shift = to.begin - from.begin;
    found.push_back({std::max(bytes.begin, from.begin) + shift, std::min(bytes.end, from.end) + shift});
  };
  for (const Pair& pair : pairs_) {
    const std::shared_ptr<Allocation> a = pair.a.lock();
    const std::shared_ptr<Allocation> b = pair.b.lock();
    if (!a || !b) continue;
    translate(a->range(), b->range());
    translate(b->range(), a->range());
  }
  return found;
}

}  // namespace foothill::runtime
