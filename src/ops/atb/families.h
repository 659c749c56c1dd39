// The operators of ATB, the vendor's library for transformers. They are in no catalog: only libatb.so runs them.
#pragma once

#include "ops/operator.h"

namespace foothill::ops {

// Their tensors are in the order in which ATB takes its inputs, and its outputs are those that are written.
struct AtbOperators {
  Operator linear;
  Operator cache_keys;
  Operator cache_keys_and_values;
  Operator cache_keys_and_values_in_nz;
  Operator rope;
};

const AtbOperators& atb_operators();

}  // namespace foothill::ops
