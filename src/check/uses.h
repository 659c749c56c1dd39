// The accesses of queued work. Those that the host has waited for are dropped now and then.
#pragma once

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

using Uses = FootprintIndex<Use>;

}  // namespace foothill::check
