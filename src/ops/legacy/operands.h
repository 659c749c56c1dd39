// What the functions of adapters share. Legacy callers are free with sizes of 1, and mix FLOAT with 16-bit types.
#pragma once

#include "ops/legacy/adapter.h"

namespace foothill::ops {

// Any cubeMathType gives the same result, and this one is accepted on every chip.
inline constexpr int kAnyCubeMath = 1;

// The tensor in a shape that differs from its own at most in sizes of 1.
Val shaped(const In& x, const Shape& shape);
// Stores the value to an output of that shape, in the output's type.
void give(const Out& out, const Val& value);
// The output as a copy of x, and in its shape, for an aclnn operator that works in place.
Val output_as_copy(const Out& out, const In& x);

// In its compute type, or in `type`. Refuses a tensor that is not of real floating numbers.
Val real_values(const In& x, std::optional<DType> type = {});
// Those of several tensors that broadcast together, in the compute type of the first.
template <class... Names>
std::array<Val, 1 + sizeof...(Names)> real_operands(const Adapted& call, const char* first, Names... others) {
  require_broadcast({call.in(first), call.in(others)...});
  const Val x = real_values(call.in(first));
  return {x, real_values(call.in(others), x.type())...};
}

// The attribute repeats the type of the output.
void require_output_type(const Adapted& call, std::string_view attribute);
// The constant repeats the shape of the output.
void require_output_shape(const Adapted& call, std::string_view constant);

}  // namespace foothill::ops
