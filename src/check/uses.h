// The accesses of queued work that the host has not yet waited for.
#pragma once

#include <bit>
#include <map>

#include "check/access.h"
#include "check/order.h"
#include "check/sites.h"

namespace foothill::check {

struct Use {
  Access access;
  Tick tick;
  const Site* site;
};

class Uses {
 public:
  void add(Use use) {
    const ByteRange range = use.access.bytes.range();
    by_size_[std::bit_ceil(range.end - range.begin)].emplace(range.begin, std::move(use));
  }

  // Visits those whose range meets `range`, and drops each for which `visit` returns true.
  template <class Visit>
  void sift(ByteRange range, Visit visit) {
    for (auto& [size, uses] : by_size_) {
      auto at = uses.lower_bound(range.begin - std::min(range.begin, size - 1));
      while (at != uses.end() && at->first < range.end) {
        at = at->second.access.bytes.range().meets(range) && visit(at->second) ? uses.erase(at) : std::next(at);
      }
    }
  }

 private:
  // Sorted by start within each power of two of size, which bounds how far back a search must begin.
  std::map<uintptr_t, std::multimap<uintptr_t, Use>> by_size_;
};

}  // namespace foothill::check
