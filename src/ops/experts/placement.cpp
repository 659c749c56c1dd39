// Experts that are spread over devices: which copy a token goes to, and the order of the tokens that arrive.
#include "lower/values/kinds.h"
#include "ops/composite/option_checks.h"
#include "ops/experts/families.h"
#include "ops/experts/routes.h"

namespace foothill::ops {
namespace {

void re_routing(In tokens, In counts, OptionalIn scales, Int64 count_type, Int64 index_type, Out rows,
                OptionalOut row_scales, Out index, Out expert_counts) {
  require_rank(tokens, 2);
  require_rank(counts, 2);
  require_not_empty(counts);
  kPlugInLimits.note_if_above("the last size of " + tokens.name(), tokens.size(1), 16383);
  kPlugInLimits.note_if_above(index_type.name, require_between(index_type, 0, 1), 0);
  if (require_between(count_type, 0, 1) == 0) kPlugInLimits.note(fmt::format("{} is 0", count_type.name), "it is 1");

  // The plug-in's tests send counts that do not add up to the tokens, so that is no fault.
  const int64_t experts = counts.size(1);
  const Val run = sorted_rank(scan(Primitive::kAdd, counts.flat().to(kInt64), 0), positions(tokens.size(0)), true);
  const Val order = argsort(where(run < counts.count(), fmod(run, experts), experts), 0, false);
  rows = take(tokens, 0, order);
  index = (index_type == 0 ? order : inverse_of_order(order, order.count())).to(kInt32);
  const Val sizes = sum(counts, {0}).squeeze({0});
  expert_counts = count_type == 0 ? scan(Primitive::kAdd, sizes, 0) : sizes;
  if (!scales) return;
  require_shape(*scales, {tokens.size(0)});
  needed_by(scales->name(), row_scales, "permutedPerTokenScalesOut") = take(*scales, 0, order);
}

Val unpruned(const In& experts, OptionalIn given_weights, OptionalIn given_thresholds, OptionalIn active) {
  if (!given_weights && !given_thresholds && !active) return constant(1, kFloat).broadcast(experts.shape());
  const In& weights = needed_by("pruning", given_weights, "expertScales");
  const In& thresholds = needed_by("pruning", given_thresholds, "pruningThreshold");
  require_same_shape(weights, experts);
  require_shape(thresholds, thresholds.rank() == 2 ? Shape{1, experts.size(1)} : Shape{experts.size(1)});
  Val kept = weights.widened() >= thresholds * sum(weights.widened(), {1});
  if (!active) return kept;
  require_shape(*active, {experts.size(0)});
  return where(active->unsqueeze(1), kept, 0);
}

void update_expert(In experts, In table, OptionalIn weights, OptionalIn thresholds, OptionalIn active, Int64 rank,
                   Int64 ranks, Int64 mode, Out copies, Out mask) {
  require_rank(experts, 2);
  require_rank(table, 2);
  require_not_empty(table);
  kPlugInLimits.note_if_above("the number of tokens", experts.size(0), 512);
  kPlugInLimits.note_if_above("the number of choices of a token", experts.size(1), 16);
  kPlugInLimits.note_if_above("the number of experts", table.size(0), 1023);
  const bool by_rank = require_between(mode, 0, 1) == 0;
  if (by_rank) {
    kPlugInLimits.note_if_above(ranks.name, require_between(ranks, 2), 768);
    require_between(rank, 0, ranks - 1);
  }
  const Val count = take(table.at(1, 0), 0, experts).to(kInt64);
  const Val turn =
      by_rank ? rank.value / ((count + (ranks.value - 1)) / count) : fmod(positions_along(experts, 0), count);
  copies = pick(table, {{0, experts}, {1, turn + 1}}).to(experts.type());
  mask = unpruned(experts, weights, thresholds, active).to(kBool);
}

}  // namespace

std::vector<Operator> expert_placement() {
  std::vector<Chip> before_a3 = chips_before_a2();
  before_a3.push_back(Chip::kA2);
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "MoeReRouting", .parameters = {"tokens", index_tensor("expertTokenNumPerRank"), {"perTokenScales", {kFloat}}, "expertTokenNumType", "idxType", "permutedTokensOut", {"permutedPerTokenScalesOut", {kFloat}}, {"permutedTokenIdxOut", {kInt32}}, index_tensor("expertTokenNumOut")},
       .body = composite("permutedTokensOut = tokens, which lie by rank and then by expert, by expert and then by rank", re_routing),
       .computes = kHalves | kInt8, .accepts = {tested({kFloat16}), documented(kHalves | kInt8)},
       .note = "`permutedTokenIdxOut` has the old place of each row, or with an `idxType` of 1 the new place of each token. "
               "`expertTokenNumOut` has each expert's count, or with an `expertTokenNumType` of 0 their running sums.",
       .limits = "By the plug-in's documents, a token has fewer than 16,384 elements, `expertTokenNumType` is 1 and `idxType` is 0. "
                 "The counts are positive and add up to the tokens, which is not checked.",
       .guessed = "tokens beyond the counts stay last", .missing_on = chips_before_a2()},
      {.name = "MoeUpdateExpert", .parameters = {"expertIds", {"eplbTable", {kInt32}}, {"expertScales", kFloats}, {"pruningThreshold", {kFloat}}, {"activeMask", {kBool}}, "localRankId", "worldSize", "balanceMode", "balancedExpertIds", {"balancedActiveMask", {kBool}}},
       .body = composite("balancedExpertIds = one of the copies that eplbTable lists for each of expertIds", update_expert),
       .computes = kIndexTypes, .accepts = {tested({kInt32}).on({Chip::kA3}), documented(kIndexTypes).on({Chip::kA3})},
       .note = "A row of the table has a count, and then so many copies. Mode 0 takes copy `localRankId` / ceil(`worldSize` / count), and mode 1 "
               "takes the token's index modulo the count. The mask is false for an inactive token, and for a scale below `pruningThreshold` "
               "times the sum of its token's.",
       .limits = "By the plug-in's documents, there are at most 512 tokens, 16 choices for each, 1,023 experts and 768 ranks.",
       .missing_on = before_a3},
  });
  // clang-format on
}

}  // namespace foothill::ops
