#include "lower/values/node.h"

#include <algorithm>
#include <utility>

namespace foothill::lower {
namespace {

void visit(const Node& node, uint64_t search, const std::function<bool(const Node&)>& enter,
           std::vector<const Node*>& found) {
  if (std::exchange(node.last_search, search) == search) return;
  for (const NodePointer& input : node.inputs) visit(*input, search, enter, found);
  if (node.row_work() != nullptr && enter && enter(node)) visit(*node.row_work()->input, search, enter, found);
  found.insert(std::ranges::upper_bound(found, node.serial, {}, &Node::serial), &node);
}

}  // namespace

bool View::has_strides(Dims wanted) const {
  const size_t rank = std::max(strides.size(), wanted.size());
  for (size_t axis = 0; axis < rank; ++axis) {
    if (stride(axis, rank) != (axis + wanted.size() < rank ? 0 : wanted[axis + wanted.size() - rank])) return false;
  }
  return true;
}

NodePointer make_node(Node node) {
  static thread_local uint64_t serial = 0;
  node.serial = ++serial;
  return std::make_shared<const Node>(std::move(node));
}

std::vector<const Node*> nodes_under(std::span<const NodePointer> roots,
                                     const std::function<bool(const Node&)>& enter) {
  static thread_local uint64_t searches = 0;
  const uint64_t search = ++searches;
  std::vector<const Node*> found;
  for (const NodePointer& root : roots) visit(*root, search, enter, found);
  return found;
}

}  // namespace foothill::lower
