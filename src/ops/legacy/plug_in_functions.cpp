// Adapters for some of the plug-in's own functions.
#include "ops/legacy/adapter.h"

namespace foothill::ops {

std::vector<Operator> plug_in_adapters() {
  return adapters({
      {"ScaledMaskedSoftmax", "x, mask -> y; float scale = 1, bool fixed_triu_mask: false = false",
       "ScaledMaskedSoftmax(x, mask, scale, fixed_triu_mask, y)"},
  });
}

}  // namespace foothill::ops
