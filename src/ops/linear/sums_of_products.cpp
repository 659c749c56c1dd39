// Products that are scaled and added to something, and the small products of vectors.
#include "ops/composite/cube_math_type.h"
#include "ops/linear/families.h"
#include "ops/linear/products.h"

namespace foothill::ops {
namespace {

// The type in which a product for this output is summed.
DType summed_as(const Out& out, std::initializer_list<In> factors) {
  require_castable(deduced_type(factors), out.name(), out.type());
  return compute_type(out.type());
}

// With a beta of 0, even a NaN in `self` does not count.
void store_sum(const In& self, const Val& product, const ScalarIn& beta, const ScalarIn& alpha, const Out& out) {
  require_broadcast_to(self, product.shape());
  const Val share = beta.to(product.type());
  out = (select(share, share * self.to(product.type()), 0) + alpha.to(product.type()) * product).to(out.type());
}

Val product_for(const Out& out, const In& left, const In& right, size_t rank) {
  for (const In& x : {left, right}) require_rank(x, rank);
  return checked_product(left, right, left, right, summed_as(out, {left, right}));
}

template <size_t kRank>
void addmm(In self, In left, In right, ScalarIn beta, ScalarIn alpha, Out out, CubeMathType /*narrowing*/) {
  const Val product = product_for(out, left, right, kRank);
  // A linear layer's bias is added by the product itself, so no FLOAT sums go through memory.
  const bool is_layer =
      self.rank() == 1 && std::ranges::all_of(std::array{self.type(), left.type(), right.type(), out.type()},
                                              [](DType type) { return kFloats.has(type); });
  const auto are_ones = [](const Scalar& a, const Scalar& b) { return a.real() == 1 && b.real() == 1; };
  if (!is_layer || !beta.ask(are_ones, alpha)) return store_sum(self, product, beta, alpha, out);
  require_broadcast_to(self, product.shape());
  out = product_of({.left = left, .right = right, .bias = self}, out.type());
}

void inplace_addmm(InOut self, In left, In right, ScalarIn beta, ScalarIn alpha, CubeMathType /*narrowing*/) {
  addmm<2>(self, left, right, beta, alpha, self, {});
}

void addbmm(In self, In left, In right, ScalarIn beta, ScalarIn alpha, Out out, CubeMathType /*narrowing*/) {
  store_sum(self, sum(product_for(out, left, right, 3), {0}).squeeze({0}), beta, alpha, out);
}

void addmv(In self, In matrix, In vector, ScalarIn alpha, ScalarIn beta, Out out, CubeMathType /*narrowing*/) {
  require_rank(matrix, 2);
  require_rank(vector, 1);
  const Val image =
      checked_product(matrix, vector, vector.unsqueeze(0), transposed(matrix), summed_as(out, {matrix, vector}));
  store_sum(self, image.squeeze({0}), beta, alpha, out);
}

void addr(In self, In left, In right, ScalarIn beta, ScalarIn alpha, Out out) {
  for (const In& x : {left, right}) require_rank(x, 1);
  const DType type = summed_as(out, {self, left, right});
  store_sum(self, left.to(type).unsqueeze(-1) * right.to(type), beta, alpha, out);
}

void gemm(In a, In b, In c, Float alpha, Float beta, Int64 turns_a, Int64 turns_b, Out out,
          CubeMathType /*narrowing*/) {
  for (const In& x : {a, b}) require_rank(x, 2);
  store_sum(c, checked_product(a, b, turns_a != 0 ? transposed(a) : a, turns_b != 0 ? transposed(b) : b, kFloat), beta,
            alpha, out);
}

void dot(In self, In other, Out out) {
  require_rank(self, 1);
  require_same_shape(other, self);
  require_same_type(other, self);
  out = sum(self.widened() * other.widened(), {0}).reshape({}).to(self.type());
}

void cross(In self, In other, Int64 dim, Out out) {
  require_rank(other, self.rank());
  require_same_type(other, self);
  const int axis = axis_of(dim, self);
  for (const In& x : {self, other}) require_between("the size along dim", at_least_vector(x).size(axis), 3, 3);
  require_broadcast({self, other});
  std::vector<Val> parts;
  for (int64_t k = 0; k < 3; ++k) {
    const auto part = [&](const Val& x, int64_t next) { return x.slice(axis, (k + next) % 3, 1).widened(); };
    parts.push_back((part(self, 1) * part(other, 2) - part(self, 2) * part(other, 1)).to(self.type()));
  }
  out = concatenate(std::move(parts), axis);
}

}  // namespace

std::vector<Operator> sums_of_products() {
  constexpr TypeSet kNumbers = kUsualTypes.without(kBool);
  const Parameter beta{"beta", kUsualTypes};
  const Parameter alpha{"alpha", kUsualTypes};
  const std::vector<Parameter> batches{"self", "batch1", "batch2", beta, alpha, "out", "cubeMathType"};
  // clang-format off
  return with_guesses({
      {.name = "Gemm", .parameters = {"A", "B", "C", "alpha", "beta", "transA", "transB", "out", "cubeMathType"},
       .body = composite("out = alpha * A @ B + beta * C, where transA and transB transpose", gemm), .computes = kFloats,
       .source = Source::kAnalogy,
       .limits = kCubeMathLimits},
  }, {
      {.name = "Addmm", .parameters = {"self", "mat1", "mat2", beta, alpha, "out", "cubeMathType"},
       .body = composite("out = beta * self + alpha * mat1 @ mat2", addmm<2>), .computes = kNumbers,
       .accepts = {tested(kFloats), documented(kFloat16And32)},
       .note = "With a `beta` of 0, `self` is left out, here and in the operators like it.",
       .limits = kCubeMathLimits},
      {.name = "AddmmWeightNz", .parameters = {"self", "mat1", in_nz("mat2"), beta, alpha, "out", "cubeMathType"},
       .body = composite("out = beta * self + alpha * mat1 @ mat2", addmm<2>), .computes = kFloats,
       .accepts = {like("MatmulWeightNz"), presumed({kFloat})},
       .note = "Addmm, with `mat2` in [FRACTAL_NZ](../formats.md).", .limits = kCubeMathLimits},
      {.name = "InplaceAddmm", .parameters = {"selfRef", "mat1", "mat2", beta, alpha, "cubeMathType"},
       .body = composite("selfRef = beta * selfRef + alpha * mat1 @ mat2", inplace_addmm), .computes = kNumbers,
       .limits = kCubeMathLimits},
      {.name = "Baddbmm", .parameters = batches, .body = composite("out = beta * self + alpha * batch1 @ batch2", addmm<3>),
       .computes = kNumbers, .accepts = {tested(kFloat16And32), documented(kFloats)},
       .limits = kCubeMathLimits},
      {.name = "Addbmm", .parameters = batches, .body = composite("out = beta * self + alpha * sum(batch1 @ batch2)", addbmm),
       .computes = kNumbers, .accepts = {tested({kFloat}), documented(kFloat16And32)},
       .limits = kCubeMathLimits},
      {.name = "Addmv", .parameters = {"self", "mat", "vec", alpha, beta, "out", "cubeMathType"},
       .body = composite("out = beta * self + alpha * mat @ vec", addmv), .computes = kNumbers,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32 | kIntegers)}, .limits = kCubeMathLimits},
      {.name = "Addr", .parameters = {"self", "vec1", "vec2", beta, alpha, "out"},
       .body = composite("out[i, j] = beta * self[i, j] + alpha * vec1[i] * vec2[j]", addr), .computes = kUsualTypes,
       .accepts = {tested({kFloat, kInt32, kBool}), documented(kFloat16And32 | kIntegersAndBool)},
       .has_inplace_form = true},
      {.name = "Dot", .parameters = {"self", "tensor", "out"}, .body = composite("out = sum(self * tensor)", dot), .computes = kNumbers,
       .accepts = {tested(kFloats), documented(kFloats | kInt8 | kUInt8 | kInt32)}},
      {.name = "LinalgCross", .parameters = {"self", "other", "dim", "out"},
       .body = composite("out = the cross product of self and other", cross), .computes = kNumbers,
       .accepts = {tested({kFloat}), documented(kFloat16And32 | kIntegers | kComplexTypes)}},
  });
  // clang-format on
}

}  // namespace foothill::ops
