// Norms of vectors, and distances between them.
#include "ops/composite/composite.h"
#include "ops/rows/families.h"
#include "ops/rows/p_norm.h"

namespace foothill::ops {
namespace {

void norm(In self, ScalarIn p, Ints dims, bool keep_dims, Out out) {
  const Axes axes = named_or_all(dims, self);
  out = kept_if(keep_dims, p_norm(self, p, axes), axes).to(out.type());
}

void vector_norm(In self, ScalarIn p, Ints dims, bool keep_dims, Type dtype, Out out) {
  require_castable(self.type(), dtype.name, dtype.value);
  const Axes axes = named_or_all(dims, self);
  out.assign(kept_if(keep_dims, p_norm(self.to(dtype.value), p, axes), axes));
}

// The factor that brings a norm down to the limit, with PyTorch's margin.
Val shrinkage(const Val& norm, const ScalarIn& limit) {
  return select(norm > limit.to(kDouble), limit.to(kDouble) / (norm + 1e-7), 1);
}

void renorm(In self, ScalarIn p, Int64 dim, ScalarIn limit, Out out) {
  require_rank(self, 2, kMaxRank);
  Axes others = all_axes(self);
  std::erase(others, axis_of(dim, self));
  const Val x = self.widened();
  out = (x * shrinkage(p_norm(self, p, others), limit).to(x.type())).to(self.type());
}

// A row that is named twice gets the same values twice.
void embedding_renorm(InOut table, In indices, Double limit, Double p) {
  require_rank(table, 2);
  const Val named = take(table, 0, indices.flat());
  const Val rows = named.widened();
  store(named, stored_copy(rows * shrinkage(p_norm(rows, p, Axes{1}), limit).to(rows.type())));
}

// [..., P, R, M], between each row of one and each row of the other.
Val row_differences(const In& x1, const In& x2) {
  for (const In& rows : {x1, x2}) require_rank(rows, 2, kMaxRank);
  require_same_type(x2, x1);
  if (x1.size(-1) != x2.size(-1) || !broadcast_shape(x1.shape_with(-2, 1), x2.shape_with(-2, 1))) {
    refuse("x1 has shape {} and x2 has {}, but their last sizes must be equal and their batch sizes must broadcast",
           to_text(x1.shape()), to_text(x2.shape()));
  }
  return x1.widened().unsqueeze(-2) - x2.widened().unsqueeze(-3);
}

// Each mode is a way to compute the same distances.
void cdist(In x1, In x2, Float p, Int64 mode, Out out) {
  require_between(mode, 0, 2);
  out.assign(p_norm(row_differences(x1, x2), p, Axes{-1}).squeeze({-1}));
}

void cdist_backward(In grad, In x1, In x2, In distances, Float p, Out out) {
  const Val difference = row_differences(x1, x2);
  for (const In& each_pair : {grad, distances})
    require_shape(each_pair, shape_of(Dims(difference.shape()).first(difference.rank() - 1)));
  out.assign(distances_gradient(grad.unsqueeze(-1), difference, distances.unsqueeze(-1), p.inspect().real()));
}

void pdist(In self, Float p, Out out) {
  require_rank(self, 2);
  const int64_t rows = require_between("the rows of self", self.size(0), 0, 1 << 24);
  const Val pair = positions(rows * (rows - 1) / 2);
  // Row i starts at pair i * (2 * rows - 1 - i) / 2. This solves that for i.
  const Val middle = argument(static_cast<double>(rows) - 0.5, kDouble);
  const Val first = in_memory((middle - sqrt(middle * middle - 2 * pair.to(kDouble) - 1)).to(kInt64));
  const Val second = pair - first * ((2 * rows - 1) - first) / 2 + first + 1;
  out.assign(p_norm(take(self, 0, first).widened() - take(self, 0, second).widened(), p, Axes{1}).squeeze({1}));
}

}  // namespace

std::vector<Operator> distances() {
  using enum Source;
  // clang-format off
  return {
      {.name = "Norm", .header = "norm", .parameters = {"self", {"pScalar", {kFloat, kDouble, kInt64}}, "dim", "keepdim", "out"},
       .body = composite("out = pow(sum(pow(abs(self), pScalar)), 1 / pScalar)", norm), .computes = kFloats,
       .accepts = {tested({kFloat, kBFloat16}), manual()},
       .note = "The infinite orders give the largest and the smallest magnitude.",
       .guessed = "order 0 counts the non-zeros; an empty `dim` means all; no elements give 0"},
      {.name = "LinalgVectorNorm", .parameters = {"self", real_scalar("ord"), "dims", "keepDims", "dtype", "out"},
       .body = composite("out = the Norm of self, converted to dtype", vector_norm), .computes = kFloatsAndDouble | kComplexTypes,
       .out_types = kFloatsAndDouble, .accepts = {tested(kFloats), documented(kFloatsAndDouble)}, .source = kPlugIn},
      {.name = "Renorm", .parameters = {"self", real_scalar("p"), "dim", real_scalar("maxNorm"), "out"},
       .body = composite("out = self, with each slice along dim scaled down to a norm of at most maxNorm", renorm),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32)}, .has_inplace_form = true, .source = kPlugIn},
      {.name = "EmbeddingRenorm", .parameters = {"selfRef", index_tensor("indices"), "maxNorm", "normType"},
       .body = composite("each named row of selfRef is scaled down to a norm of at most maxNorm", embedding_renorm),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32)}, .source = kPlugIn},
      {.name = "Cdist", .parameters = {"x1", "x2", "p", "computeMode", "out"},
       .body = composite("out[i, j] = norm(x1[i] - x2[j])", cdist), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloats)}, .source = kPlugIn},
      {.name = "CdistBackward", .parameters = {"grad", "x1", "x2", "cdist", "p", "out"},
       .body = composite("out = the gradient of Cdist for x1", cdist_backward), .computes = kFloatsAndDouble,
       .accepts = {like("Cdist")}, .source = kPlugIn,
       .note = "A negative `p` stands for infinity."},
      {.name = "Pdist", .parameters = {"self", "p", "out"},
       .body = composite("out = norm(self[i] - self[j]), for each i < j", pdist), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32)}, .source = kPlugIn},
  };
  // clang-format on
}

}  // namespace foothill::ops
