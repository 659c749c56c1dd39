#include "ops/experts/routes.h"

#include <algorithm>

#include "lower/values/conditional.h"

namespace foothill::ops {
namespace {

// A sum that is written out moves whole rows, whereas a reduction finds each element's place anew.
constexpr int64_t kMostUnrolledChoices = 16;

// [T, k, H]
Val rows_of_pairs(const Val& rows, const Val& places) {
  if (rows.size(0) >= places.count()) return take(rows, 0, places).widened();
  // A place beyond all the pairs is no dropped pair's, and is left to be a fault.
  const Val place = places.to(kInt64);
  return rows_or_zeros(rows, place, (place < rows.size(0)) | (place >= places.count()));
}

}  // namespace

Val inverse_of_order(const Val& order, int64_t size) {
  Val inverse = stored_copy(constant(-1, kInt64).broadcast({size}));
  store(take(inverse, 0, order), positions(order.count()));
  return inverse;
}

Val rows_or_zeros(const Val& matrix, const Val& index, const Val& present) {
  if (matrix.size(0) == 0)
    return constant(0, compute_type(matrix.type())).broadcast(joined(index.shape(), Shape{matrix.size(1)}));
  return only_where(present.unsqueeze(-1), take(matrix, 0, where(present, index, 0))).widened();
}

Val sum_over_choices(const Val& terms) {
  const int64_t choices = terms.size(1);
  if (choices == 0 || choices > kMostUnrolledChoices) return sum(terms, {1}).squeeze({1});
  Val so_far = terms.at(1, 0);
  for (int64_t j = 1; j < choices; ++j) so_far = so_far + terms.at(1, j);
  return so_far;
}

Val combined_rows(const Val& rows, const Val& places, const std::optional<Val>& weights) {
  const Val terms = rows_of_pairs(rows, places);
  return sum_over_choices(weights ? terms * weights->widened().unsqueeze(-1) : terms);
}

Val gradient_of_rows(const Val& grad, const Val& places, const std::optional<Val>& weights, int64_t rows) {
  const Val pair = inverse_of_order(places.flat(), std::max(rows, places.count())).slice(0, 0, rows);
  const Val present = pair >= 0;
  const Val spread = rows_or_zeros(grad, pair / places.size(1), present);
  return weights ? spread * rows_or_zeros(weights->reshape({places.count(), 1}), pair, present) : spread;
}

Val gradient_of_weights(const Val& grad, const Val& places, const Val& rows) {
  return sum(grad.widened().unsqueeze(1) * rows_of_pairs(rows, places), {2}).squeeze({2});
}

}  // namespace foothill::ops
