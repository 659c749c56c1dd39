// Random programs of the three kinds that have code, on random views. They use only the exact primitives.
#pragma once

#include "kinds/sample.h"

namespace foothill::test {

// With `bad_indices`, a few of the indices in its operands may lie outside their dimensions.
Sample random_code(Dice& dice, Kind kind, bool bad_indices = false);

}  // namespace foothill::test
