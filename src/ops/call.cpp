#include "ops/call.h"

#include <algorithm>

#include "ops/checks.h"
#include "ops/tiling.h"

namespace foothill::ops {

Val Call::tensor(size_t p, size_t member) const {
  const Tensor& given = *arguments[p].tensors[member];
  const uint32_t binding = arguments[p].first + static_cast<uint32_t>(member);
  if (!is_tiled(given)) return tensor_of(binding, given);
  require_format(*this, p, member);
  const auto known = std::ranges::find(tiled, binding, &std::pair<uint32_t, Val>::first);
  return known != tiled.end() ? known->second : tiled.emplace_back(binding, untiled(binding, given)).second;
}

}  // namespace foothill::ops
