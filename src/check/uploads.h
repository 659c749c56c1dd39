// Copies from pinned memory that the host has not waited for. A card reads the source when the copy runs, so the host
// may not change it until then. No such write can be seen, but its effect can.
#pragma once

#include <algorithm>
#include <deque>
#include <string_view>

#include "check/order.h"
#include "check/sites.h"
#include "core/copy.h"
#include "core/hash.h"

namespace foothill::check {

struct Upload {
  Copy copy;
  Tick tick;
  const Site* site;
  uint64_t digest = digest_now();

  uint64_t digest_now() const {
    uint64_t all = 0;
    for (size_t row = 0; row < copy.rows; ++row) {
      const auto* start = reinterpret_cast<const char*>(copy.from + row * copy.from_pitch);
      all = mixed(all, std::hash<std::string_view>()({start, copy.width}));
    }
    return all;
  }
};

class Uploads {
 public:
  void add(const Upload& upload) {
    constexpr size_t kMostWatched = 1024;
    if (watched_.size() == kMostWatched) watched_.pop_front();
    watched_.push_back(upload);
  }

  // Stops watching those that `is_over` picks, and returns the ones among them whose source has changed.
  template <class IsOver>
  std::vector<Upload> end(IsOver is_over) {
    std::vector<Upload> changed;
    std::erase_if(watched_, [&](const Upload& upload) {
      if (!is_over(upload)) return false;
      if (upload.digest_now() != upload.digest) changed.push_back(upload);
      return true;
    });
    return changed;
  }

 private:
  std::deque<Upload> watched_;
};

}  // namespace foothill::check
