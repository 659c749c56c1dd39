// Tables of vectors, and the counting of values.
#include <cmath>

#include "lower/values/stand_ins.h"
#include "ops/composite/composite.h"
#include "ops/moves/families.h"
#include "ops/moves/indices.h"

namespace foothill::ops {
namespace {

// For each of `size` bins, the sum of the values whose index names it.
Val binned(const Val& index, const Val& values, int64_t size) {
  const Dims vector = Dims(values.shape()).subspan(std::min(index.rank(), values.rank()));
  Val sums = zeros(joined(Shape{size}, vector), values.type());
  accumulate(take(sums, 0, index), values);
  return sums;
}

void embedding(In weight, In indices, Out out) {
  require_rank(weight, 2);
  out = slices_of(weight, weight, 0, indices);
}

void embedding_dense_backward(In grad, In indices, Int64 rows, Int64 padding_row, bool scales_by_frequency, Out out) {
  require_rank(grad, 1, kMaxRank);
  require_count(indices, count_of(grad.shape_with(-1, 1)));
  const Val result = out.expect({require_between(rows, 0), grad.size(-1)}, grad.type());
  const Val index = indices.flat();
  Val terms = where(equal(index.to(kInt64), padding_row.value).unsqueeze(-1), 0,
                    grad.reshape({index.count(), grad.size(-1)}).widened());
  if (scales_by_frequency)
    terms = terms / take(binned(index, constant(1, kInt64), rows), 0, index).to(terms.type()).unsqueeze(-1);
  store(result, zero(grad.type()));
  const Val named = take(result, 0, index);
  if (terms.type() == grad.type()) return accumulate(named, terms);
  const Val sums = StandIns(named).make(terms.type());
  store(sums, terms.number(0));
  accumulate(sums, terms);
  store(named, sums);
}

// The largest vector elements of each bag, and the first index that has each.
std::pair<Val, Val> largest_of_bags(const Val& vectors, const Val& index, const Val& bag, int64_t bags) {
  const Shape shape = vectors.shape_with(0, bags);
  const Val top = stored_copy(identity(Primitive::kMax, vectors.type()).broadcast(shape));
  accumulate(take(top, 0, bag), vectors, Primitive::kMax);
  const Val first = stored_copy(argument(Value::of(index.count()), kInt64).broadcast(shape));
  const Val is_top = max(equal(vectors, take(top, 0, bag)), is_nan(vectors));
  accumulate(take(first, 0, bag), where(is_top, positions_along(vectors, 0), index.count()), Primitive::kMin);
  return {top, take(concatenate({index, zeros({1}, kInt64)}, 0), 0, first)};
}

void embedding_bag(In weight, In indices, In offsets, bool /*scales_by_frequency*/, Int64 mode, bool /*sparse*/,
                   OptionalIn factors, bool has_last_offset, Int64 padding_row, Out out, Out bag_out, Out size_out,
                   Out largest_out) {
  enum : uint8_t { kSum, kMean, kMax };
  require_between(mode, kSum, kMax);
  require_rank(weight, 2);
  for (const In& x : {indices, offsets}) require_rank(x, 1);
  if (has_last_offset) require_not_empty(offsets);
  const int64_t bags = offsets.count() - int64_t{has_last_offset};
  Val vectors = slices_of(weight, weight, 0, indices).widened();
  if (factors) {
    require_same_shape(*factors, indices);
    if (mode != kSum) refuse("{} is not null, but that needs mode 0", factors->name());
    vectors = vectors * factors->to(vectors.type()).unsqueeze(-1);
  }

  // Indices that do not count go to an extra bag.
  const Val index = indices.to(kInt64);
  const Val own_bag = sorted_rank(offsets.to(kInt64), positions(index.count()), true) - 1;
  const Val bag = stored_copy(select(max(equal(index, padding_row.value), own_bag < 0), bags, own_bag));
  const Val sizes = binned(bag, bag.number(1), bags + 1).slice(0, 0, bags);
  // PyTorch's plug-in gives the shape [0] to an output that the gradient will not need.
  if (bag_out.shape() != Shape{0} || mode != kSum || padding_row >= 0)
    bag_out.assign(clamp(own_bag, 0, std::max<int64_t>(bags - 1, 0)));
  size_out.assign(sizes);
  if (mode == kMax) {
    const auto [top, source] = largest_of_bags(vectors, index, bag, bags + 1);
    out = where(sizes.unsqueeze(-1), top.slice(0, 0, bags), 0).to(weight.type());
    return largest_out.assign(source.slice(0, 0, bags));
  }
  const Val sums = binned(bag, vectors, bags + 1).slice(0, 0, bags);
  out = (mode == kMean ? sums / max(sizes, 1).to(sums.type()).unsqueeze(-1) : sums).to(weight.type());
  if (largest_out.shape() != Shape{0}) largest_out.assign(sizes);
}

void bincount(In self, OptionalIn weights, Int64 least_bins, Out out) {
  require_rank(self, 1);
  require_rank(out, 1);
  require_between("the size of out", out.count(), require_between(least_bins, 0), kLargestOption);
  if (weights) require_same_shape(*weights, self);
  store(out, binned(self, weights ? weights->to(kDouble) : constant(1, kInt64), out.count()));
}

void histc(In self, Int64 bins, ScalarIn least, ScalarIn most, Out out) {
  const auto are_bounds = [](const Scalar& from, const Scalar& to) {
    return from.real() <= to.real() && std::isfinite(to.real() - from.real());
  };
  if (!least.ask(are_bounds, most)) {
    refuse("min and max are {} and {}, but they must be finite and in order", least.inspect().real(),
           most.inspect().real());
  }
  const Val x = (is_integral(self.type()) ? self.to(kDouble) : self.widened()).flat();
  Val low = least.to(x.type());
  Val high = most.to(x.type());
  if (least.ask([](const Scalar& from, const Scalar& to) { return from.real() == to.real(); }, most)) {
    const Val spread = largest(x, {0}) - smallest(x, {0});
    low = smallest(x, {0}) - equal(spread, 0);
    high = largest(x, {0}) + equal(spread, 0);
  }
  const Val bin = clamp(((x - low) * require_between(bins, 1) / (high - low)).to(kInt64), 0, bins - 1);
  out = binned(bin, ((x >= low) * (x <= high)).to(kInt64), bins).to(self.type());
}

}  // namespace

std::vector<Operator> embeddings() {
  const Parameter indices = index_tensor("indices");
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "Embedding", .parameters = {"weight", indices, "out"},
       .body = composite("out[i] = weight[indices[i]]", embedding), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32), sent({kBFloat16, kInt32}, "transformers")}},
      {.name = "EmbeddingDenseBackward", .parameters = {"grad", indices, "numWeights", "paddingIdx", "scaleGradByFreq", "out"},
       .body = composite("out = 0; out[indices[i]] += grad[i], apart from paddingIdx", embedding_dense_backward), .computes = kFloatsAndDouble,
       .accepts = {tested({kFloat}), sent(kHalves, "transformers"), like("Embedding")}},
      {.name = "EmbeddingBag",
       .parameters = {"weight", indices, index_tensor("offsets"), "scaleGradByFreq", "mode", "sparse", "perSampleWeights",
                      "includeLastOffset", "paddingIdx", "output", index_tensor("offset2bag"), index_tensor("bagSize"),
                      index_tensor("maxIndices")},
       .body = composite("output[b] = the sum, mean or largest of the weight[indices[i]] from offsets[b] on", embedding_bag),
       .computes = kFloatsAndDouble, .accepts = {tested({kFloat})},
       .note = "`scaleGradByFreq` and `sparse` concern only the gradient."},
      {.name = "Bincount", .parameters = {{"self", kIntegers}, "weights", "minlength", "out"},
       .body = composite("out = 0; out[self[i]] += weights[i], or 1", bincount), .computes = kRealTypes,
       .out_types = {kInt32, kInt64, kFloat, kDouble}, .accepts = {tested({kInt8}), documented(kIntegers)}},
      {.name = "Histc", .parameters = {"self", "bins", "min", "max", "out"},
       .body = composite("out[b] = how many of self are in part b of the range from min to max", histc),
       .computes = kFloatsAndDouble | kIntegers,
       .accepts = {tested({kFloat}), documented(kFloat16And32), sent({kInt32}, "transformers")},
       .note = "If `min` equals `max`, the range is that of `self`."},
  });
  // clang-format on
}

}  // namespace foothill::ops
