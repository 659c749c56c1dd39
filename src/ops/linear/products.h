#pragma once

#include "lower/values/kinds.h"
#include "ops/arguments.h"

namespace foothill::ops {

// `left` and `right` are `self` and `other` as batches of matrices. Refuses shapes that do not fit.
Val checked_product(const In& self, const In& other, const Val& left, const Val& right, DType type);

// Of a matrix of integers: one scale, one for each column, or one for each column of `group_size` rows. Refuses others.
Dequantization dequantization(const Val& weight, const In& scale, const std::optional<In>& offset, Int group_size);

}  // namespace foothill::ops
