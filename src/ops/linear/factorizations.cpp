// Factorisations of batches of real matrices. They work in DOUBLE, with a few tasks for each column, so they suit
// matrices of up to some hundred rows.
#include <bit>

#include "lower/values/kinds.h"
#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

Val rows_from(const Val& x, int64_t first) { return x.slice(-2, first, x.size(-2) - first); }
Val columns_from(const Val& x, int64_t first) { return x.slice(-1, first, x.size(-1) - first); }

// With the batch of x.
Val unit_matrices(const Val& x, int64_t rows, int64_t columns) {
  const Val unit = equal(positions(rows).unsqueeze(-1), positions(columns)).to(kDouble);
  return unit.broadcast(joined(Dims(x.shape()).first(x.rank() - 2), Shape{rows, columns}));
}

Val checked_squares(const In& x) {
  require_rank(x, 2, kMaxRank);
  require_shape(x, x.shape_with(-1, x.size(-2)));
  return x.to(kDouble);
}

// Gauss-Jordan elimination with partial pivoting, in place: the first columns become the unit matrix. Returns the
// pivots as [..., 1, rows], negated where rows changed places, so their product is the determinant.
Val eliminate(const Val& work) {
  const int64_t size = work.size(-2);
  const Val pivots = scratch(work.shape_with(-1, size), kDouble).slice(-2, 0, std::min<int64_t>(size, 1));
  for (int64_t k = 0; k < size; ++k) {
    const Val rest = columns_from(work, k);
    const Val sizes = abs(rows_from(rest, k).slice(-1, 0, 1));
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
  const Val sign = reduce(Primitive::kMul, (pivots > 0) - (pivots < 0), {-2, -1});
  sign_out = sign.squeeze({-2, -1}).to(self.type());
  log_out = select(smallest(abs(pivots), {-2, -1}), sum(log(abs(pivots)), {-2, -1}), log(sign.number(0)))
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

// By Householder reflections, with LAPACK's signs.
Orthogonalized orthogonalized(const Val& x, int64_t columns) {
  const Val r = stored_copy(x);
  std::vector<Val> mirrors;  // of length sqrt(2), or 0
  const auto reflect = [](const Val& block, const Val& mirror) {
    store(block, block - mirror * stored_copy(sum(mirror * block, {-2})));
  };
  for (int64_t k = 0; k < std::min(x.size(-2), x.size(-1)); ++k) {
    const Val block = columns_from(rows_from(r, k), k);
    const Val column = block.slice(-1, 0, 1);
    const Val first = column.slice(-2, 0, 1);
    const Val below = stored_copy(sum(rows_from(column * column, 1), {-2}));
    const Val length = sqrt(first * first + below);
    const Val tip = first + select(first < 0, -length, length);
    const Val direction = where(positions_along(column, -2), column, tip);
    reflect(block, mirrors.emplace_back(stored_copy(select(below, direction / sqrt(length * abs(tip)), 0))));
  }
  const Val q = stored_copy(unit_matrices(x, x.size(-2), columns));
  for (int64_t k = std::ssize(mirrors); k-- > 0 && columns > 0;) reflect(rows_from(q, k), mirrors[k]);
  return {q, where(positions_along(r, -1) >= positions_along(r, -2), r, 0)};
}

void qr(In self, Int64 mode, Out q_out, Out r_out) {
  enum : uint8_t { kReduced, kComplete, kWithoutQ };
  require_rank(self, 2, kMaxRank);
  const int64_t inner =
      require_between(mode, kReduced, kWithoutQ) == kComplete ? self.size(-2) : std::min(self.size(-2), self.size(-1));
  const auto [q, r] = orthogonalized(self.to(kDouble), mode == kWithoutQ ? 0 : inner);
  if (mode != kWithoutQ) q_out = q.to(self.type());
  r_out = r.slice(-2, 0, inner).to(self.type());
}

// One-sided Jacobi: turns pairs of rows until their first `length` columns are orthogonal. The number of rows is even.
// All pairs of a round turn at once, and the rounds are those of a round-robin tournament.
void turn_rows_apart(const Val& work, int64_t length) {
  const int64_t count = work.size(-2);
  const int64_t half = count / 2;
  // The first half of the rows faces the second in reverse, and all rows but the first move round by one place.
  const Val seat = positions(count);
  const Val ring = select(seat < half, seat, count + half - 1 - seat);
  const Val earlier = select(ring > 1, ring - 1, ring * (count - 1));
  const Val next = stored_copy(select(earlier < half, earlier, count + half - 1 - earlier));
  const Val turned = scratch(work.shape(), kDouble);
  const Val a = work.slice(-2, 0, half);
  const Val b = work.slice(-2, half, half);
  const auto inner = [&](const Val& x, const Val& y) { return sum((x * y).slice(-1, 0, length), {-1}); };
  // Convergence is quadratic once it sets in, which takes a number of sweeps that grows as the logarithm of the size.
  const int64_t sweeps = count > 2 ? 6 + 2 * std::bit_width(static_cast<uint64_t>(count)) : 2;
  for (int64_t round = 0; round < sweeps * (count - 1); ++round) {
    const Val overlap = inner(a, b);
    const Val ratio = (inner(b, b) - inner(a, a)) / (2 * overlap);
    const Val tangent =
        stored_copy(select(overlap, select(ratio < 0, -1, 1) / (abs(ratio) + sqrt(1 + ratio * ratio)), 0));
    const Val cosine = 1 / sqrt(1 + tangent * tangent);
    store(turned.slice(-2, 0, half), cosine * (a - tangent * b));
    store(turned.slice(-2, half, half), cosine * (b + tangent * a));
    store(work, take(turned, -2, next));
  }
}

void svd(In self, bool is_full, bool with_vectors, Out values_out, Out u_out, Out v_out) {
  require_rank(self, 2, kMaxRank);
  const bool is_wide = self.size(-2) < self.size(-1);
  const Val rows = (is_wide ? self : transposed(self)).to(kDouble);
  const auto [count, length] = std::pair(rows.size(-2), rows.size(-1));
  const std::array<Padding, 2> even{{{0, count % 2}, {}}};
  const Val with_turns = concatenate({rows, unit_matrices(rows, count, with_vectors ? count : 0)}, -1);
  const Val work = stored_copy(pad(with_turns, even, zero(kDouble)));
  if (work.count() > 0) turn_rows_apart(work, length);

  const Val turned = work.slice(-2, 0, count);
  const Val lengths = stored_copy(sqrt(sum((turned * turned).slice(-1, 0, length), {-1})));
  const Val order = stored_copy(argsort(lengths, -2, true));
  values_out = pick(lengths, {{-2, order}}).squeeze({-1}).to(self.type());
  if (!with_vectors) return;
  // Dividing by the lengths would fail where one is 0. Reflections give a whole basis in any case.
  const Val sorted = stored_copy(pick(turned, {{-2, order}}));
  const auto [q, r] = orthogonalized(transposed(sorted.slice(-1, 0, length)), is_full ? length : count);
  const Val along = positions(count);
  const Val leading = q.slice(-1, 0, count);
  store(leading, select(pick(r, {{-2, along}, {-1, along}}) < 0, -leading, leading));
  (is_wide ? v_out : u_out) = q.to(self.type());
  (is_wide ? u_out : v_out) = transposed(columns_from(sorted, length)).to(self.type());
}

}  // namespace

std::vector<Operator> factorizations() {
  constexpr TypeSet kTypes{kFloat, kDouble};
  // clang-format off
  return known_from(Evidence::kPlugIn, {
      {.name = "Inverse", .parameters = {"self", "out"}, .body = composite("out @ self = the unit matrix", inverse),
       .types = kFloatsAndDouble, .note = "A singular matrix gives numbers that are not finite."},
      {.name = "Slogdet", .parameters = {"self", "signOut", "logOut"},
       .body = composite("signOut * exp(logOut) = the determinant of self", slogdet), .types = kTypes},
      {.name = "LinalgCholesky", .parameters = {"self", "upper", "out"},
       .body = composite("out @ out^T = self, where out is a lower triangle; or the transposes", cholesky), .types = kTypes,
       .note = "A matrix that is not positive definite gives NaN."},
      {.name = "LinalgQr", .parameters = {"self", "mode", "Q", "R"},
       .body = composite("Q @ R = self, where Q has orthonormal columns and R is an upper triangle", qr), .types = kTypes,
       .note = "`mode` is 0 for the reduced form, 1 for the complete one and 2 for `R` alone."},
      {.name = "Svd", .parameters = {"input", "fullMatrices", "computeUV", "sigma", "u", "v"},
       .body = composite("u @ diag(sigma) @ v^T = input", svd), .types = kTypes},
  });
  // clang-format on
}

}  // namespace foothill::ops
