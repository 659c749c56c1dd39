// Adapters for some of the plug-in's own functions.
#include "ops/legacy/adapter.h"

namespace foothill::ops {
namespace {

void allocate_float_status(const Adapted& call) { call.out("data") = zero(kFloat).broadcast({8}); }

}  // namespace

std::vector<Operator> plug_in_adapters() {
  return adapters({
      {"NPUAllocFloatStatus", " -> data", "data = eight zeros", allocate_float_status},
      {"ScaledMaskedSoftmax", "x, mask -> y; float scale = 1, bool fixed_triu_mask: false = false",
       "ScaledMaskedSoftmax(x, mask, scale, fixed_triu_mask, y)"},
  });
}

}  // namespace foothill::ops
