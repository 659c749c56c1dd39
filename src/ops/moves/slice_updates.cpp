// Operators that write whole slices at coordinates which a tensor holds: the updates of caches, and of sparse tensors.
#include <algorithm>

#include "lower/values/conditional.h"
#include "ops/card/limits.h"
#include "ops/composite/composite.h"
#include "ops/moves/families.h"
#include "ops/moves/indices.h"

namespace foothill::ops {
namespace {

void scatter_nd_update(InOut self, In indices, In updates) {
  require_rank(self, 1, kMaxRank);
  require_rank(indices, 1, kMaxRank);
  require_same_type(updates, self);
  const auto named =
      static_cast<int>(require_between("the last size of indices", indices.size(-1), 1, std::ssize(self.shape())));
  const Dims outer = Dims(indices.shape()).first(indices.rank() - 1);
  const Dims slice = Dims(self.shape()).subspan(named);
  require_shape(updates, joined(outer, slice));
  if (indices.rank() < 2) kPlugInLimits.note(shape_text(indices), "its rank must be at least 2");
  if (updates.count() == 0) return;
  require_not_empty(self);

  const Val rows = indices.reshape({count_of(outer), named}).to(kInt64);
  // vLLM pads its batches with rows at -1, which must write nothing.
  const Val counts = trailed(stored_copy(smallest(rows, {1}) >= 0).flat(), 1 + slice.size());
  std::vector<Index> coordinates;
  coordinates.reserve(named);
  for (int axis = 0; axis < named; ++axis)
    coordinates.push_back({axis, select(counts, trailed(rows.at(1, axis), counts.rank()), 0)});
  const Val target = pick(self.unsqueeze(named), coordinates).squeeze(axes_between(0, named));
  store(only_where(counts, target), updates.reshape(target.shape()));
}

// The axis of `updates` along which it is written from some start. Its first one runs through the batch.
int sequence_axis(Int64 axis, const In& updates) {
  require_rank(updates, 2, kMaxRank);
  const int found = axis_of(axis, updates);
  if (found == 0) refuse("axis is {}, but it may not name the first dimension", axis.value);
  return found;
}

void require_room(const In& cache, const Shape& shape, int axis, const In& updates) {
  require_same_type(updates, cache);
  if (cache.rank() != shape.size() || cache.shape_with(axis, shape[axis]) != shape || cache.size(axis) < shape[axis]) {
    refuse("{} has shape {}, but to take updates, {}, it must have the shape {}, or be larger in dimension {}",
           cache.name(), to_text(cache.shape()), to_text(updates.shape()), to_text(shape), axis);
  }
}

void scatter_update(InOut data, In indices, In updates, Int64 dim) {
  const int axis = sequence_axis(dim, updates);
  require_rank(data, updates.rank());
  require_rank(indices, 1, 2);
  const int64_t batch = updates.size(0);
  const bool names_members = indices.rank() == 2;
  require_shape(indices, names_members ? Shape{batch, 2} : Shape{batch});
  require_room(data, updates.shape_with(0, std::max(batch, data.size(0))), axis, updates);
  kPlugInLimits.note_if_empty(updates);
  const Val members = names_members ? indices.at(1, 0).to(kInt64) : positions(batch);
  const Val starts = (names_members ? indices.at(1, 1) : Val(indices)).to(kInt64);
  const Val places = trailed(starts, data.rank()) + positions_along(updates, axis);
  store(pick(data, {{0, trailed(members, data.rank())}, {axis, places}}), updates);
}

void scatter_list(const std::vector<InOut>& caches, In indices, In updates, OptionalIn mask, Text reduce, Int64 dim) {
  if (reduce.value != "update") refuse(R"(reduce is "{}", but it must be "update")", reduce.value);
  const int axis = sequence_axis(dim, updates) - 1;
  require_between("the length of varRef", std::ssize(caches), updates.size(0), updates.size(0));
  require_shape(indices, {updates.size(0)});
  if (mask) require_same_shape(*mask, indices);
  for (int64_t i = 0; i < updates.size(0); ++i) {
    const Val update = updates.at(0, i);
    require_room(caches[i], update.shape(), axis, updates);
    const Val places = indices.at(0, i).to(kInt64) + positions(update.size(axis));
    const Val named = take(caches[i], axis, mask ? where(mask->at(0, i), places, 0) : places);
    store(mask ? only_where(mask->at(0, i), named) : named, update);
  }
}

void coalesce_sparse(In distinct, In ranks, In indices, In values, Out new_indices, Out new_values) {
  require_rank(distinct, 1);
  require_rank(indices, 2);
  require_rank(values, 1, kMaxRank);
  require_shape(ranks, {indices.size(0)});
  require_shape(values, values.shape_with(0, indices.size(0)));
  const Val coordinates = zeros(indices.shape_with(0, distinct.count()), indices.type());
  const Val sums = zeros(values.shape_with(0, distinct.count()), compute_type(values.type()));
  store(slices_of(coordinates, distinct, 0, ranks), indices);
  accumulate(slices_of(sums, distinct, 0, ranks), values.widened());
  new_indices = coordinates;
  new_values = sums.to(values.type());
}

}  // namespace

std::vector<Operator> slice_updates() {
  const Parameter indices = index_tensor("indices");
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "ScatterNdUpdate", .parameters = {"varRef", indices, "updates"},
       .body = composite("varRef[indices[i, 0], indices[i, 1], ...] = updates[i]", scatter_nd_update), .computes = kUsualTypes,
       .accepts = {tested({kFloat16}), documented(kFloats | kBool | kInt64 | kInt8)},
       .limits = "By the plug-in's documents, `indices` has at least two dimensions.",
       .guessed = "a row of `indices` with a negative number writes nothing, as vLLM's padding needs"},
      {.name = "InplaceScatterUpdate", .parameters = {"data", indices, "updates", "axis"},
       .body = composite("data[b, indices[b] + j] = updates[b, j], for axis 1", scatter_update), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kInt8), documented(kFloats | kInt8 | kInt32)},
       .limits = "By the plug-in's documents, no tensor is empty.",
       .guessed = "a row of a two-dimensional `indices` holds b and then the start"},
      {.name = "ScatterList", .parameters = {"varRef", indices, "updates", mask_tensor("mask"), "reduce", "axis"},
       .body = composite("varRef[b][indices[b] + j] = updates[b, j], for axis 1", scatter_list), .computes = kUsualTypes,
       .note = "`reduce` is `update`, and `indices` has one dimension.",
       .guessed = "`axis` is one of `updates`; a 0 in `mask` leaves its member as it is"},
      {.name = "CoalesceSparse",
       .parameters = {index_tensor("uniqueLen"), index_tensor("uniqueIndices"), indices, "values", index_tensor("newIndices"), "newValues"},
       .body = composite("newIndices[uniqueIndices[i]] = indices[i]; newValues[uniqueIndices[i]] += values[i], from 0", coalesce_sparse),
       .computes = kFloatsAndDouble | kIntegers, .accepts = {sent({kInt32}, "PyTorch's plug-in")},
       .note = "The outputs have a row for each element of `uniqueLen`, whose values are not read."},
  });
  // clang-format on
}

}  // namespace foothill::ops
