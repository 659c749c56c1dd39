// Values that come from the other ranks of a communicator. Each call here ends the step, and happens whether or not
// its result is used, since the others wait for it.
#pragma once

#include <string_view>

#include "lower/values/val.h"

namespace foothill::lower {

struct NamedGroup {
  std::string_view name;
  int64_t ranks = 0;
};

// The sum of every rank's x, in rank order.
Val all_reduce(const NamedGroup& group, const Val& x);
// This rank's share of the rows of that sum. The ranks divide the first axis.
Val reduce_scatter(const NamedGroup& group, const Val& x);
// Every rank's x, joined along the first axis.
Val all_gather(const NamedGroup& group, const Val& x);
// Each rank in turn gets so many rows of x, and gives so many rows of the result.
Val all_to_all(const NamedGroup& group, const Val& x, const Shape& rows_sent, const Shape& rows_received);
// Nothing after it runs until every rank has come this far.
void barrier(const NamedGroup& group);

}  // namespace foothill::lower
