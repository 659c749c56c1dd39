// Legacy operators that gather, scatter, select and sort.
#include <algorithm>

#include "ops/legacy/operands.h"

namespace foothill::ops {
namespace {

Val copy_of_x(const Adapted& call) { return output_as_copy(call.out(), call.in("x")); }

// As aclnnIndex takes them, with an empty member for each axis that has none. `indexed_sizes` has a 1 for the others.
std::vector<Val> indices_with_colons(const Adapted& call) {
  const Dims flags = call.ints("indexed_sizes").values;
  const std::vector<Val> given = call["indices"].values;
  if (std::ranges::count(flags, 1) != std::ssize(given))
    refuse("indexed_sizes is {}, but it must have a 1 for each of the {} indices", to_text(flags), given.size());
  std::vector<Val> members;
  for (size_t axis = 0, next = 0; next < given.size(); ++axis)
    members.push_back(flags[axis] == 1 ? given[next++] : scratch({0}, kFloat));
  return members;
}

void legacy_index(const Adapted& call) { call.run("Index", {call["x"], indices_with_colons(call), call["y"]}); }

void legacy_index_put(const Adapted& call) {
  call.run("IndexPutImpl", {copy_of_x(call), indices_with_colons(call), call["value"], call["accumulate"], false});
}

void legacy_masked_scatter(const Adapted& call) {
  call.run("InplaceMaskedScatter", {copy_of_x(call), call["mask"], call["updates"]});
}

void legacy_scatter_update(const Adapted& call) {
  call.run("InplaceScatterUpdate", {copy_of_x(call), call["indices"], call["updates"], call["axis"]});
}

// The last axis of `indices` runs through the first axes of x.
void legacy_scatter_nd(const Adapted& call) {
  const In indices = call.in("indices");
  require_rank(indices, 1, kMaxRank);
  std::vector<Val> members;
  members.reserve(require_between("the last size of indices", indices.size(-1), 1, kMaxRank));
  for (int64_t i = 0; i < indices.size(-1); ++i) members.push_back(indices.at(-1, i));
  call.run("IndexPutImpl", {copy_of_x(call), members, call["updates"], call.name() == "ScatterNdAdd", false});
}

void arg_max_grad(const Adapted& call) {
  const In x = call.in("x");
  require_rank(x, 1, kMaxRank);
  const int axis = axis_of(call.integer("dimension"), x);
  const Shape shape = x.shape_with(axis, 1);
  call.run("Scatter", {x, axis, shaped(call.in("indices"), shape), shaped(call.in("updates"), shape), 0, call["y"]});
}

void legacy_nonzero(const Adapted& call) {
  call.run(call.flag("transpose") ? "NonzeroV2" : "Nonzero", {call["x"], call["y"]});
}

// The plug-in does not read idx, so what a card puts there is not known.
void unique_slices(const Adapted& call) {
  call.run("UniqueDim", {call["x"], call["sorted"], call["return_inverse"], call["axis"], call["y"], call["inverse"],
                         call["counts"]});
  end_step();
  give(call.out("idx"), call.in("inverse"));
}

void sort_values(const Adapted& call) {
  const In x = call.in("x");
  call.run("Sort", {x, true, call["axis"], call["descending"], call["y"], scratch(x.shape(), kInt64)});
}

void legacy_search_sorted(const Adapted& call) {
  require_output_type(call, "dtype");
  call.run("SearchSorted",
           {call["sorted_sequence"], call["values"], call.out().type() == kInt32, call["right"], nullptr, call["y"]});
}

}  // namespace

std::vector<Operator> indexing_adapters() {
  // clang-format off
  return adapters({
      {"Gather", "x, indices -> y; tuning validate_indices", "GatherV2(x, 0, indices, y)"},
      {"GatherV2", "x, indices, int axis -> y; int batch_dims: 0", "GatherV2(x, axis, indices, y)"},
      {"GatherV2D", "x, indices -> y; int axis", "GatherV2(x, axis, indices, y)"},
      {"GatherElements", "x, index -> y; int dim", "Gather(x, dim, index, y)"},
      {"Index", "x, ints indexed_sizes, ints indexed_strides, indices... -> y", "Index", legacy_index},
      {"OneHot", "x, int depth, on_value, off_value -> y; int axis", "OneHot(x, depth, on_value, off_value, axis, y)"},
      {"OneHotD", "x, on_value, off_value -> y; int depth, int axis", "OneHot(x, depth, on_value, off_value, axis, y)"},
      {"EmbeddingBag", "weight, indices, offsets, per_sample_weights? -> y, offset2bag, bag_size, max_indices; "
                       "text mode: sum|mean|max, bool scale_grad_by_freq, bool sparse, bool include_last_offset, int padding_idx",
       "EmbeddingBag(weight, indices, offsets, scale_grad_by_freq, mode, sparse, per_sample_weights, include_last_offset, padding_idx, y, offset2bag, bag_size, max_indices)"},
      {"EmbeddingDenseGrad", "grad, indices -> y; int num_weights, int padding_idx, bool scale_grad_by_freq",
       "EmbeddingDenseBackward(grad, indices, num_weights, padding_idx, scale_grad_by_freq, y)"},

      {"IndexPutV2", "x, value, ints indexed_sizes, ints indexed_strides, indices... -> y; bool accumulate", "IndexPutImpl on a copy", legacy_index_put},
      {"InplaceIndexAdd", "x, indices, updates, alpha -> y; int axis", "IndexAdd(x, axis, indices, updates, alpha, y)"},
      {"ScatterElements", "x, indices, updates -> y; int axis, text reduction: none|add = none", "Scatter(x, axis, indices, updates, reduction, y)"},
      {"ScatterUpdate", "x, indices, updates -> y; tuning use_locking", "IndexCopy(x, 0, indices, updates, y)"},
      {"ScatterNdUpdate", "x, indices, updates -> y; tuning use_locking", "IndexPutImpl on a copy", legacy_scatter_nd},
      {"ScatterNdAdd", "x, indices, updates -> y; tuning use_locking", "IndexPutImpl on a copy", legacy_scatter_nd},
      {"Scatter", "x, indices, updates -> y; text reduce: update, int axis", "InplaceScatterUpdate on a copy", legacy_scatter_update},
      {"ArgMaxGrad", "x, indices, updates -> y; int dimension", "Scatter, of one element along the dimension", arg_max_grad},
      {"MaskedScatter", "x, mask, updates -> y", "InplaceMaskedScatter on a copy", legacy_masked_scatter},
      {"Bincount", "x, int size, weights -> y", "Bincount(x, weights, size, y)"},
      {"Histogram", "x -> y; int bins, float min, float max", "Histc(x, bins, min, max, y)"},

      {"NonZero", "x -> y; bool transpose = false", "Nonzero or NonzeroV2", legacy_nonzero},
      {"MaskedSelect", "x, mask -> y", "MaskedSelect(x, mask, y)"},
      {"UniqueWithCountsAndSorting", "x -> y, inverse, counts; bool sorted, bool return_inverse, bool return_counts",
       "Unique2(x, sorted, return_inverse, return_counts, y, inverse, counts)"},
      {"UniqueWithCountsExt2", "x, int axis -> y, idx, counts, inverse; bool sorted, bool return_inverse", "UniqueDim. idx repeats inverse, which is a guess", unique_slices},
      {"UniqueConsecutive", "x -> y, inverse, counts; bool return_idx, bool return_counts, int axis = 1000",
       "UniqueConsecutive(x, return_idx, return_counts, axis, y, inverse, counts)"},

      {"Sort", "x -> y, indices; int axis, bool descending", "Sort(x, true, axis, descending, y, indices)"},
      {"SortV2", "x -> y; int axis, bool descending", "Sort, without its indices", sort_values},
      {"TopKV2", "x, int k -> y, indices; int dim, bool largest, bool sorted", "Topk(x, k, dim, largest, sorted, y, indices)"},
      {"SearchSorted", "sorted_sequence, values -> y; type dtype, bool right", "SearchSorted", legacy_search_sorted},
  });
  // clang-format on
}

}  // namespace foothill::ops
