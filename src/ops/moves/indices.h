// The ways in which an index names elements. Each result can be stored to if x can.
#pragma once

#include "ops/arguments.h"

namespace foothill::ops {

// As INT64, with negative ones counted from the end.
Val wrapped(const Val& index, int64_t size);

// The slices of x, which has the shape of `self`, along one axis.
Val slices_of(const Val& x, const In& self, int axis, const Val& index);

// The elements of x that a vector names by their row-major positions, whatever the strides of x.
Val elements_in_order(const Val& x, const In& self, const Val& index);

// As PyTorch's gather: `index` gives one coordinate of each element, and its own position gives the others.
Val elements_of(const Val& x, const In& self, int axis, const In& index);

// As x[i, j] in Python. A member of shape [0] that is no index stands for a colon.
Val indexed(const Val& x, const In& self, const std::vector<In>& indices);
// An empty index that has the type of `self` looks like a colon. Returns whether self[indices] is empty and has this
// shape when some of those are read as indices.
bool empty_indices_give(const In& self, const std::vector<In>& indices, const Shape& shape);

}  // namespace foothill::ops
