#include "api/copied_call.h"

#include <algorithm>

namespace foothill::api {

CopiedCall::CopiedCall(const ops::Call& original)
    : soc_(original.soc),
      arguments_(original.arguments.begin(), original.arguments.end()),
      call_{original.op, arguments_, soc_, original.checking, original.legacy} {
  for (ops::Argument& argument : arguments_) {
    auto* tensors = arena_.allocate<const Tensor*>(argument.tensors.size());
    std::ranges::transform(argument.tensors, tensors,
                           [&](const Tensor* tensor) { return &tensors_.emplace_back(*tensor); });
    argument.tensors = {tensors, argument.tensors.size()};
    auto* scalars = arena_.allocate<const Scalar*>(argument.scalars.size());
    std::ranges::transform(argument.scalars, scalars, [&](const Scalar* scalar) { return arena_.copy(scalar, 1); });
    argument.scalars = {scalars, argument.scalars.size()};
    argument.integers = {arena_.copy(argument.integers.data(), argument.integers.size()), argument.integers.size()};
    argument.text = {arena_.copy(argument.text.data(), argument.text.size()), argument.text.size()};
  }
}

}  // namespace foothill::api
