// What Foothill makes of a call, by its operator definitions and the reference interpreter. No library is loaded.
#pragma once

#include <optional>
#include <string>

#include "call.h"
#include "core/chip.h"

namespace foothill::probe {

struct Answer {
  int code = 0;           // of the refusal
  std::string message{};  // of that, or else of check mode
  bool portable = true;   // check mode has nothing to say of it
};

// A chip whose profile says that it ran the call, which outranks every rule about its type.
Soc card_that_runs(const Call& call);
// That of phase one on this chip.
Answer answer_to(const Call& call, const Soc& soc);
// The call with its outputs filled in, whatever cards refuse. An output whose size depends on the data is cut to that
// size. Empty if Foothill cannot compute it.
std::optional<Call> computed(Call call);

}  // namespace foothill::probe
