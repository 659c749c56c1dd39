#include "ops/composite/idioms.h"

#include <bit>

#include "ops/composite/composite.h"

namespace foothill::ops {

Val zeros(const Shape& shape, DType type) { return stored_copy(zero(type).broadcast(shape)); }

Val vector_of(Dims numbers) {
  Val vector = scratch({std::ssize(numbers)}, kInt64);
  for (int64_t i = 0; i < vector.count(); ++i) store(vector.at(0, i), argument(Value::of(numbers[i]), kInt64));
  return vector;
}

Val sum_to(const Val& x, const Shape& shape) {
  const Shape full = joined(Shape(x.rank() - shape.size(), 1), shape);
  Axes axes = all_axes(x);
  std::erase_if(axes, [&](int axis) { return full[axis] != 1; });
  return sum(x, axes).reshape(shape);
}

Val first_place_of(const Val& extreme, const Val& x, const Val& places, const Axes& axes) {
  return smallest(where(max(equal(x, extreme), is_nan(x)), places, int64_t{INT64_MAX}), axes);
}

// A binary search, with a task for each bit of the answer.
Val sorted_rank(const Val& keys, const Val& values, bool right) {
  const int64_t size = keys.size(-1);
  const Val table = in_memory(keys);
  Val rank = zeros(values.shape(), kInt64);
  for (auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size))); step > 0; step /= 2) {
    const Val next = min(rank + step, size);
    const Val key = pick(table, {{-1, next - 1}});
    store(rank, where(right ? key > values : key >= values, rank, next));
  }
  return rank;
}

}  // namespace foothill::ops
