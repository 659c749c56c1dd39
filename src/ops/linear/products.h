#pragma once

#include "ops/arguments.h"

namespace foothill::ops {

// `left` and `right` are `self` and `other` as batches of matrices. Refuses shapes that do not fit.
Val checked_product(const In& self, const In& other, const Val& left, const Val& right, DType type);

}  // namespace foothill::ops
