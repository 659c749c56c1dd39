#include "lower/values/conditional.h"

namespace foothill::lower {

Val only_where(const Val& condition, const Val& picked) {
  if (picked.count() == 0) return picked;
  Node node = *picked.node();
  node.inputs.push_back(condition.to(DType::kBool).to(DType::kInt64).node());
  return {make_node(std::move(node)), picked.shape()};
}

}  // namespace foothill::lower
