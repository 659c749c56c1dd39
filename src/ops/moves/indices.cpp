#include "ops/moves/indices.h"

#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

// PyTorch's plug-in gives a colon the type of `self`, which may be an index type too. It never sends one last.
bool is_colon(const In& member, const In& self, bool last) {
  if (member.shape() != Shape{0}) return false;
  return !kIndexTypes.has(member.type()) || (member.type() == self.type() && !last);
}

// The indices' shape takes the place of their axes if those are neighbours, and otherwise comes first.
size_t axes_before_indices(const Axes& named) {
  return named.back() - named.front() + 1 == std::ssize(named) ? named.front() : 0;
}

// No index can be right for an empty axis, so that fault is seen in phase one.
void require_something_to_name(const Val& x, const In& self, int axis, int64_t indices) {
  if (x.size(axis) == 0 && indices > 0)
    refuse("{} has shape {}, but dimension {} may not be empty unless index is", self.name(), to_text(self.shape()),
           axis);
}

}  // namespace

Val wrapped(const Val& index, int64_t size) {
  const Val given = index.to(kInt64);
  // An index that is too far below 0 stays as it is, for the message.
  return given + (given < 0) * (given >= -size) * size;
}

Val slices_of(const Val& x, const In& self, int axis, const Val& index) {
  require_something_to_name(x, self, axis, index.count());
  return take(x, axis, index);
}

Val elements_in_order(const Val& x, const In& self, const Val& index) {
  if (const std::optional<Val> flat = x.view_as({x.count()})) return slices_of(*flat, self, 0, index);
  // Taking a 0 by each index first makes the fault of a bad one name it, and not one of its coordinates.
  Val rest = stored_copy(index + take(zeros({1}, kInt64).broadcast({x.count()}), 0, index));
  std::vector<Index> coordinates;
  for (auto axis = static_cast<int>(x.rank()) - 1; axis > 0; --axis) {
    coordinates.push_back({axis, fmod(rest, x.size(axis))});
    rest = rest / x.size(axis);
  }
  coordinates.push_back({0, rest});
  return pick(x, coordinates).flat();
}

Val elements_of(const Val& x, const In& self, int axis, const In& index) {
  const Val places = at_least_vector(index);
  if (index.count() == 0) return scratch(places.shape(), x.type());
  Val block = x;
  for (const int other : all_axes(x)) {
    if (places.rank() != x.rank() || (other != axis && places.size(other) > x.size(other))) {
      refuse("{} has shape {}, but it must have the rank of {}, {}, and no larger size apart from dimension {}",
             index.name(), to_text(index.shape()), self.name(), to_text(self.shape()), axis);
    }
    if (other != axis) block = block.slice(other, 0, places.size(other));
  }
  require_something_to_name(x, self, axis, index.count());
  return pick(block, {{axis, places}});
}

Val indexed(const Val& x, const In& self, const std::vector<In>& indices) {
  require_between("the length of indices", std::ssize(indices), 1, std::ssize(self.shape()));
  Axes named, whole;
  Shape common;
  for (const int axis : all_axes(x)) {
    if (axis >= std::ssize(indices) || is_colon(indices[axis], self, axis + 1 == std::ssize(indices))) {
      whole.push_back(axis);
      continue;
    }
    const In& index = indices[axis];
    if (!kIndexTypes.has(index.type()))
      refuse("{} is {}, but it must be INT32 or INT64, or have the shape [0]", index.name(), name_of(index.type()));
    common = require_broadcast({index}, common);
    named.push_back(axis);
  }
  if (named.empty()) return x;

  const size_t before = axes_before_indices(named);
  const size_t after = whole.size() - before;
  Axes order = named;
  order.insert(order.end(), whole.begin(), whole.end());
  const Val table = x.permute(order);
  const Dims sizes = table.shape();
  std::vector<Index> picks;
  for (const int axis : named) {
    require_something_to_name(x, self, axis, count_of(common));
    const Val places = wrapped(indices[axis], x.size(axis));
    picks.push_back({static_cast<int>(picks.size()), trailed(places, places.rank() + after)});
  }
  const Shape spread = joined(sizes.first(named.size() + before), Shape(common.size(), 1), sizes.last(after));
  return pick(table.reshape(spread), picks).squeeze(axes_between(0, named.size()));
}

bool empty_indices_give(const In& self, const std::vector<In>& indices, const Shape& shape) {
  if (indices.size() > self.rank()) return false;
  // `colons` has a bit for each member that is read as one.
  const auto gives = [&](unsigned colons) {
    Axes named;
    Shape rest;
    std::optional<Shape> common = Shape();
    for (const int axis : all_axes(self)) {
      if (axis >= std::ssize(indices) || (colons >> axis & 1U) != 0) {
        if (axis < std::ssize(indices) && !is_colon(indices[axis], self, axis + 1 == std::ssize(indices))) return false;
        rest.push_back(self.size(axis));
        continue;
      }
      common = broadcast_shape(*common, indices[axis].shape());
      if (!common || !kIndexTypes.has(indices[axis].type())) return false;
      named.push_back(axis);
    }
    if (count_of(*common) > 0) return false;
    const size_t before = axes_before_indices(named);
    return joined(Dims(rest).first(before), *common, Dims(rest).subspan(before)) == shape;
  };
  for (unsigned colons = 0; colons < 1U << indices.size(); ++colons) {
    if (gives(colons)) return true;
  }
  return false;
}

}  // namespace foothill::ops
