#include "ops/call.h"

#include <algorithm>

#include "ops/checks.h"
#include "ops/tiling.h"

namespace foothill::ops {

std::span<const Scalar* const> as_scalars(Dims integers, Arena& arena) {
  auto* scalars = arena.allocate<const Scalar*>(integers.size());
  for (size_t i = 0; i < integers.size(); ++i) {
    const Scalar scalar{&info_of(DType::kInt64), Value::of(integers[i])};
    scalars[i] = arena.copy(&scalar, 1);
  }
  return {scalars, integers.size()};
}

Val Call::tensor(size_t p, size_t member) const {
  if (!arguments[p].values.empty()) return arguments[p].values[member];
  if (!arguments[p].scalars.empty()) return ScalarIn(*this, p).to(arguments[p].scalar_type());
  const Tensor& given = *arguments[p].tensors[member];
  const uint32_t binding = arguments[p].first + static_cast<uint32_t>(member);
  if (!is_tiled(given)) return tensor_of(binding, given);
  require_format(*this, p, member);
  const auto known = std::ranges::find(tiled, binding, &std::pair<uint32_t, Val>::first);
  return known != tiled.end() ? known->second : tiled.emplace_back(binding, untiled(binding, given)).second;
}

Val Call::scalar(size_t p, size_t member, DType via, DType type) const {
  const Argument& given = arguments[p];
  if (!given.values.empty()) return given.values[member].to(via).to(type);
  if (given.first != ArgumentSource::kFixed) return scalar_of(given.first + static_cast<uint32_t>(member), via, type);
  return argument(convert(convert(given.scalars[member]->value, given.scalar_type(member), via), via, type), type);
}

ScalarSource Call::source_of(size_t p) const {
  if (!arguments[p].values.empty()) refuse("{} is placed on the device, but it must be on the host", parameter(p).name);
  return {arguments[p].first, *arguments[p].scalars[0]};
}

}  // namespace foothill::ops
