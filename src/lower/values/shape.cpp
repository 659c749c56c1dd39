#include "lower/values/shape.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"

namespace foothill::lower {

Shape joined(Dims first, Dims second, Dims third) {
  Shape shape;
  for (const Dims part : {first, second, third}) std::ranges::copy(part, std::back_inserter(shape));
  return shape;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Axes axes_between(size_t first, size_t end) {
  Axes axes(end - first);
  std::iota(axes.begin(), axes.end(), static_cast<int>(first));
  return axes;
}

int64_t product(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result))
    fail(ACLNN_ERR_PARAM_INVALID, "the call needs a size of {} times {}, which overflows 64 bits", a, b);
  return result;
}

int64_t count_of(Dims shape) {
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, product);
}

std::optional<Shape> broadcast_shape(Dims a, Dims b) {
  if (a.size() < b.size()) std::swap(a, b);
  Shape shape = shape_of(a);
  for (size_t d = 0; d < b.size(); ++d) {
    int64_t& size = shape[a.size() - b.size() + d];
    if (size == 1) size = b[d];
    if (size != b[d] && b[d] != 1) return std::nullopt;
  }
  return shape;
}

Shape dense_strides(Dims shape) {
  Shape strides(shape.size());
  int64_t stride = count_of(shape) > 0 ? 1 : 0;
  for (size_t d = shape.size(); d-- > 0; stride *= shape[d]) strides[d] = shape[d] == 1 ? 0 : stride;
  return strides;
}

std::optional<Shape> reshaped_strides(Dims from, Dims strides, Dims to) {
  Shape result(to.size());
  // The new axes are cut, innermost first, from a run of `left` elements that lie `stride` apart.
  size_t next = from.size();
  int64_t left = 1;
  __int128 stride = 0;
  for (size_t d = to.size(); d-- > 0;) {
    if (to[d] == 1) continue;
    while (left % to[d] != 0) {
      if (from[--next] == 1) continue;
      if (left == 1) stride = strides[next];
      if (strides[next] != stride * left) return std::nullopt;
      left *= from[next];
    }
    result[d] = static_cast<int64_t>(stride);
    left /= to[d];
    stride *= to[d];
  }
  return result;
}

}  // namespace foothill::lower
