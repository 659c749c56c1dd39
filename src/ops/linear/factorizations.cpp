// Factorisations of batches of matrices. They work in DOUBLE or COMPLEX128, with a few tasks for each column, each of
// which goes through what is left of the matrix. So memory sets their speed, and large ones take far longer than with
// LAPACK.
#include <bit>

#include "lower/values/kinds.h"
#include "ops/composite/composite.h"
#include "ops/elementwise/formulas.h"
#include "ops/linear/bidiagonal_svd.h"
#include "ops/linear/families.h"

namespace foothill::ops {
namespace {

Val rows_from(const Val& x, int64_t first) { return x.slice(-2, first, x.size(-2) - first); }
Val columns_from(const Val& x, int64_t first) { return x.slice(-1, first, x.size(-1) - first); }

Val in_double_precision(const Val& x) { return x.to(*promote(kDouble, x.type())); }
Val real_part(const Val& x) { return x.to(kDouble); }
Val modulus(const Val& x) { return real_part(abs(x)); }

Val conjugate(const Val& x) {
  if (!is_complex(x.type())) return x;
  const Val real = real_part(x).to(x.type());
  return real - (x - real);
}

Val squared_modulus(const Val& x) { return real_part(x * conjugate(x)); }

// With the batch and the type of x.
Val unit_matrices(const Val& x, int64_t rows, int64_t columns) {
  const Val unit = equal(positions(rows).unsqueeze(-1), positions(columns)).to(x.type());
  return unit.broadcast(joined(Dims(x.shape()).first(x.rank() - 2), Shape{rows, columns}));
}

Val checked_squares(const In& x) {
  require_rank(x, 2, kMaxRank);
  require_shape(x, x.shape_with(-1, x.size(-2)));
  return in_double_precision(x);
}

// Gauss-Jordan elimination with partial pivoting, in place: the first columns become the unit matrix. Returns the
// pivots as [..., 1, rows], negated where rows changed places, so their product is the determinant.
Val eliminate(const Val& work) {
  const int64_t size = work.size(-2);
  const Val pivots = scratch(work.shape_with(-1, size), work.type()).slice(-2, 0, std::min<int64_t>(size, 1));
  for (int64_t k = 0; k < size; ++k) {
    const Val rest = columns_from(work, k);
    const Val sizes = modulus(rows_from(rest, k).slice(-1, 0, 1));
    const Val best = stored_copy(first_place_of(largest(sizes, {-2}), sizes, positions_along(sizes, -2), {-2}) + k);
    const Val row = stored_copy(pick(rest, {{-2, best}}));
    store(pick(rest, {{-2, best}}), stored_copy(rest.slice(-2, k, 1)));
    const Val pivot = row.slice(-1, 0, 1);
    store(pivots.slice(-1, k, 1), where(equal(best, k), pivot, -pivot));
    const Val factors = stored_copy(select(pivot, rest.slice(-1, 0, 1) / pivot, 0));
    store(rest, where(equal(positions_along(rest, -2), k), row / pivot, rest - factors * row));
  }
  return pivots;
}

void inverse(In self, Out out) {
  const Val x = checked_squares(self);
  const Val work = stored_copy(concatenate({x, unit_matrices(x, x.size(-1), x.size(-1))}, -1));
  eliminate(work);
  out = columns_from(work, x.size(-1)).to(self.type());
}

void slogdet(In self, Out sign_out, Out log_out) {
  const Val pivots = eliminate(stored_copy(checked_squares(self)));
  const Val sizes = modulus(pivots);
  sign_out = reduce(Primitive::kMul, sign(pivots), {-2, -1}).squeeze({-2, -1}).to(self.type());
  log_out = select(smallest(sizes, {-2, -1}), sum(log(sizes), {-2, -1}), log(sizes.number(0)))
                .squeeze({-2, -1})
                .to(self.type());
}

void cholesky(In self, bool upper, Out out) {
  const Val x = checked_squares(self);
  const Val work = stored_copy(upper ? transposed(x) : x);
  for (int64_t k = 0; k < x.size(-1); ++k) {
    const Val given = rows_from(work, k).slice(-1, k, 1);
    const Val column = stored_copy(given / sqrt(given.slice(-2, 0, 1)));
    store(given, column);
    const Val rest = columns_from(rows_from(work, k + 1), k + 1);
    store(rest, rest - rows_from(column, 1) * transposed(rows_from(column, 1)));
  }
  const Val lower = where(positions_along(work, -1) <= positions_along(work, -2), work, 0);
  out = (upper ? transposed(lower) : lower).to(self.type());
}

struct Orthogonalized {
  Val q;  // with as many columns as were asked for
  Val r;
};

// Reflections run along columns, so each is contiguous in this copy.
Val stored_by_columns(const Val& x) { return transposed(stored_copy(transposed(x))); }

// The Householder reflection that clears the block's first column below its top, with LAPACK's signs. Its length is
// sqrt(2), or 0.
Val mirror_for(const Val& block) {
  // Past the rank of a matrix its columns shrink until their squares underflow, and the mirror is the same at any
  // scale.
  const Val given = block.slice(-1, 0, 1);
  const Val scale = stored_copy(largest(modulus(given), {-2}));
  const Val column = where(scale, given / scale.to(given.type()), 0);
  const Val first = column.slice(-2, 0, 1);
  const Val below = stored_copy(sum(rows_from(squared_modulus(column), 1), {-2}));
  const Val length = sqrt(squared_modulus(first) + below);
  const Val tip = first + select(real_part(first) < 0, -length, length).to(first.type());
  const Val direction = where(positions_along(column, -2), column, tip);
  const Val is_needed = is_complex(first.type()) ? below + modulus(first - conjugate(first)) : below;
  return stored_copy(where(is_needed, direction / sqrt(length * modulus(tip)).to(tip.type()), 0));
}

// A complex reflection also turns by the phase of its mirror's top, which leaves a real number on the diagonal. So
// unlike a real one it is not its own inverse.
void reflect(const Val& block, const Val& mirror, bool is_undone = false) {
  Val along = sum(conjugate(mirror) * block, {-2});
  if (is_complex(block.type())) {
    const Val top = mirror.slice(-2, 0, 1);
    const Val phase = stored_copy(sign(where(real_part(top) < 0, -top, top)));
    along = along * (is_undone ? phase : conjugate(phase));
  }
  store(block, block - mirror * along);
}

Orthogonalized orthogonalized(const Val& x, int64_t columns) {
  const Val r = stored_by_columns(x);
  std::vector<Val> mirrors;
  for (int64_t k = 0; k < std::min(x.size(-2), x.size(-1)); ++k) {
    const Val block = columns_from(rows_from(r, k), k);
    reflect(block, mirrors.emplace_back(mirror_for(block)));
  }
  const Val q = stored_by_columns(unit_matrices(x, x.size(-2), columns));
  for (int64_t k = std::ssize(mirrors); k-- > 0 && columns > 0;)
    reflect(columns_from(rows_from(q, k), k), mirrors[k], true);
  const Val past_diagonal = positions_along(r, -1) - positions_along(r, -2);
  return {q, where(past_diagonal > 0, r, where(past_diagonal, 0, real_part(r).to(r.type())))};
}

void qr(In self, Int64 mode, Out q_out, Out r_out) {
  enum : uint8_t { kReduced, kComplete, kWithoutQ };
  require_rank(self, 2, kMaxRank);
  const int64_t inner =
      require_between(mode, kReduced, kWithoutQ) == kComplete ? self.size(-2) : std::min(self.size(-2), self.size(-1));
  const auto [q, r] = orthogonalized(in_double_precision(self), mode == kWithoutQ ? 0 : inner);
  if (mode != kWithoutQ) q_out = q.to(self.type());
  r_out = r.slice(-2, 0, inner).to(self.type());
}

// One round of one-sided Jacobi: from row `first` on, each pair of neighbours is turned until it is orthogonal, and
// changes places. It is one task, which reads and writes each row once.
void turn_neighbours(const Val& from, const Val& to, int64_t first) {
  const int64_t pairs = (from.size(-2) - first) / 2;
  const Val a = from.slice(-2, first, pairs, 2);
  const Val b = from.slice(-2, first + 1, pairs, 2);
  const Val overlap = sum(a * b, {-1});
  const Val ratio = (sum(b * b, {-1}) - sum(a * a, {-1})) / (2 * overlap);
  const Val tangent = select(overlap, select(ratio < 0, -1, 1) / (abs(ratio) + sqrt(1 + ratio * ratio)), 0);
  const Val cosine = 1 / sqrt(1 + tangent * tangent);
  store(to.slice(-2, first, pairs, 2), cosine * (b + tangent * a));
  store(to.slice(-2, first + 1, pairs, 2), cosine * (a - tangent * b));
  store(to.slice(-2, 0, first), from.slice(-2, 0, first));
  store(rows_from(to, first + 2 * pairs), rows_from(from, first + 2 * pairs));
}

// Orthogonal rows, whose lengths are the singular values. Rounds start from row 0 and row 1 in turn, so in a sweep of
// as many rounds as there are rows, each row meets every other.
Val turned_apart(const Val& rows) {
  const int64_t count = rows.size(-2);
  const std::array work{stored_copy(rows), scratch(rows.shape(), kDouble)};
  // Convergence is quadratic once it sets in, which takes a number of sweeps that grows as the logarithm of the size.
  const int64_t sweeps = count > 2 ? 6 + 2 * std::bit_width(static_cast<uint64_t>(count)) : 2;
  repeat(product(sweeps, count), 2,
         [&](int64_t round) { turn_neighbours(work[round % 2], work[1 - round % 2], round % 2); });
  return work[0];
}

// The singular vectors of the other side. The matrix takes these to them, times the values. Dividing by those would
// fail where one is 0, but reflections give a whole basis in any case.
Val opposite_vectors(const Val& x, const Val& vectors, int64_t columns) {
  const auto [q, r] = orthogonalized(matmul(stored_copy(x), vectors, kDouble), columns);
  const Val along = positions(vectors.size(-1));
  const Val leading = q.slice(-1, 0, vectors.size(-1));
  store(leading, select(pick(r, {{-2, along}, {-1, along}}) < 0, -leading, leading));
  return q;
}

// Of a matrix that is at least as tall as it is wide.
struct TallSvd {
  Val values;
  std::optional<Val> u{};  // with as many columns as were asked for
  std::optional<Val> v{};
};

TallSvd svd_by_rotations(const Val& x, std::optional<int64_t> columns) {
  const Val turned = turned_apart(transposed(x));
  const Val lengths = stored_copy(sqrt(sum(turned * turned, {-1})));
  const Val order = stored_copy(argsort(lengths, -2, true));
  const Val values = pick(lengths, {{-2, order}}).squeeze({-1});
  if (!columns) return {values};
  const Val u = orthogonalized(transposed(pick(turned, {{-2, order}})), *columns).q;
  return {values, u, opposite_vectors(transposed(x), u.slice(-1, 0, x.size(-1)), x.size(-1))};
}

// Reflections from the left and from the right in turn leave a bidiagonal matrix, which has the same values.
TallSvd svd_by_reflections(const Val& x, std::optional<int64_t> columns) {
  const int64_t size = x.size(-1);
  const Val work = stored_by_columns(x);
  std::vector<Val> mirrors;  // from the right
  for (int64_t k = 0; k < size; ++k) {
    const Val block = columns_from(rows_from(work, k), k);
    reflect(block, mirror_for(block));
    const Val rest = transposed(columns_from(block, 1));
    if (k + 2 < size) reflect(rest, mirrors.emplace_back(mirror_for(rest)));
  }
  const Dims batch = Dims(x.shape()).first(x.rank() - 2);
  const Val along = positions(size);
  const auto band = [&](const Val& column) {
    return stored_copy(pick(work, {{-2, along}, {-1, column}})).reshape({count_of(batch), size});
  };
  const RightSvd found = bidiagonal_svd(band(along), band(min(along + 1, size - 1)), columns.has_value());
  const Val values = found.values.reshape(joined(batch, Shape{size}));
  if (!columns) return {values};
  const Val v = stored_by_columns(found.vectors.reshape(joined(batch, Shape{size, size})));
  for (int64_t k = std::ssize(mirrors); k-- > 0;) reflect(rows_from(v, k + 1), mirrors[k]);
  return {values, opposite_vectors(x, v, *columns), v};
}

void svd(In self, bool is_full, bool with_vectors, Out values_out, Out u_out, Out v_out) {
  // Rotations take far more arithmetic, but fewer tasks. The largest size fits the limit on tasks.
  constexpr int64_t kMostRotated = 32;
  constexpr int64_t kLargestSize = 8192;
  require_rank(self, 2, kMaxRank);
  const bool is_wide = self.size(-2) < self.size(-1);
  const Val x = (is_wide ? transposed(self) : self).to(kDouble);
  const int64_t size = require_between("the shorter side of input", x.size(-1), 0, kLargestSize);
  std::optional<int64_t> columns;
  if (with_vectors) columns = is_full ? x.size(-2) : size;
  const TallSvd found =
      size <= kMostRotated || x.count() == 0 ? svd_by_rotations(x, columns) : svd_by_reflections(x, columns);
  values_out = found.values.to(self.type());
  if (found.u) (is_wide ? v_out : u_out) = found.u->to(self.type());
  if (found.v) (is_wide ? u_out : v_out) = found.v->to(self.type());
}

}  // namespace

std::vector<Operator> factorizations() {
  constexpr TypeSet kTypes{kFloat, kDouble};
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "Inverse", .parameters = {"self", "out"}, .body = composite("out @ self = the unit matrix", inverse),
       .computes = kFloatsAndDouble, .accepts = {tested({kFloat16})},
       .note = "A singular matrix gives numbers that are not finite."},
      {.name = "Slogdet", .parameters = {"self", "signOut", "logOut"},
       .body = composite("signOut * exp(logOut) = the determinant of self", slogdet), .computes = kTypes | kComplexTypes,
       .accepts = {tested({kFloat}), documented(kComplexTypes | kFloat)},
       .note = "Both outputs have the type of `self`, as PyTorch's plug-in makes them. So a complex `logOut` has an imaginary part of 0."},
      {.name = "LinalgCholesky", .parameters = {"self", "upper", "out"},
       .body = composite("out @ out^T = self, where out is a lower triangle; or the transposes", cholesky), .computes = kTypes,
       .accepts = {documented({kFloat})}, .note = "A matrix that is not positive definite gives NaN."},
      {.name = "LinalgQr", .parameters = {"self", "mode", "Q", "R"},
       .body = composite("Q @ R = self, where Q has orthonormal columns and R is an upper triangle", qr), .computes = kTypes | kComplexTypes,
       .accepts = {tested({kFloat}), documented(kComplexTypes | kFloat | kDouble)},
       .note = "`mode` is 0 for the reduced form, 1 for the complete one and 2 for `R` alone. The diagonal of `R` is real."},
      {.name = "Svd", .parameters = {"input", "fullMatrices", "computeUV", "sigma", "u", "v"},
       .body = composite("u @ diag(sigma) @ v^T = input", svd), .computes = kTypes, .accepts = {tested({kFloat})},
       .note = "The shorter side of a matrix is at most 8,192."},
  });
  // clang-format on
}

}  // namespace foothill::ops
