// Arithmetic on shapes and strides. The outermost axis comes first, as in the API.
#pragma once

#include <optional>
#include <vector>

#include "core/tensor.h"

namespace foothill::lower {

using Shape = std::vector<int64_t>;
// Positions in a shape. A negative one counts from the end.
using Axes = std::vector<int>;

inline Shape shape_of(Dims dims) { return {dims.begin(), dims.end()}; }
Shape joined(Dims first, Dims second, Dims third = {});
Shape without_ones(Shape shape);
// The axes from `first` up to `end`.
Axes axes_between(size_t first, size_t end);

// Both refuse a result that overflows.
int64_t product(int64_t a, int64_t b);
int64_t count_of(Dims shape);

// Empty if the two do not broadcast.
std::optional<Shape> broadcast_shape(Dims a, Dims b);

// Row-major. Here and in every view, an axis of size 1 has the stride 0, so broadcasting changes no stride.
Shape dense_strides(Dims shape);
// The strides that give the same elements another shape, if there are any. The shapes have one count, above 0.
std::optional<Shape> reshaped_strides(Dims from, Dims strides, Dims to);

}  // namespace foothill::lower
