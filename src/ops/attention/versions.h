// The versions of an attention operator differ only in which parameters they have, and in what order.
#pragma once

#include <sstream>

#include "ops/composite/fields.h"

namespace foothill::ops {

// The fields of these names, which have spaces between them.
template <class Arguments>
Fields<Arguments> fields_named(const Fields<Arguments>& all, const std::string& names) {
  Fields<Arguments> fields;
  std::istringstream words(names);
  for (std::string name; words >> name;) {
    const auto found = std::ranges::find(all, name, [](const auto& field) { return field.parameter.name; });
    if (found == all.end()) fail(ACLNN_ERR_INNER, "there is no field for the parameter {}", name);
    fields.push_back(*found);
  }
  return fields;
}

// For an operator's `workspace_margin`, which comes before any check. These are 1 where the call has no such thing.
inline double elements_of(const Call& call, std::string_view parameter) {
  const Argument& argument = call[call.op.place_of(parameter)];
  return argument.tensors.empty() ? 1 : static_cast<double>(argument.tensor().count());
}
inline int64_t bounded_bytes(double bytes) { return static_cast<int64_t>(std::min(bytes, 0x1p60)); }

}  // namespace foothill::ops
