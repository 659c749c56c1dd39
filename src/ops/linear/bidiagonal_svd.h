// The singular values and right singular vectors of upper bidiagonal matrices, by divide and conquer.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

struct RightSvd {
  Val values;   // [batch, size], falling
  Val vectors;  // [batch, size, size], a column for each value
};

// Both are DOUBLE and [batch, size], and the last of `above` is ignored. Without `with_vectors`, those have only their
// first and last rows.
RightSvd bidiagonal_svd(const Val& diagonal, const Val& above, bool with_vectors);

}  // namespace foothill::ops
