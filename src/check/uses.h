// The accesses of queued work. Those that the host has waited for are dropped now and then.
#pragma once

#include <functional>

#include "check/access.h"
#include "check/order.h"
#include "check/sites.h"
#include "core/footprint_index.h"

namespace foothill::check {

struct Use {
  Access access;
  Tick tick;
  const Site* site;
};

// They are kept apart by stream and by whether they write. A call then never walks through what it cannot race with,
// such as the thousands of writes that filled the cache that it reads.
class Uses {
 public:
  // Calls `report` with each earlier use that this one races with, and retires those that it stands for.
  void add(const Use& use, const Order& order, const std::function<void(const Use&)>& report);
  // Visits at least those that share a byte with `bytes`, and drops each for which `visit` returns true.
  void sift(const Footprint& bytes, const std::function<bool(const Use&)>& visit);
  // Does nothing until their number has doubled.
  void drop_waited_for(const Order& order);

 private:
  // Streams share a group only if there are many, so that there are few groups to go through.
  struct Group {
    Clock latest;
    FootprintIndex<Use> reads;
    FootprintIndex<Use> writes;
  };

  size_t size() const;

  std::map<int, Group> groups_;
  size_t most_ = 0;
};

}  // namespace foothill::check
