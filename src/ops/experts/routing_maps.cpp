// The way of tokens to their experts and back, by a map [T, E] that marks each token's choices, with gradients.
//
// Either every token has k choices, and routes.h applies. Or with dropAndPad each expert has one number of rows, its
// capacity, and the indices [E, capacity] name the token of each row.
#include "lower/values/kinds.h"
#include "ops/composite/option_checks.h"
#include "ops/experts/families.h"
#include "ops/experts/routes.h"

namespace foothill::ops {
namespace {

Val marks_of(const In& map) { return map.to(kBool).to(kInt32); }

// [T, k], in rising order. A token that has another number of choices is a fault.
Val marked_experts(const In& map, int64_t k) {
  if (k > map.size(1)) refuse("{}, but there are {} rows for each token", shape_text(map), k);
  const Val marks = marks_of(map);
  const Val experts = where(equal(sum(marks, {1}), k), first_in_order(marks, 1, true, k), -1);
  return in_memory(take(positions(map.size(1)), 0, experts));
}

// The indices, in a row for each of `count` tokens or experts.
Val shared_among(const In& indices, int64_t count, std::string_view owners) {
  require_rank(indices, 1);
  if (count == 0 ? indices.count() > 0 : indices.count() % count != 0)
    refuse("{}, but its size must be a multiple of the number of {}, {}", shape_text(indices), owners, count);
  return indices.reshape({count, count == 0 ? 0 : indices.count() / count});
}

// [E, capacity] out of [T, E].
Val entries_of_rows(const Val& by_token, const Val& tokens) { return pick(transposed(by_token), {{1, tokens}}); }

// [T, H] in FLOAT: the sum of the rows that belong to each token.
Val sums_by_token(const Val& rows, const Val& token_of_row, int64_t tokens) {
  Val sums = zeros({tokens, rows.size(1)}, kFloat);
  accumulate(take(sums, 0, token_of_row), rows.widened());
  return sums;
}

void permute_by_map(In tokens, In map, OptionalIn weights, Int64 wanted, bool pads, Out rows, OptionalOut row_weights,
                    Out indices) {
  require_rank(tokens, 2);
  require_rank(map, 2);
  require_shape(map, {tokens.size(0), map.size(1)});
  if (weights) require_same_shape(*weights, map);
  const int64_t owners = map.size(pads ? 1 : 0);
  const int64_t share = require_between(wanted, 0, map.count()) / std::max<int64_t>(owners, 1);
  const auto store_rows = [&](const Val& token_of_row, const auto& weight_of_row) {
    rows = take(tokens, 0, token_of_row);
    if (weights) needed_by("probs", row_weights, "permutedProbsOut") = weight_of_row();
  };
  if (pads) {
    const Val chosen = first_in_order(transposed(marks_of(map)), 1, true, share);
    indices = chosen.flat().to(kInt32);
    return store_rows(chosen.flat(), [&] { return entries_of_rows(*weights, chosen).flat(); });
  }
  const Val experts = marked_experts(map, share);
  const Val order = argsort(experts.flat(), 0, false);
  indices = inverse_of_order(order, order.count()).to(kInt32);
  store_rows(order / share, [&] { return take(pick(*weights, {{1, experts}}).flat(), 0, order); });
}

void permute_by_map_backward(In grad, OptionalIn weights_grad, In indices, In map, Int64 experts, Int64 tokens,
                             bool pads, Out tokens_grad, OptionalOut map_grad) {
  require_shape(map, {tokens, experts});
  const Val shares = pads ? shared_among(indices, experts, "experts") : shared_among(indices, tokens, "tokens");
  require_rank(grad, 2);
  require_shape(grad, {indices.count(), grad.size(1)});
  tokens_grad = (pads ? sums_by_token(grad, indices, tokens) : combined_rows(grad, shares)).to(grad.type());
  if (!weights_grad) return;
  require_same_shape(*weights_grad, indices);
  const Val spread = zeros(map.shape(), weights_grad->type());
  if (pads) {
    store(entries_of_rows(spread, shares), weights_grad->reshape(shares.shape()));
  } else {
    store(pick(spread, {{1, marked_experts(map, shares.size(1))}}), take(*weights_grad, 0, shares));
  }
  needed_by(weights_grad->name(), map_grad, "probsGradOut") = spread;
}

// Returns the number of tokens.
int64_t checked_restoration(const Ints& shape, const In& matrix, OptionalIn map, OptionalIn weights) {
  require_length(shape, {2});
  require_rank(matrix, 2);
  const int64_t tokens = require_between(shape[0], 0);
  require_between(shape[1], matrix.size(1), matrix.size(1));
  for (OptionalIn by_token : {map, weights}) {
    if (!by_token) continue;
    require_rank(*by_token, 2);
    require_shape(*by_token, {tokens, (map ? *map : *weights).size(1)});
  }
  return tokens;
}

void unpermute_by_map(In rows, In indices, OptionalIn map, OptionalIn weights, bool pads, Ints shape, Out out,
                      Out row_of_term, Out token_of_term, OptionalOut term_weights) {
  const int64_t tokens = checked_restoration(shape, rows, map, weights);
  require_shape(indices, {rows.size(0)});
  std::optional<Val> chosen;
  if (pads) {
    if (weights) chosen = entries_of_rows(*weights, shared_among(indices, weights->size(1), "experts")).flat();
    const Val terms = chosen ? rows.widened() * chosen->widened().unsqueeze(1) : rows.widened();
    out = sums_by_token(terms, indices, tokens).to(rows.type());
    const Val order = argsort(indices, 0, false);
    row_of_term = order.to(kInt32);
    token_of_term = take(indices, 0, order);
  } else {
    const Val places = shared_among(indices, tokens, "tokens");
    if (weights) chosen = pick(*weights, {{1, marked_experts(needed_by("probs", map, "routingMap"), places.size(1))}});
    out = combined_rows(rows, places, chosen).to(rows.type());
    row_of_term = Val(indices);
    token_of_term = (positions(indices.count()) / places.size(1)).to(kInt32);
  }
  if (chosen) needed_by("probs", term_weights, "permutedProbsOut") = chosen->flat();
}

void unpermute_by_map_backward(In grad, In row_of_term, In token_of_term, OptionalIn map, OptionalIn rows,
                               OptionalIn weights, bool pads, Ints shape, Out rows_grad, OptionalOut weights_grad) {
  const int64_t tokens = checked_restoration(shape, grad, map, weights);
  require_shape(grad, {tokens, grad.size(1)});
  require_rank(row_of_term, 1);
  require_same_shape(token_of_term, row_of_term);
  const int64_t count = row_of_term.count();
  const auto token_of_row = [&] {
    Val found = zeros({count}, kInt32);
    store(take(found, 0, row_of_term), token_of_term);
    return found;
  };
  if (!weights) {
    if (pads) return rows_grad = take(grad, 0, token_of_row());
    return rows_grad = gradient_of_rows(grad, shared_among(row_of_term, tokens, "tokens"), {}, count).to(grad.type());
  }
  require_shape(needed_by("probs", rows, "permutedTokens"), {count, grad.size(1)});
  const Val spread = zeros(weights->shape(), kFloat);
  if (pads) {
    const Val token = token_of_row();
    const Val shares = token.reshape(shared_among(row_of_term, weights->size(1), "experts").shape());
    const Val of_rows = take(grad, 0, token).widened();
    rows_grad = (of_rows * entries_of_rows(*weights, shares).reshape({count, 1}).widened()).to(grad.type());
    accumulate(entries_of_rows(spread, shares), sum(of_rows * rows->widened(), {1}).reshape(shares.shape()));
  } else {
    const Val places = shared_among(row_of_term, tokens, "tokens");
    const Val experts = marked_experts(needed_by("probs", map, "routingMap"), places.size(1));
    rows_grad = gradient_of_rows(grad, places, pick(*weights, {{1, experts}}), count).to(grad.type());
    store(pick(spread, {{1, experts}}), gradient_of_weights(grad, places, *rows));
  }
  needed_by("probs", weights_grad, "probsGradOut").assign(spread);
}

}  // namespace

std::vector<Operator> routing_maps() {
  const Parameter map("routingMap", {kBool, kInt8});
  const auto int32 = [](const char* name) { return Parameter(name, {kInt32}); };
  constexpr const char* kBadRoute = "an index is out of range, or routingMap does not mark k experts for each token";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "MoeTokenPermuteWithRoutingMap", .parameters = {"tokens", map, "probs", "numOutTokens", "dropAndPad", "permutedTokensOut", "permutedProbsOut", int32("sortedIndicesOut")},
       .body = composite("permutedTokensOut, permutedProbsOut = for each expert in turn, the tokens and probs that routingMap marks", permute_by_map),
       .computes = kFloats, .accepts = {like("MoeTokenPermute")},
       .note = "The map is [T, E]. Each token has k = `numOutTokens` / T marks, and `sortedIndicesOut[t * k + j]` is that pair's row. With "
               "`dropAndPad` each expert instead gets `numOutTokens` / E rows, from its marked tokens and then the others, and "
               "`sortedIndicesOut` has the token of each row.",
       .fault = kBadRoute},
      {.name = "MoeTokenPermuteWithRoutingMapGrad", .parameters = {"permutedTokensGrad", "permutedProbsGrad", int32("sortedIndices"), map, "expertsNum", "tokensNum", "dropAndPad", "tokensGradOut", "probsGradOut"},
       .body = composite("tokensGradOut, probsGradOut = the gradients of MoeTokenPermuteWithRoutingMap", permute_by_map_backward),
       .computes = kFloats, .accepts = {like("MoeTokenPermute")}, .fault = kBadRoute},
      {.name = "MoeTokenUnpermuteWithRoutingMap", .parameters = {"permutedTokens", int32("sortedIndices"), map, "probs", "dropAndPad", "restoreShape", "out", int32("outIndex"), int32("permutedTokenIdOut"), "permutedProbsOut"},
       .body = composite("out[t] = sum(probs[t, the row's expert] * row) over the permutedTokens of t", unpermute_by_map),
       .computes = kFloats, .accepts = {like("MoeTokenUnpermute")},
       .note = "`sortedIndices` is from MoeTokenPermuteWithRoutingMap, and `restoreShape` is the shape of `out`. `outIndex` and "
               "`permutedTokenIdOut` have the row and the token of each term, by token. `permutedProbsOut` has their `probs` by token, or "
               "with `dropAndPad` by row.",
       .guessed = "`outIndex` and `permutedTokenIdOut` without `dropAndPad`", .fault = kBadRoute},
      {.name = "MoeTokenUnpermuteWithRoutingMapGrad", .parameters = {"unpermutedTokensGrad", int32("outIndex"), int32("permutedTokenId"), map, "permutedTokens", "probs", "dropAndPad", "restoreShape", "permutedTokensGradOut", "probsGradOut"},
       .body = composite("permutedTokensGradOut, probsGradOut = the gradients of MoeTokenUnpermuteWithRoutingMap", unpermute_by_map_backward),
       .computes = kFloats, .accepts = {like("MoeTokenUnpermute")},
       .note = "Without `dropAndPad`, `outIndex` is its `sortedIndices`, and `permutedTokenId` is not read.",
       .fault = kBadRoute},
  });
  // clang-format on
}

}  // namespace foothill::ops
