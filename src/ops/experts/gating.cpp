// Gates: each token's choice of experts, and its weights for them.
#include <limits>

#include "lower/values/kinds.h"
#include "ops/composite/fields.h"
#include "ops/composite/option_checks.h"
#include "ops/elementwise/formulas.h"
#include "ops/experts/families.h"
#include "ops/rows/softmax.h"

namespace foothill::ops {
namespace {

// How logits become scores, and the chosen scores weights.
struct Weighing {
  Int64 renorm{};
  Int64 norm_type{};
  Double factor;
  Double eps;

  bool by_sigmoid() const { return require_between(norm_type, 0, 1) == 1; }
  bool normalizes() const {
    kPlugInLimits.note_if_above(renorm.name, require_between(renorm, 0, 1), 0);
    return by_sigmoid() || renorm == 1;
  }
};

struct Gating : Weighing {
  In x;
  std::optional<In> bias;
  std::optional<In> token_ids;
  std::optional<In> experts_of_id;
  Int64 k{};
  Int64 kept_groups{};
  Int64 groups{};
  Int64 group_mode{};
  bool wants_scores = false;
  Out weights;
  Out experts;
  std::optional<Out> scores;
};

// Returns the size of a group.
int64_t checked_groups(const Gating& given) {
  const int64_t experts = given.x.size(1);
  require_between(given.groups, 1, std::max<int64_t>(experts, 1));
  require_divisor(given.groups, "the number of experts", experts);
  const int64_t size = experts / given.groups;
  require_between(given.k, 1, require_between(given.kept_groups, 1, given.groups) * size);
  require_between(given.group_mode, 0, size > 1 || given.kept_groups == given.groups ? 1 : 0);
  if (size <= 2) kPlugInLimits.note(fmt::format("the size of a group of experts is {}", size), "it is above 2");
  kPlugInLimits.note_if_above("the number of experts, with each group padded to a multiple of 32,",
                              product((size + 31) / 32 * 32, given.groups), 2048);
  return size;
}

Val best_experts(const Gating& given, const Val& scores, int64_t group_size) {
  Val merit = given.bias ? scores + given.bias->widened() : scores;
  if (given.kept_groups < given.groups) {
    const Val grouped = in_memory(merit).split(1, given.groups, group_size);
    const Val of_group = given.group_mode == 0 ? largest(grouped, {2})
                                               : sum(pick(grouped, {{2, first_in_order(grouped, 2, true, 2)}}), {2});
    const Val kept = zeros(of_group.shape(), kFloat);
    store(pick(kept, {{1, first_in_order(of_group, 1, true, given.kept_groups)}}), kept.number(1));
    merit = select(kept, grouped, -std::numeric_limits<double>::infinity()).reshape(scores.shape());
  }
  return first_in_order(merit, 1, true, given.k);
}

Val hashed_experts(const Gating& given) {
  const In& ids = needed_by("tid2eid", given.token_ids, "inputIds");
  const In& table = needed_by("inputIds", given.experts_of_id, "tid2eid");
  require_shape(ids, {given.x.size(0)});
  require_rank(table, 2);
  require_shape(table, {table.size(0), given.k});
  return take(table, 0, ids);
}

void gating_top_k(const Gating& given) {
  const In& x = given.x;
  require_rank(x, 2);
  if (given.bias) {
    require_same_type(*given.bias, x);
    require_shape(*given.bias, {x.size(1)});
  }
  const int64_t group_size = checked_groups(given);
  const Val scores = stored_copy(given.by_sigmoid() ? sigmoid(x.widened()) : softmax_of(x.widened(), {-1}));
  if (given.wants_scores) needed_by("outFlag", given.scores, "normOut") = scores;
  const Val experts =
      given.token_ids || given.experts_of_id ? hashed_experts(given) : best_experts(given, scores, group_size);
  const Val chosen = pick(scores, {{1, experts}});
  const Val shares = given.normalizes() ? chosen / (sum(chosen, {1}) + given.eps.to(kFloat)) : chosen;
  given.weights = (shares * given.factor.to(kFloat)).to(x.type());
  given.experts = experts.to(kInt32);
}

void gating_top_k_backward(In scores, In grad, In experts, Int64 renorm, Int64 norm_type, Double factor, Double eps,
                           Out out) {
  require_rank(scores, 2);
  require_rank(grad, 2);
  require_shape(grad, {scores.size(0), grad.size(1)});
  require_same_shape(experts, grad);
  const Weighing weighing{renorm, norm_type, factor, eps};
  const Val chosen = pick(scores, {{1, experts}});
  Val of_chosen = grad.widened() * factor.to(kFloat);
  if (weighing.normalizes()) {
    const Val whole = sum(chosen, {1}) + eps.to(kFloat);
    of_chosen = (of_chosen - sum(of_chosen * chosen, {1}) / whole) / whole;
  }
  const Val of_scores = zeros(scores.shape(), kFloat);
  accumulate(pick(of_scores, {{1, experts}}), of_chosen);
  const Val slope = weighing.by_sigmoid() ? of_scores * (1 - scores) : of_scores - sum(of_scores * scores, {-1});
  out = (slope * scores).to(grad.type());
}

// Softmax keeps the order of the logits, so those are sorted. Returns the choice.
Val store_likeliest(const In& x, OptionalIn finished, Int64 k, const Out& experts) {
  require_rank(x, 2, 3);
  require_between(k, 1, x.size(-1));
  kPlugInLimits.note_if_above(k.name, k, 1024);
  Val best = first_in_order(x, -1, true, k);
  if (finished) require_shape(*finished, shape_of(Dims(x.shape()).first(x.rank() - 1)));
  experts = (finished ? where(finished->unsqueeze(-1), x.size(-1), best) : best).to(kInt32);
  return best;
}

// The softmax of whole rows, at the chosen places alone.
Val chosen_probabilities(const In& x, const Val& best) {
  const Val top = pick(x, {{-1, best.slice(-1, 0, 1)}}).widened();
  return exp(pick(x, {{-1, best}}).widened() - top) / sum(exp(x.widened() - top), {-1});
}

void gating_top_k_softmax(In x, OptionalIn finished, Int64 k, Out weights, Out experts, Out row_index) {
  const Val best = store_likeliest(x, finished, k, experts);
  weights = chosen_probabilities(x, best).to(x.type());
  const Val token = positions_in(best.shape_with(-1, 1));
  row_index = (positions(k) * token.count() + token).to(kInt32);
}

void gating_top_k_softmax_v2(In x, OptionalIn finished, Int64 k, Int64 renorm, bool wants_softmax, Out weights,
                             Out experts, OptionalOut softmax) {
  const Val best = store_likeliest(x, finished, k, experts);
  if (require_between(renorm, 0, 1) == 1) {
    if (wants_softmax) refuse("outputSoftmax is true, but with a renorm of 1 there is no softmax of whole rows");
    return weights = softmax_of(pick(x, {{-1, best}}).widened(), {-1}).to(x.type());
  }
  weights = chosen_probabilities(x, best).to(x.type());
  if (wants_softmax) needed_by("outputSoftmax", softmax, "softmaxOut") = softmax_of(x.widened(), {-1});
}

}  // namespace

std::vector<Operator> expert_gating() {
  using G = Gating;
  const Fields<G> v1{{&G::x, "x"},
                     {&G::bias, "bias"},
                     {&G::k, "k"},
                     {&G::kept_groups, "kGroup"},
                     {&G::groups, "groupCount"},
                     {&G::group_mode, "groupSelectMode"},
                     {&G::renorm, "renorm"},
                     {&G::norm_type, "normType"},
                     {&G::wants_scores, "outFlag"},
                     {&G::factor, "routedScalingFactor"},
                     {&G::eps, "eps"},
                     {&G::weights, "yOut"},
                     {&G::experts, "expertIdxOut", {kInt32}},
                     {&G::scores, "normOut", {kFloat}}};
  const auto v2 = with_fields_before<G>(
      "k", v1, {{&G::token_ids, "inputIds", kIndexTypes}, {&G::experts_of_id, "tid2eid", kIndexTypes}});
  const Parameter finished("finished", {kBool});
  const Parameter experts("expertIdxOut", {kInt32});
  constexpr const char* kGating =
      "normOut = softmax(x) or sigmoid(x); expertIdxOut = the k best by normOut + bias; yOut = their scores, scaled";
  constexpr const char* kGatingLimits =
      "By the plug-in's documents, `renorm` is 0, a group has more than 2 experts, and there are at most 2,048 experts "
      "when each group is padded to a multiple of 32.";
  constexpr const char* kSoftmax = "yOut, expertIdxOut = topk(softmax(x), k)";
  constexpr const char* kSoftmaxLimits = "By the plug-in's documents, `k` is at most 1,024.";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "MoeGatingTopK", .body = composite(kGating, gating_top_k, v1), .computes = kFloats,
       .accepts = {tested(kFloats), documented(kFloats)},
       .note = "`normType` is 0 for softmax and 1 for sigmoid. Only the `kGroup` best of `groupCount` groups take part, judged by their "
               "best expert, or with a `groupSelectMode` of 1 their two best. The lower index wins a tie. With sigmoid or a `renorm` of 1, "
               "the chosen scores are divided by their sum + `eps`. `normOut` is written only with `outFlag`.",
       .limits = kGatingLimits, .guessed = "a `renorm` of 1, which is as vLLM uses it", .missing_on = chips_before_a2()},
      {.name = "MoeGatingTopKV2", .body = composite(kGating, gating_top_k, v2), .computes = kFloats,
       .accepts = {documented(kFloats)},
       .note = "It is MoeGatingTopK, but with `inputIds` the experts are `tid2eid[inputIds]`.",
       .limits = kGatingLimits, .guessed = "that such experts are weighed as chosen ones are", .missing_on = chips_before_a2()},
      {.name = "MoeGatingTopKBackward", .parameters = {"xNorm", {"gradY", kFloats}, {"expertIdx", {kInt32}}, "renorm", "normType", "routedScalingFactor", "eps", {"gradX", kFloats}},
       .body = composite("gradX = the gradient of MoeGatingTopK", gating_top_k_backward), .computes = {kFloat},
       .accepts = {presumed({kFloat})},
       .note = "`xNorm` is its `normOut`. `gradX` has the type of `gradY`.",
       .limits = "By the plug-in's documents, `renorm` is 0."},
      {.name = "MoeGatingTopKSoftmax", .parameters = {"x", finished, "k", "yOut", experts, {"rowIdxOut", {kInt32}}},
       .body = composite(kSoftmax, gating_top_k_softmax), .computes = kFloats,
       .accepts = {tested(kFloat16And32), documented(kFloats)},
       .note = "The rank is 2 or 3. The experts of a `finished` row are all the number of experts. Of T rows, `rowIdxOut[t, j]` is j * T + t.",
       .limits = kSoftmaxLimits},
      {.name = "MoeGatingTopKSoftmaxV2", .parameters = {"x", finished, "k", "renorm", "outputSoftmax", "yOut", experts, {"softmaxOut", {kFloat}}},
       .body = composite(kSoftmax, gating_top_k_softmax_v2), .computes = kFloats,
       .accepts = {tested(kFloat16And32), like("MoeGatingTopKSoftmax")},
       .note = "As MoeGatingTopKSoftmax. With a `renorm` of 1 the softmax is of the chosen logits alone. `softmaxOut` is written only "
               "with `outputSoftmax`.",
       .limits = kSoftmaxLimits},
  });
  // clang-format on
}

}  // namespace foothill::ops
