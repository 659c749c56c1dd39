// The ways between tokens and the rows that experts work on.
//
// Each of T tokens chooses k experts. Token t with its j-th choice is pair t * k + j. Sorting the pairs by expert gives
// each a row, and `places` [T, k] names those rows. If there are fewer rows than pairs, the last pairs were dropped.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

// For each number below `size`, where the vector `order` has it, or else -1. It is INT64.
Val inverse_of_order(const Val& order, int64_t size);

// The rows of a matrix that `index` names, widened, and zeros where `present` is false.
Val rows_or_zeros(const Val& matrix, const Val& index, const Val& present);

// Of terms [T, k, H], over k.
Val sum_over_choices(const Val& terms);

// [T, H] in FLOAT: the sum of each token's rows, by the weights [T, k].
Val combined_rows(const Val& rows, const Val& places, const std::optional<Val>& weights = {});
// Its gradients, from that of its result.
Val gradient_of_rows(const Val& grad, const Val& places, const std::optional<Val>& weights, int64_t rows);
Val gradient_of_weights(const Val& grad, const Val& places, const Val& rows);

}  // namespace foothill::ops
