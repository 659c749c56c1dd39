// A write of bytes that are taken from elsewhere without being looked at, as by a copy, a cast, a flip or a join.
// Moving unwritten bytes is no mistake, but they are still unwritten where they arrive.
#pragma once

#include <memory>
#include <vector>

#include "check/unwritten.h"
#include "core/copy.h"

namespace foothill::check {

struct Pairing;

struct Move {
  // Elements that are known to go from the address `from` on to the target.
  struct Route {
    uintptr_t from = 0;
    std::shared_ptr<const Pairing> pairing;
  };

  uintptr_t to = 0;
  std::vector<Route> routes{};
  // For want of routes: every element comes from somewhere in these.
  std::vector<Footprint> sources{};

  static std::shared_ptr<const Move> of(const Copy& copy);

  // The bytes of `target` that certainly get unwritten ones. Past a bound on the search, the rest count as written.
  std::vector<ByteRange> holes_in(const Footprint& target, const Unwritten& unwritten) const;
};

}  // namespace foothill::check
