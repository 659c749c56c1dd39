// The way of tokens to their experts and back, by a list of each token's choices, with gradients. See routes.h.
#include "lower/values/kinds.h"
#include "ops/composite/option_checks.h"
#include "ops/experts/families.h"
#include "ops/experts/routes.h"

namespace foothill::ops {
namespace {

void require_unpadded(bool padded) {
  if (padded) refuse("paddedMode is true, but Foothill does not have that mode");
}

void token_permute(In tokens, In experts, Int64 kept, bool padded, Out rows, Out places) {
  require_unpadded(padded);
  require_rank(tokens, 2);
  require_rank(experts, 1, 2);
  require_shape(experts, experts.shape_with(0, tokens.size(0)));
  const int64_t pairs = experts.count();
  require_between(kept, -pairs, INT64_MAX);
  const Val order = argsort(experts.flat(), 0, false);
  const Val pair = order.slice(0, 0, kept > 0 ? std::min(kept.value, pairs) : pairs + kept.value);
  places = inverse_of_order(order, pairs).to(kInt32);
  rows = take(tokens, 0, pair / (experts.rank() == 2 ? experts.size(1) : 1));
}

void token_permute_backward(In grad, In places, Int64 k, bool padded, Out out) {
  require_unpadded(padded);
  require_rank(grad, 2);
  require_rank(places, 1, 2);
  require_between(k, 1);
  require_divisor(k, "the size of " + places.name(), places.count());
  out = combined_rows(grad, places.reshape({places.count() / k, k})).to(grad.type());
}

// [T, k]. Without weights, each pair counts as a token.
Val places_by_token(const In& places, OptionalIn weights) {
  require_rank(places, 1);
  if (!weights) return places.unsqueeze(1);
  require_rank(*weights, 2);
  require_count(places, weights->count());
  return places.reshape(weights->shape());
}

void token_unpermute(In rows, In places, OptionalIn weights, bool padded, OptionalInts /*padded_shape*/, Out out) {
  require_unpadded(padded);
  require_rank(rows, 2);
  out = combined_rows(rows, places_by_token(places, weights), weights).to(rows.type());
}

void token_unpermute_backward(OptionalIn rows, In grad, In all_places, OptionalIn weights, bool padded,
                              OptionalInts /*padded_shape*/, Out rows_grad, OptionalOut weights_grad) {
  require_unpadded(padded);
  require_rank(grad, 2);
  const Val places = places_by_token(all_places, weights);
  require_shape(grad, {places.size(0), grad.size(1)});
  const In& like_rows = rows ? *rows : rows_grad;
  require_rank(like_rows, 2);
  require_same_type(like_rows, grad);
  require_shape(like_rows, {like_rows.size(0), grad.size(1)});
  rows_grad = gradient_of_rows(grad, places, weights, like_rows.size(0)).to(grad.type());
  if (!weights) return;
  const Val of_weights = gradient_of_weights(grad, places, needed_by("probs", rows, "permutedTokens"));
  needed_by("probs", weights_grad, "probsGradOut").assign(of_weights);
}

}  // namespace

std::vector<Operator> token_permutations() {
  const Parameter places("sortedIndices", {kInt32});
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "MoeTokenPermute", .parameters = {"tokens", index_tensor("indices"), "numOutTokens", "paddedMode", "permutedTokensOut", {"sortedIndicesOut", {kInt32}}},
       .body = composite("permutedTokensOut = a row of tokens for each of indices, in the stable order of those", token_permute), .computes = kFloats,
       .accepts = {tested({kBFloat16}), presumed(kFloat16And32)},
       .note = "`indices` is [T, k] or [T], and `sortedIndicesOut[t * k + j]` is that pair's row. A positive `numOutTokens` keeps so many "
               "rows, and another drops that many. `paddedMode` is false.",
       .guessed = "a dropped pair keeps the number of its row"},
      {.name = "MoeTokenPermuteGrad", .parameters = {"permutedTokensGrad", places, "numTopk", "paddedMode", "out"},
       .body = composite("out = the gradient of MoeTokenPermute", token_permute_backward), .computes = kFloats,
       .accepts = {like("MoeTokenPermute")},
       .note = "`paddedMode` is false."},
      {.name = "MoeTokenUnpermute", .parameters = {"permutedTokens", places, "probs", "paddedMode", "restoreShape", "out"},
       .body = composite("out[t] = sum(probs[t, j] * permutedTokens[sortedIndices[t * k + j]]) over j", token_unpermute), .computes = kFloats,
       .accepts = {tested({kBFloat16}), presumed(kFloat16And32)},
       .note = "Without `probs`, k is 1. `paddedMode` is false, and `restoreShape` serves that mode alone.",
       .guessed = "where there are fewer rows than pairs, the missing rows count as zeros"},
      {.name = "MoeTokenUnpermuteGrad", .parameters = {"permutedTokens", "unpermutedTokensGrad", places, "probs", "paddedMode", "restoreShape", "permutedTokensGradOut", "probsGradOut"},
       .body = composite("permutedTokensGradOut, probsGradOut = the gradients of MoeTokenUnpermute", token_unpermute_backward), .computes = kFloats,
       .accepts = {like("MoeTokenUnpermute")},
       .note = "`permutedTokens` and `probsGradOut` are needed only with `probs`. `paddedMode` is false.",
       .guessed = "a row that several pairs name gets the gradient of the last"},
  });
  // clang-format on
}

}  // namespace foothill::ops
