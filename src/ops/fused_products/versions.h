// For the tables of these families, and the lists of fields that tell the versions of a product apart.
#pragma once

#include "ops/composite/fields.h"

namespace foothill::ops {

// `mark` is maybe_nz or in_nz.
template <class Arguments>
Fields<Arguments> with_marked(std::string_view name, Parameter (*mark)(Parameter), Fields<Arguments> fields) {
  for (Field<Arguments>& field : fields) {
    if (field.parameter.name == name) field.parameter = mark(field.parameter);
  }
  return fields;
}

// Marks a table by the chips that the plug-in's pages leave out: the older ones, but for Atlas inference with these.
inline std::vector<Operator> for_newer_chips(std::initializer_list<std::string_view> on_inference,
                                             std::vector<Operator> table) {
  for (Operator& op : table) {
    op.missing_on = {Chip::kTraining, Chip::kEdge};
    if (std::ranges::count(on_inference, op.name) == 0) op.missing_on.push_back(Chip::kInference);
  }
  return known_from(Source::kPlugIn, std::move(table));
}

// For a bool that the plug-in always gives as false.
inline void require_untransposed(bool transposes, const char* name) {
  if (transposes) refuse("{} is true, but Foothill takes a transposed matrix only as a view", name);
}

}  // namespace foothill::ops
