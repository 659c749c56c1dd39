// Tokens on their way to the ranks that have their experts.
#include "lower/values/kinds.h"
#include "ops/communicating/families.h"
#include "ops/communicating/token_routes.h"
#include "ops/composite/option_checks.h"
#include "ops/experts/routes.h"
#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

constexpr int64_t kAssistsOfRow = 128;

struct TokenDispatch : TokenRoutes {
  std::optional<In> scales;
  std::optional<In> weights;
  Int64 quant_mode{};
  Int64 counts_type{};
  Out rows;
  std::optional<Out> row_scales;
  Out ordinals;
  Out counts;
  Out ends;
  std::optional<Out> tensor_counts;
  std::optional<Out> row_weights;
};

// Each element is eight INT4s, which travel as they are, with a scale for each token.
bool has_packed_tokens(const TokenDispatch& given) { return given.x.type() == kInt32; }

void check_dispatch(const TokenDispatch& given, const RouteSizes& sizes) {
  require_shape(given.x, given.x.shape_with(0, sizes.tokens));
  require_between(given.counts_type, 0, 1);
  if (given.weights) require_same_shape(*given.weights, given.expert_ids);
  if (!is_first_version(given)) require_vector_of_at_least(given.ordinals, sizes.rows * kAssistsOfRow);
  if (has_packed_tokens(given)) {
    require_between(given.quant_mode, 0, 0);
    require_shape(needed_by("an INT32 x", given.scales, "scales"), {sizes.tokens});
    kPlugInLimits.note_if_above("the width of an INT32 token", given.x.size(1), 5120);
    return;
  }
  if (given.quant_mode != 0 && given.quant_mode != 2)
    refuse("quantMode is {}, but it must be 0 or 2", given.quant_mode.value);
  if (given.scales && given.quant_mode == 0) refuse("scales is not null, but with a quantMode of 0 it must be");
  if (given.scales) require_shape(*given.scales, {sizes.shared_experts + given.experts, given.x.size(1)});
}

// The rest of the output gets zeros.
void store_at_start(const Out& out, const Val& values) {
  require_vector_of_at_least(out, values.count());
  store(out.slice(0, 0, values.count()), values);
  store(out.slice(0, values.count(), out.count() - values.count()), zero(out.type()));
}

// For each element of a vector, how many earlier ones equal it.
Val equal_ones_before(const Val& keys) {
  const Val order = in_memory(argsort(keys, 0, false));
  return inverse_of_order(order, keys.count()) - sorted_rank(take(keys, 0, order), keys, false);
}

// The row of `scales` for this rank's first expert. The shared experts come first.
int64_t first_row_of_scales(const TokenDispatch& given, const RouteSizes& sizes) {
  if (given.rank < given.shared_ranks) return given.rank / ranks_of_shared_expert(given);
  return sizes.shared_experts + (given.rank - given.shared_ranks) * sizes.experts;
}

void store_quantized_rows(const TokenDispatch& given, const RouteSizes& sizes, Val rows, const Val& experts_of_rows) {
  if (given.scales)
    rows = rows * take(*given.scales, 0, min(experts_of_rows, sizes.experts - 1) + first_row_of_scales(given, sizes));
  const Quantized result = quantized_rows(rows);
  given.rows = result.values;
  needed_by("a quantMode of 2", given.row_scales, "dynamicScales") = result.scales;
}

void store_counts(const TokenDispatch& given, const RouteSizes& sizes, const Val& experts) {
  const int64_t ranks = given.group.ranks;
  const Val by_rank = experts.reshape({ranks, experts.count() / ranks});
  const Val counts = in_memory(sum(equal(by_rank, trailed(positions(sizes.experts), 3)).to(kInt64), {2}).squeeze({2}));
  // More rows arrive than there is room for only if a token names an expert twice.
  const Val ends = in_memory(take(positions(sizes.rows + 1), 0, scan(Primitive::kAdd, counts.flat(), 0)));
  store_at_start(given.ends, ends.to(kInt32));
  given.counts = given.counts_type == 0 ? ends.reshape(counts.shape()).at(1, ranks - 1) : sum(counts, {1}).squeeze({1});
  if (given.tensor_counts) store(*given.tensor_counts, zero(kInt32));
}

void moe_distribute_dispatch(const TokenDispatch& given) {
  const RouteSizes sizes = checked_route_sizes(given);
  check_dispatch(given, sizes);

  const Val slots = slots_of_pairs(given, sizes);
  const Val experts = own_experts_of_pairs(given, sizes, slots).flat();
  const Val tokens = of_all_tokens(given, sizes, given.x);
  std::optional<Val> weights;
  std::optional<Val> token_scales;
  if (given.weights) weights = weights_of_pairs(sizes, of_all_tokens(given, sizes, *given.weights));
  if (has_packed_tokens(given)) token_scales = of_all_tokens(given, sizes, trailed(*given.scales, 2));

  const Val pairs = in_memory(first_in_order(experts, 0, false, sizes.rows));
  const Val experts_of_rows = take(experts, 0, pairs);
  const Val present = experts_of_rows < sizes.experts;
  const auto arrived = [&](const Val& matrix) { return rows_or_zeros(matrix, pairs / slots.size(1), present); };
  if (given.quant_mode == 0) {
    given.rows = arrived(tokens).to(given.x.type());
  } else {
    store_quantized_rows(given, sizes, arrived(tokens), experts_of_rows);
  }
  if (token_scales) needed_by("an INT32 x", given.row_scales, "dynamicScales") = arrived(*token_scales).at(1, 0);
  if (given.row_weights) {
    *given.row_weights =
        weights ? where(present, take(weights->flat(), 0, pairs), 0) : zero(kFloat).broadcast({sizes.rows});
  }

  const Val chosen = in_memory(slots.slice(1, 0, sizes.choices).flat());
  store_at_start(given.ordinals, where(is_routed(chosen), equal_ones_before(chosen), 0).to(kInt32));
  store_counts(given, sizes, experts);
}

}  // namespace

std::vector<Operator> token_dispatches() {
  using D = TokenDispatch;
  const auto fields = [](const char* ordinals, TypeSet row_types) {
    return with_group_fields<D>("quantMode", {{&D::x, "x"},
                                              {&D::expert_ids, "expertIds", {kInt32}},
                                              {&D::scales, "scales", {kFloat}},
                                              {&D::mask, "xActiveMask", {kBool}},
                                              {&D::weights, "expertScales", {kFloat}},
                                              {&D::quant_mode, "quantMode"},
                                              {&D::all_tokens, "globalBs"},
                                              {&D::counts_type, "expertTokenNumsType"},
                                              {&D::rows, "expandX", row_types | kInt8},
                                              {&D::row_scales, "dynamicScales", {kFloat}},
                                              {&D::ordinals, ordinals, {kInt32}},
                                              {&D::counts, "expertTokenNums", {kInt64}},
                                              {&D::ends, "epRecvCounts", {kInt32}},
                                              {&D::tensor_counts, "tpRecvCounts", {kInt32}},
                                              {&D::row_weights, "expandScales", {kFloat}}});
  };
  constexpr TypeSet kTokens = kHalves | kInt32;
  const auto v2 =
      with_fields_before<D>("expandX", fields("assistInfoForCombine", kTokens), {{&D::algorithm, "commAlg"}});
  const auto v3 =
      with_fields_before<D>("groupEp", with_special_experts("expandX", v2), {{"elasticInfo", kLeavingRanks}});
  const auto v4 = with_fields_before<D>("groupEp", v3, {{"performanceInfo", kWaitingTimes}});
  const auto body = [](const Fields<D>& version) {
    return composite("expandX = every rank's tokens that chose this rank's experts, by expert", moe_distribute_dispatch,
                     version);
  };
  constexpr const char* kOrder = "an expert's rows are in the order of ranks and tokens, and spare rows are zeros";
  constexpr const char* kFault = "expertIds names no expert, or a token names one twice";
  // clang-format off
  std::vector<Operator> table = only_on({Chip::kA2, Chip::kA3}, {
      {.name = "MoeDistributeDispatch", .body = body(fields("expandIdx", kHalves)),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "`x` is [T, H] and `expertIds` [T, K]. `expandX` has globalBs * min(K, experts of a rank) rows. A `quantMode` "
               "of 2 quantises each, after its expert's row of `scales`. `expertTokenNums` has each expert's end (type 0) "
               "or count (1). `expandIdx` counts, for each choice, this rank's earlier choices of that expert. The first "
               "`sharedExpertRankNum` ranks have the shared experts, and the ranks take turns in sending all their tokens "
               "to each one's copies. `tpWorldSize` is 0 or 1.",
       .limits = kFirstRouteLimits, .guessed = kOrder, .fault = kFault},
      {.name = "MoeDistributeDispatchV2", .body = body(v2), .computes = kTokens, .accepts = {documented(kHalves)},
       .note = "As MoeDistributeDispatch, whose `expandIdx` is the start of `assistInfoForCombine`. An INT32 `x` travels as "
               "it is, and `scales` [T] goes with it to `dynamicScales`.",
       .limits = kRouteLimits, .guessed = kOrder, .fault = kFault},
      {.name = "MoeDistributeDispatchV3", .body = body(v3), .computes = kTokens, .accepts = {documented(kHalves)},
       .note = "As MoeDistributeDispatchV2. The ids from `moeExpertNum` on are those of zero, copy and constant experts, "
               "to which nothing is sent.",
       .limits = kRouteLimits, .guessed = kOrder, .fault = kFault},
      {.name = "MoeDistributeDispatchV4", .body = body(v4), .computes = kTokens, .accepts = {documented(kHalves)},
       .note = "As MoeDistributeDispatchV3.", .limits = kRouteLimits, .guessed = kOrder, .fault = kFault},
  });
  // clang-format on
  for (Operator& op : table) {
    if (op.computes.has(kInt32)) op.accepts.push_back(documented({kInt32}).on({Chip::kA2}));
  }
  return table;
}

}  // namespace foothill::ops
