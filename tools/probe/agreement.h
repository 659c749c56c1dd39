// Whether a card's values are Foothill's, as far as its rounding lets one tell.
#pragma once

#include <span>
#include <string>

#include "call.h"
#include "core/profile.h"

namespace foothill::probe {

struct Agreement {
  Values values = Values::kUnchecked;
  std::string message{};  // the largest difference
};

// `outputs` has the bytes of each tensor that the call writes, in the order of the parameters.
Agreement agreement_of(const Call& call, std::span<const std::string> outputs);

}  // namespace foothill::probe
