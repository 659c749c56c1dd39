#include "api/boundary.h"
#include "api/unsupported_calls.h"

namespace {

// None reads an argument, and each answer fits the register that any of their real types comes back in.
using Answer = intptr_t;

Answer refusal(const char* call, const char* feature) {
  return foothill::api::runtime_call(
      call, [&] { foothill::fail(ACL_ERROR_FEATURE_UNSUPPORTED, "Foothill does not have {}", feature); });
}
Answer invalid(const char* /*call*/, const char* /*feature*/) { return ACL_ERROR_RT_PARAM_INVALID; }
Answer nothing(const char* /*call*/, const char* /*feature*/) { return 0; }

}  // namespace

#define FOOTHILL_DEFINE(answer, name, feature) \
  extern "C" Answer name() { return answer(#name, feature); }
FOOTHILL_UNSUPPORTED_CALLS(FOOTHILL_DEFINE)
#undef FOOTHILL_DEFINE
