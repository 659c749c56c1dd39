// B^T B is the sum of w w^T over the rows w of B, and each row links two neighbouring columns. Without the row in the
// middle, the problem falls into two halves. In their eigenvectors it is then diag(d) + z z^T, whose eigenvalues are
// the roots of 1 + sum(z^2 / (d - x)), with one between each two d. B^T B is never formed, so small values keep their
// digits.
//
// A plan cannot depend on data. So where LAPACK sets aside equal d and tiny z, these are nudged apart and away from 0,
// and the roots are found by a fixed number of bisections. The vectors come from the z that has exactly those roots, as
// Gu and Eisenstat showed, which keeps them orthogonal however close the values are.
#include "ops/linear/bidiagonal_svd.h"

#include <bit>

#include "lower/values/kinds.h"

namespace foothill::ops {
namespace {

// The least d and z^2, for a matrix whose largest element is 1. No root is then as near to a d as kLeastDistance.
constexpr double kLeastSquare = 0x1p-140;
constexpr double kLeastDistance = 0x1p-400;
// Halving the logarithm of that range this often leaves less than a unit in the last place.
constexpr int64_t kBisections = 64;

// What is known of each column of B, along a last axis. kOwnSquare is for the row that links no two columns.
enum ColumnField : uint8_t { kOnDiagonal, kAboveDiagonal, kOwnSquare, kColumnFields };

struct Spectrum {
  Val squares;  // [batch, size], rising
  Val vectors;  // [batch, row, size]
};

// Raises positive numbers that do not fall until each is above the one before. Their bits count in the same order.
Val strictly_rising(const Val& numbers) {
  const auto bits_of = [](const Val& stored) { return stored.parts(kInt64).squeeze({-1}); };
  const Val place = positions(numbers.size(-1));
  Val rising = scratch(numbers.shape(), kDouble);
  store(bits_of(rising), scan(Primitive::kMax, bits_of(stored_copy(numbers)) - place, -1) + place);
  return rising;
}

// Each root is the nearer of its two d plus an offset, which gives its distance from every d to full precision.
struct SecularRoots {
  Val origins;
  Val offsets;
};

// `poles` and `weights` are d and z^2 as [batch, 1, size]. `sorted` is d in order, and like the results [batch, size,
// 1].
SecularRoots secular_roots(const Val& poles, const Val& weights, const Val& sorted) {
  const auto secular = [&](const Val& origin, const Val& offset) {
    return 1 + sum(weights / (poles - origin - offset), {-1});
  };
  const Val next = pick(sorted, {{1, min(positions_along(sorted, 1) + 1, sorted.size(1) - 1)}});
  // The last root is at most sum(z^2) above the last d.
  const Val half_gap = stored_copy(select(next > sorted, (next - sorted) / 2, 2 * sum(weights, {-1})));
  const Val side = stored_copy(select(secular(sorted, half_gap) > 0, 1, -1));
  const Val origins = stored_copy(select(side > 0, sorted, next));
  const std::array near{stored_copy(side.number(kLeastDistance).broadcast(side.shape())),
                        scratch(side.shape(), kDouble)};
  const std::array far{half_gap, scratch(side.shape(), kDouble)};
  repeat(kBisections, 2, [&](int64_t step) {
    const int64_t now = step % 2;
    const Val middle = sqrt(near[now] * far[now]);
    const Val is_beyond = side * secular(origins, side * middle) > 0;
    store(near[1 - now], select(is_beyond, near[now], middle));
    store(far[1 - now], select(is_beyond, middle, far[now]));
  });
  return {origins, side * far[0]};
}

// Of diag(d) + z z^T.
Spectrum rank_one_spectrum(const Val& d, const Val& z) {
  const Val order = stored_copy(argsort(d, -1, false));
  const Val rising = strictly_rising(max(pick(d, {{-1, order}}), kLeastSquare));
  const Val nudged = scratch(d.shape(), kDouble);
  store(pick(nudged, {{-1, order}}), rising);

  const Val poles = nudged.unsqueeze(1);
  const Val sorted = rising.unsqueeze(-1);
  const auto [origins, offsets] = secular_roots(poles, stored_copy(max(z * z, kLeastSquare)).unsqueeze(1), sorted);
  const Val distances = origins - poles + offsets;
  const Val gaps = sorted - poles;
  const Val size_of_z = sqrt(reduce(Primitive::kMul, distances / select(gaps, gaps, 1), {1}));
  const Val directions = stored_copy(select(z.unsqueeze(1) < 0, -size_of_z, size_of_z)) / distances;
  const Val vectors = directions / sqrt(sum(directions * directions, {-1}));
  // Products of tinier numbers would soon be subnormal, and those are slow.
  return {stored_copy((origins + offsets).squeeze({-1})),
          transposed(stored_copy(select(abs(vectors) < kLeastSquare, 0, vectors)))};
}

Spectrum spectrum_of(const Val& columns, bool with_vectors);

// Of the first `size` columns, and of the rest. Two parts of one size are solved as one batch.
std::array<Spectrum, 2> spectra_of_parts(const Val& columns, int64_t size, bool with_vectors) {
  const int64_t batch = columns.size(0);
  const int64_t rest = columns.size(1) - size;
  if (rest != size)
    return {spectrum_of(columns.slice(1, 0, size), with_vectors),
            spectrum_of(columns.slice(1, size, rest), with_vectors)};
  const Spectrum both = spectrum_of(columns.reshape({2 * batch, size, kColumnFields}), with_vectors);
  const auto part = [&](int64_t first) {
    return Spectrum{both.squares.slice(0, first, batch, 2), both.vectors.slice(0, first, batch, 2)};
  };
  return {part(0), part(1)};
}

Spectrum spectrum_of(const Val& columns, bool with_vectors) {
  if (columns.size(1) == 1)
    return {columns.at(-1, kOwnSquare), constant(1, kDouble).broadcast({columns.size(0), 1, 1})};
  const auto size = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(columns.size(1) - 1)));
  const auto [left, right] = spectra_of_parts(columns, size, with_vectors);
  const auto last_row = [](const Val& x) { return x.slice(1, x.size(1) - 1, 1); };
  const Val link = columns.slice(1, size - 1, 1);
  const Val z = concatenate({link.at(-1, kOnDiagonal) * last_row(left.vectors).squeeze({1}),
                             link.at(-1, kAboveDiagonal) * right.vectors.at(1, 0)},
                            -1);
  const Spectrum whole = rank_one_spectrum(stored_copy(concatenate({left.squares, right.squares}, -1)), stored_copy(z));
  const Val upper =
      matmul(with_vectors ? left.vectors : left.vectors.slice(1, 0, 1), whole.vectors.slice(1, 0, size), kDouble);
  const Val lower = matmul(with_vectors ? right.vectors : last_row(right.vectors),
                           whole.vectors.slice(1, size, right.squares.size(1)), kDouble);
  return {whole.squares, stored_copy(concatenate({upper, lower}, 1))};
}

}  // namespace

RightSvd bidiagonal_svd(const Val& diagonal, const Val& above, bool with_vectors) {
  const Val is_last = equal(positions_along(diagonal, -1), diagonal.size(-1) - 1);
  const Val scale = stored_copy(largest(max(abs(diagonal), where(is_last, 0, abs(above))), {-1}));
  const auto scaled = [&](const Val& x) { return select(scale, x / scale, 0); };
  const Val columns = scratch({diagonal.size(0), diagonal.size(1), kColumnFields}, kDouble);
  store(columns.at(-1, kOnDiagonal), scaled(diagonal));
  store(columns.at(-1, kAboveDiagonal), scaled(above));
  store(columns.at(-1, kOwnSquare), where(is_last, scaled(diagonal) * scaled(diagonal), 0));
  const auto [squares, vectors] = spectrum_of(columns, with_vectors);
  return {flip(sqrt(squares) * scale, {-1}), flip(vectors, {-1})};
}

}  // namespace foothill::ops
