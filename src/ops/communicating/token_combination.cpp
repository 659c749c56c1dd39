// Tokens on their way back from the ranks that have their experts.
#include "ops/communicating/families.h"
#include "ops/communicating/token_routes.h"
#include "ops/composite/option_checks.h"
#include "ops/experts/routes.h"
#include "ops/rows/norms.h"

namespace foothill::ops {
namespace {

struct TokenCombination : TokenRoutes {
  In ordinals;
  In ends;
  In weights;
  std::optional<In> tensor_counts;
  std::optional<In> row_weights;
  std::optional<In> shared_x;
  std::optional<In> original_x;
  std::optional<In> x_factors;
  std::optional<In> vector_factors;
  std::optional<In> vectors;
  Int64 out_type{};
  Int64 comm_quant_mode{};
  Int64 list_type{};
  Out y;
  // Of the forms that end in a norm.
  In residual;
  In gamma;
  Float epsilon;
  Out rstd;
  Out normalized;
};

void check_combination(const TokenCombination& given, const RouteSizes& sizes) {
  const Shape shape{sizes.tokens, given.x.size(1)};
  require_shape(given.x, given.x.shape_with(0, sizes.rows));
  require_same_shape(given.weights, given.expert_ids);
  if (given.ordinals.shape() != given.expert_ids.shape())
    require_vector_of_at_least(given.ordinals, given.expert_ids.count());
  require_vector_of_at_least(given.ends, sizes.experts * given.ranks);
  for (const Int64 option : {given.out_type, given.list_type}) require_between(option, 0, 0);
  if (given.comm_quant_mode != 0) refuse("commQuantMode is not 0, but Foothill lacks quantised communication");
  if (given.shared_x) {
    require_same_type(*given.shared_x, given.x);
    require_rank(*given.shared_x, 2, 3);
    require_shape(*given.shared_x, given.shared_x->shape_with(-1, shape[1]));
    require_count(*given.shared_x, count_of(shape));
  }
}

// [tokens, choices + shared experts]. The dispatch gives those of the choices, and a shared expert gets the tokens in
// turn.
Val ordinals_of_pairs(const TokenCombination& given, const RouteSizes& sizes, const Val& slots) {
  const Shape& shape = given.expert_ids.shape();
  Val chosen = given.ordinals.flat().slice(0, 0, count_of(shape)).reshape(shape).to(kInt64);
  if (sizes.shared_experts == 0) return chosen;
  const Val is_sent = is_routed(slots.slice(1, sizes.choices, sizes.shared_experts)).to(kInt64);
  return concatenate({chosen, scan(Primitive::kAdd, is_sent, 0) - 1}, 1);
}

// In FLOAT, from the experts that are on ranks.
Val sums_from_ranks(const TokenCombination& given, const RouteSizes& sizes) {
  const Val slots = slots_of_pairs(given, sizes);
  const Val experts = own_experts_of_pairs(given, sizes, slots);
  const Val ordinals = of_all_tokens(given, sizes, ordinals_of_pairs(given, sizes, slots));
  const Val weights = weights_of_pairs(sizes, of_all_tokens(given, sizes, given.weights));

  const int64_t ranks = given.ranks;
  const Val present = experts < sizes.experts;
  const Val senders = positions_along(experts, 0) / sizes.most_tokens;
  const std::array<Padding, 1> one_before{{{1, 0}}};
  const Val starts = pad(given.ends.slice(0, 0, sizes.experts * ranks).to(kInt64), one_before, zero(kInt64));
  const Val rows = in_memory(take(starts, 0, where(present, experts * ranks + senders, 0)) + ordinals);
  // The weight of a masked pair may be anything.
  const Val terms = rows_or_zeros(given.x, rows, present) * in_memory(where(present, weights, 0)).unsqueeze(-1);
  return reduce_scatter(given.group, sum_over_choices(terms)).slice(0, 0, sizes.tokens);
}

// Likewise from the copy experts, which give the token back, and the constant ones.
Val sums_from_special_experts(const TokenCombination& given, const RouteSizes& sizes) {
  const auto checked = [&](const std::optional<In>& x, const char* name, const char* reason, int64_t rows) {
    const In& present = needed_by(reason, x, name);
    require_same_type(present, given.x);
    require_shape(present, given.x.shape_with(0, rows));
    return present.widened();
  };
  const Val x = checked(given.original_x, "oriX", "a copy or constant expert", sizes.tokens).unsqueeze(1);
  const int64_t first_copy = given.experts + given.zero_experts;
  const Val ids = where(active_choices(given), given.expert_ids.to(kInt64), 0);
  Val results = x;
  if (given.constant_experts > 0) {
    const Val which = ids - (first_copy + given.copy_experts);
    const auto chosen = [&](const std::optional<In>& table, const char* name) {
      const Val row = min(max(which, 0), given.constant_experts - 1);
      return take(checked(table, name, "a constant expert", given.constant_experts), 0, row);
    };
    const Val mixed = chosen(given.x_factors, "constExpertAlpha1") * x +
                      chosen(given.vector_factors, "constExpertAlpha2") * chosen(given.vectors, "constExpertV");
    results = where((which >= 0).unsqueeze(-1), mixed, x);
  }
  return sum_over_choices(where((ids >= first_copy).unsqueeze(-1), results * given.weights.unsqueeze(-1), 0));
}

// [tokens, width], in FLOAT.
Val combined_tokens(const TokenCombination& given) {
  const RouteSizes sizes = checked_route_sizes(given);
  check_combination(given, sizes);
  Val sums = sums_from_ranks(given, sizes);
  if (given.copy_experts + given.constant_experts > 0) sums = sums + sums_from_special_experts(given, sizes);
  return given.shared_x ? sums + given.shared_x->reshape(sums.shape()).widened() : sums;
}

void moe_distribute_combine(const TokenCombination& given) { given.y = combined_tokens(given).to(given.x.type()); }

void moe_distribute_combine_add_rms_norm(const TokenCombination& given) {
  const Val sums = combined_tokens(given).unsqueeze(1);
  for (const In& x : {given.residual, given.gamma}) require_same_type(x, given.x);
  require_shape(given.residual, sums.shape());
  require_shape(given.gamma, {sums.size(2)});
  kPlugInLimits.note_if_above("the number of choices", given.expert_ids.size(1), 8);
  kPlugInLimits.note_if_above(given.shared_ranks.name, given.shared_ranks, 0);
  const Val x = in_memory((sums + given.residual.widened()).to(given.x.type()));
  const RmsNormalized result = rms_normalized(x, {2}, given.gamma, given.epsilon);
  given.y = x;
  given.rstd = result.rstd;
  given.normalized = result.value.to(x.type());
}

}  // namespace

std::vector<Operator> token_combinations() {
  using C = TokenCombination;
  const auto fields = [](const char* ordinals) {
    constexpr const char* kQuantizedRows = "quantised rows";
    return with_group_fields<C>("globalBs", {{&C::x, "expandX"},
                                             {&C::expert_ids, "expertIds", {kInt32}},
                                             {&C::ordinals, ordinals, {kInt32}},
                                             {&C::ends, "epSendCounts", {kInt32}},
                                             {&C::weights, "expertScales", {kFloat}},
                                             {&C::tensor_counts, "tpSendCounts", {kInt32}},
                                             {&C::mask, "xActiveMask", {kBool}},
                                             {"activationScale", kQuantizedRows},
                                             {"weightScale", kQuantizedRows},
                                             {"groupList", kQuantizedRows},
                                             {&C::row_weights, "expandScales", {kFloat}},
                                             {&C::all_tokens, "globalBs"},
                                             {&C::out_type, "outDtype"},
                                             {&C::comm_quant_mode, "commQuantMode"},
                                             {&C::list_type, "groupListType"},
                                             {&C::y, "x"}});
  };
  const auto with_special_tensors = [](const Fields<C>& version) {
    return with_fields_before<C>("groupEp", version,
                                 {{"elasticInfo", kLeavingRanks},
                                  {&C::original_x, "oriX"},
                                  {&C::x_factors, "constExpertAlpha1"},
                                  {&C::vector_factors, "constExpertAlpha2"},
                                  {&C::vectors, "constExpertV"}});
  };
  auto v2 = with_fields_before<C>("groupEp", fields("assistInfoForCombine"), {{&C::shared_x, "sharedExpertX"}});
  v2 = with_fields_before<C>("x", v2, {{&C::algorithm, "commAlg"}});
  const auto v3 = with_special_tensors(with_special_experts("x", v2));
  const auto v4 = with_fields_before<C>("groupEp", v3, {{"performanceInfo", kWaitingTimes}});
  auto norm = with_fields_before<C>("tpSendCounts", v2, {{&C::residual, "residualX"}, {&C::gamma, "gamma"}});
  norm =
      with_fields_before<C>("x", norm, {{&C::epsilon, "normEps"}, {&C::normalized, "y"}, {&C::rstd, "rstd", {kFloat}}});

  const auto body = [](const Fields<C>& version) {
    return composite("x = the sum of each token's rows of every rank's expandX, by expertScales",
                     moe_distribute_combine, version);
  };
  const auto norm_body = [](const Fields<C>& version) {
    return composite("x = the tokens' sums + residualX; rstd = 1 / sqrt(mean(x * x) + normEps); y = x * rstd * gamma",
                     moe_distribute_combine_add_rms_norm, version);
  };
  constexpr const char* kMasked = "a masked choice adds nothing";
  constexpr const char* kNormLimits = "As MoeDistributeCombineV2, but with at most 8 choices and no shared ranks.";
  constexpr const char* kFault = "expertIds names no expert, or the counts are not those that the dispatch gave";
  // clang-format off
  std::vector<Operator> table = only_on({Chip::kA2, Chip::kA3}, {
      {.name = "MoeDistributeCombine", .body = body(fields("expandIdx")), .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "The way back from MoeDistributeDispatch. A shared expert's row has a weight of 1. `commQuantMode` is 0.",
       .limits = kFirstRouteLimits, .guessed = kMasked, .fault = kFault},
      {.name = "MoeDistributeCombineV2", .body = body(v2), .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "As MoeDistributeCombine, and adds `sharedExpertX`.", .limits = kRouteLimits, .guessed = kMasked, .fault = kFault},
      {.name = "MoeDistributeCombineV3", .body = body(v3), .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "As MoeDistributeCombineV2. A zero expert gives 0, a copy expert the token's row of `oriX`, and a constant one "
               "`constExpertAlpha1 * oriX + constExpertAlpha2 * constExpertV`, with its own row of the three.",
       .limits = kRouteLimits, .guessed = kMasked, .fault = kFault},
      {.name = "MoeDistributeCombineV4", .body = body(v4), .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "As MoeDistributeCombineV3.", .limits = kRouteLimits, .guessed = kMasked, .fault = kFault},
  });
  const std::vector<Operator> norms = only_on({Chip::kA3}, {
      {.name = "MoeDistributeCombineAddRmsNorm", .body = norm_body(norm), .computes = kHalves, .accepts = {documented({kBFloat16})},
       .note = "The sums are those of MoeDistributeCombineV2. `residualX`, `x` and `y` are [T, 1, H], and the norm reads `x` "
               "as it is stored.",
       .limits = kNormLimits, .guessed = kMasked, .fault = kFault},
      {.name = "MoeDistributeCombineAddRmsNormV2", .body = norm_body(with_special_tensors(with_special_experts("y", norm))),
       .computes = kHalves, .accepts = {documented({kBFloat16})},
       .note = "As MoeDistributeCombineAddRmsNorm, with the sums of MoeDistributeCombineV3.",
       .limits = kNormLimits, .guessed = kMasked, .fault = kFault},
  });
  // clang-format on
  table.insert(table.end(), norms.begin(), norms.end());
  return table;
}

}  // namespace foothill::ops
