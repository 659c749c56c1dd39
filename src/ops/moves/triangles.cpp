// Triangles of matrices, and the systems that they make.
#include <algorithm>
#include "ops/composite/composite.h"
#include "ops/moves/families.h"

namespace foothill::ops {
namespace {

Val triangle(const Val& x, bool upper, Term diagonal) {
  const Val rows = positions(x.size(-2)).unsqueeze(-1);
  const Val edge = rows + clamp(diagonal.beside(rows), -x.size(-2), x.size(-1));
  const Val kept = upper ? positions(x.size(-1)) >= edge : positions(x.size(-1)) <= edge;
  return select(kept.to(compute_type(x.type())), x.widened(), 0).to(x.type());
}

// A 16-bit float that was widened would lose the payload of a NaN.
Val bits_if_half(const Val& x) { return is_half(x.type()) ? x.parts(kUInt16).squeeze({-1}) : x; }

template <bool kUpper>
void tril_or_triu(In self, Int64Value diagonal, Out out) {
  require_rank(self, 2, kMaxRank);
  const Val target = bits_if_half(out.expect(self.shape(), self.type()));
  const Val x = bits_if_half(self);
  const int64_t rows = x.size(-2);
  const int64_t columns = x.size(-1);
  // Of a large matrix, most of each band of rows lies wholly on one side, and is just copied or cleared.
  constexpr int64_t kLeastBand = 128;
  if (std::min(rows, columns) < 2 * kLeastBand) return store(target, triangle(x, kUpper, diagonal.to(kInt64)));
  const int64_t band = std::max(rows / 16, kLeastBand);
  for (int64_t row = 0; row < rows; row += band) {
    const auto part = [&](const Val& whole, int64_t begin, int64_t end) {
      return whole.slice(-2, row, std::min(band, rows - row)).slice(-1, begin, end - begin);
    };
    const int64_t edge = row + std::clamp(diagonal.inspect().value.as<int64_t>(), -rows, columns);
    const int64_t left = std::clamp<int64_t>(edge, 0, columns);
    const int64_t right = std::clamp<int64_t>(edge + band, 0, columns);
    store(part(target, 0, left), kUpper ? zero(x.type()) : part(x, 0, left));
    store(part(target, left, right), triangle(part(x, left, right), kUpper, edge - left));
    store(part(target, right, columns), kUpper ? part(x, right, columns) : zero(x.type()));
  }
}

// Substitution, in place: each row of x is solved in turn, and taken out of those that remain.
void substitute(const Val& x, const Val& a, bool upper, bool unit_diagonal) {
  const int64_t size = a.size(-1);
  for (int64_t solved = 0; solved < size && x.count() > 0; ++solved) {
    const int64_t i = upper ? size - 1 - solved : solved;
    const Val row = x.slice(-2, i, 1);
    const Val column = a.slice(-1, i, 1);
    if (!unit_diagonal) store(row, row / column.slice(-2, i, 1));
    const auto remaining = [&](const Val& rows) { return rows.slice(-2, upper ? 0 : i + 1, size - 1 - solved); };
    store(remaining(x), remaining(x) - remaining(column) * row);
  }
}

void triangular_solve(In self, In a, bool upper, bool transpose, bool unitriangular, Out x_out, Out m_out) {
  for (const In& matrices : {self, a}) require_rank(matrices, 2, kMaxRank);
  require_same_type(a, self);
  if (unitriangular && self.type() != kFloat)
    refuse("self is {}, but with unitriangular it must be FLOAT", name_of(self.type()));
  const auto batch = broadcast_shape(Dims(self.shape()).first(self.rank() - 2), Dims(a.shape()).first(a.rank() - 2));
  if (!batch || a.size(-1) != a.size(-2) || a.size(-1) != self.size(-2)) {
    refuse(
        "self has shape {} and A has {}, but A must be square, with as many rows as self, and their batch sizes must "
        "broadcast",
        to_text(self.shape()), to_text(a.shape()));
  }
  const Val x = stored_copy(self.broadcast(joined(*batch, Dims(self.shape()).last(2))));
  x_out.expect(x.shape(), x.type());
  m_out = a.broadcast(joined(*batch, Dims(a.shape()).last(2)));
  substitute(x, transpose ? a.move_axis(-1, -2) : a, upper != transpose, unitriangular);
  x_out = x;
}

}  // namespace

std::vector<Operator> triangles() {
  constexpr TypeSet kTypes = kRealTypes | kWideUnsigned;
  // clang-format off
  return {
      {.name = "Tril", .header = "tril", .parameters = {"self", "diagonal", "out"},
       .body = composite("out[i, j] = j <= i + diagonal ? self[i, j] : 0", tril_or_triu<false>), .computes = kTypes,
       .accepts = {tested(kFloat16And32), manual_in_part(kRealTypes.without(kBFloat16) | kWideUnsigned),
                   documented({kBFloat16})},
       .has_inplace_form = true},
      {.name = "Triu", .header = "triu", .parameters = {"self", "diagonal", "out"},
       .body = composite("out[i, j] = j >= i + diagonal ? self[i, j] : 0", tril_or_triu<true>), .computes = kTypes,
       .accepts = {tested(kFloat16And32), documented(kFloats | kIntegersAndBool), presumed(kWideUnsigned | kDouble)},
       .has_inplace_form = true},
      {.name = "TriangularSolve", .header = "triangular_solve",
       .parameters = {"self", "A", "upper", "transpose", "unitriangular", "xOut", "mOut"},
       .body = composite("one triangle of A @ xOut = self; mOut = A", triangular_solve),
       .computes = kComplexTypes | kFloat | kDouble, .accepts = {tested({kFloat}), manual()},
       .note = "`transpose` solves with the transposed triangle. `unitriangular` takes its diagonal as 1, for FLOAT "
               "alone. Batches broadcast, and the tensors have one type."},
  };
  // clang-format on
}

}  // namespace foothill::ops
