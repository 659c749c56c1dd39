// Tokens on their way to the ranks that have their experts, and back.
//
// The routes are data, and a plan's collectives have fixed sizes. So every rank gets all the tokens, and picks those of
// its experts. On the way back it sums its share of each token, and the ranks add those up. A pair is a token with one
// of its choices, and the pairs are numbered through all the ranks.
#include "lower/values/kinds.h"
#include "ops/communicating/families.h"
#include "ops/communicating/parallel_product.h"
#include "ops/composite/option_checks.h"
#include "ops/experts/routes.h"
#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

constexpr int64_t kAssistsOfRow = 128;
// No INT32 is this.
constexpr double kNoExpert = -0x1p40;

struct TokenRoutes {
  In x;
  In expert_ids;
  std::optional<In> mask;
  NamedGroup group;
  Int64 ranks{};
  Int64 rank{};
  Int64 experts{};
  Text tensor_group{};
  Int64 tensor_ranks{};
  Int64 tensor_rank{};
  Int64 shard_type{};
  Int64 shared_experts{};
  Int64 shared_ranks{};
  Int64 all_tokens{};
  Text algorithm{};
};

struct TokenDispatch : TokenRoutes {
  std::optional<In> smoothing;
  std::optional<In> weights;
  Int64 quant_mode{};
  Int64 counts_type{};
  Out rows;
  std::optional<Out> row_scales;
  Out assists;
  Out counts;
  Out ends;
  std::optional<Out> tensor_counts;
  std::optional<Out> row_weights;
};

struct TokenCombination : TokenRoutes {
  In assists;
  In ends;
  In weights;
  std::optional<In> tensor_counts;
  std::optional<In> row_weights;
  std::optional<In> shared_x;
  Int64 out_type{};
  Int64 comm_quant_mode{};
  Int64 list_type{};
  Out y;
};

// Of one rank.
struct RouteSizes {
  int64_t tokens;
  int64_t most_tokens;
  int64_t choices;
  int64_t experts;
  int64_t rows;  // the most that can arrive
};

RouteSizes checked_route_sizes(const TokenRoutes& given) {
  const int64_t ranks = given.group.ranks;
  require_size_of_group(given.ranks, given.group);
  require_between(given.rank, 0, ranks - 1);
  require_between(given.experts, 1, INT32_MAX);
  require_divisor(given.ranks, given.experts.name, given.experts);
  if (require_between(given.tensor_ranks, 0) > 1) refuse("tpWorldSize is over 1, but Foothill lacks a second group");
  if (given.shared_ranks != 0) refuse("sharedExpertRankNum is not 0, but Foothill lacks ranks for shared experts");
  for (const Int64 option : {given.tensor_rank, given.shard_type}) require_between(option, 0, 0);
  require_between(given.shared_experts, 0, 1);
  choice_of(given.algorithm, {"", "fullmesh", "fullmesh_v1", "fullmesh_v2", "hierarchy"});
  require_rank(given.x, 2);
  require_rank(given.expert_ids, 2);
  for (const In& x : {given.x, given.expert_ids}) require_not_empty(x);

  const int64_t tokens = given.expert_ids.size(0);
  const int64_t choices = given.expert_ids.size(1);
  if (given.mask && given.mask->shape() != Shape{tokens}) require_same_shape(*given.mask, given.expert_ids);
  const int64_t all_tokens = given.all_tokens == 0 ? product(tokens, ranks) : given.all_tokens.value;
  require_between(given.all_tokens.name, all_tokens, product(tokens, ranks), INT32_MAX / choices);
  require_divisor(given.ranks, given.all_tokens.name, all_tokens);

  const bool is_a2 = given.x.soc().chip == Chip::kA2;
  const int64_t width = given.x.size(1);
  const bool is_layered = given.algorithm.value == "hierarchy";
  kPlugInLimits.note_if_above(given.experts.name, given.experts, 1024);
  kPlugInLimits.note_if_above("the number of choices", choices, 16);
  kPlugInLimits.note_if_above("the number of tokens", tokens, is_a2 == is_layered ? 512 : 256);
  kPlugInLimits.note_if_above("the width of a token", width, is_a2 ? (is_layered ? 10240 : 7168) : 8192);
  if (is_a2) kPlugInLimits.note_unless_multiple("the width of a token", width, 32);
  if (!is_a2 && width < 1024) kPlugInLimits.note(shape_text(given.x), "a token's width must be at least 1024");
  if (is_layered) kPlugInLimits.note_unless_multiple("with the hierarchy, the number of ranks", ranks, 16);
  const int64_t experts = given.experts / ranks;
  return {tokens, all_tokens / ranks, choices, experts, all_tokens * std::min(experts, choices)};
}

// A matrix with a row for each token, from all ranks. Those with fewer tokens fill up their share.
Val of_all_tokens(const TokenRoutes& given, const RouteSizes& sizes, const Val& x, const Val& fill) {
  const std::array<Padding, 2> paddings{{{0, sizes.most_tokens - sizes.tokens}, {}}};
  return all_gather(given.group, sizes.most_tokens == sizes.tokens ? x : pad(x, paddings, fill));
}

// Likewise of a value for each pair, which is `fill` where the mask is false.
Val of_all_pairs(const TokenRoutes& given, const RouteSizes& sizes, const Val& x, const Val& fill) {
  return of_all_tokens(given, sizes, given.mask ? where(trailed(*given.mask, 2), x, fill) : x, fill);
}

void require_vector_of_at_least(const In& x, int64_t count) {
  require_rank(x, 1);
  if (x.size(0) < count) refuse("{}, but it must have at least {} elements", shape_text(x), count);
}

// The rest of the output gets zeros.
void store_at_start(const Out& out, const Val& values) {
  require_vector_of_at_least(out, values.count());
  store(out.slice(0, 0, values.count()), values);
  store(out.slice(0, values.count(), out.count() - values.count()), zero(out.type()));
}

void store_arrived_rows(const TokenDispatch& given, const Val& rows, const Val& experts_of_rows) {
  if (given.quant_mode == 0) {
    given.rows = rows.to(given.x.type());
    return;
  }
  const Quantized result = quantized_rows(given.smoothing ? rows * take(*given.smoothing, 0, experts_of_rows) : rows);
  given.rows = result.values;
  needed_by("a quantMode of 2", given.row_scales, "dynamicScales") = result.scales;
}

void moe_distribute_dispatch(const TokenDispatch& given) {
  const RouteSizes sizes = checked_route_sizes(given);
  const int64_t ranks = given.group.ranks;
  require_shape(given.x, given.x.shape_with(0, sizes.tokens));
  require_between(given.counts_type, 0, 1);
  if (given.quant_mode != 0 && given.quant_mode != 2)
    refuse("quantMode is {}, but it must be 0 or 2", given.quant_mode.value);
  if (given.smoothing && given.quant_mode == 0) refuse("scales is not null, but with a quantMode of 0 it must be");
  if (given.smoothing) require_shape(*given.smoothing, {given.experts, given.x.size(1)});
  if (given.weights) require_same_shape(*given.weights, given.expert_ids);
  require_vector_of_at_least(given.assists, sizes.rows * kAssistsOfRow);

  const Val none = constant(kNoExpert, kInt64);
  const Val ids = of_all_pairs(given, sizes, given.expert_ids.to(kInt64), none).flat();
  const Val tokens = of_all_tokens(given, sizes, given.x, zero(given.x.type()));
  std::optional<Val> weights;
  if (given.weights) weights = of_all_pairs(given, sizes, *given.weights, zero(kFloat)).flat();

  // The ids are checked after they have travelled, so that every rank fails and none waits.
  const Val chosen = in_memory(take(positions(given.experts), 0, where(equal(ids, none), ids.number(0), ids)));
  const Val own = chosen - argument(Value::of(given.rank * sizes.experts), kInt64);
  const Val elsewhere = argument(Value::of(sizes.experts), kInt64);
  const Val keys = in_memory(where(equal(ids, none), elsewhere, where(own < 0, elsewhere, min(own, elsewhere))));
  const Val pairs = in_memory(first_in_order(keys, 0, false, sizes.rows));
  const Val present = take(keys, 0, pairs) < elsewhere;
  const Val token_of_pair = positions(tokens.size(0)).unsqueeze(1).broadcast({tokens.size(0), sizes.choices}).flat();
  store_arrived_rows(given, rows_or_zeros(tokens, take(token_of_pair, 0, pairs), present), take(chosen, 0, pairs));
  store_at_start(given.assists, where(present, pairs, -1).to(kInt32));
  if (given.row_weights)
    *given.row_weights = weights ? where(present, take(*weights, 0, pairs), 0) : zero(kFloat).broadcast({sizes.rows});
  if (given.tensor_counts) store(*given.tensor_counts, zero(kInt32));

  const Val by_rank = keys.reshape({ranks, sizes.most_tokens * sizes.choices});
  const Val counts = in_memory(sum(equal(by_rank, trailed(positions(sizes.experts), 3)).to(kInt64), {2}).squeeze({2}));
  // More rows arrive than there is room for only if a token names an expert twice.
  const Val ends = in_memory(take(positions(sizes.rows + 1), 0, scan(Primitive::kAdd, counts.flat(), 0)));
  store_at_start(given.ends, ends.to(kInt32));
  given.counts = given.counts_type == 0 ? ends.reshape(counts.shape()).at(1, ranks - 1) : sum(counts, {1}).squeeze({1});
}

void moe_distribute_combine(const TokenCombination& given) {
  const RouteSizes sizes = checked_route_sizes(given);
  const Shape shape{sizes.tokens, given.x.size(1)};
  require_shape(given.x, given.x.shape_with(0, sizes.rows));
  require_same_shape(given.weights, given.expert_ids);
  require_vector_of_at_least(given.assists, sizes.rows * kAssistsOfRow);
  require_vector_of_at_least(given.ends, given.experts);
  for (const Int64 option : {given.out_type, given.list_type}) require_between(option, 0, 0);
  if (given.comm_quant_mode != 0) refuse("commQuantMode is not 0, but Foothill lacks quantised communication");
  if (given.shared_x) {
    require_same_type(*given.shared_x, given.x);
    require_rank(*given.shared_x, 2, 3);
    require_shape(*given.shared_x, given.shared_x->shape_with(-1, shape[1]));
    require_count(*given.shared_x, count_of(shape));
  }

  const Val weights = of_all_pairs(given, sizes, given.weights, zero(kFloat));
  const Val pairs = given.assists.slice(0, 0, sizes.rows).to(kInt64);
  // The rows that hold no token all go to one spare place.
  const Val places = scratch({weights.count() + 1}, kInt64);
  store(places, places.number(-1));
  store(take(places, 0, where(pairs < 0, argument(Value::of(weights.count()), kInt64), pairs)), positions(sizes.rows));
  const Val row = places.slice(0, 0, weights.count()).reshape(weights.shape());
  const Val shares = sum_over_choices(rows_or_zeros(given.x, row, row >= 0) * weights.unsqueeze(-1));
  const Val sums = reduce_scatter(given.group, shares).slice(0, 0, sizes.tokens);
  given.y = (given.shared_x ? sums + given.shared_x->reshape(shape).widened() : sums).to(given.x.type());
}

template <class T>
Fields<T> with_group_fields(std::string_view next, const Fields<T>& fields) {
  return with_fields_before<T>(next, fields,
                               {{&T::group, "groupEp"},
                                {&T::ranks, "epWorldSize"},
                                {&T::rank, "epRankId"},
                                {&T::experts, "moeExpertNum"},
                                {&T::tensor_group, "groupTp"},
                                {&T::tensor_ranks, "tpWorldSize"},
                                {&T::tensor_rank, "tpRankId"},
                                {&T::shard_type, "expertShardType"},
                                {&T::shared_experts, "sharedExpertNum"},
                                {&T::shared_ranks, "sharedExpertRankNum"}});
}

}  // namespace

std::vector<Operator> token_exchanges() {
  using D = TokenDispatch;
  using C = TokenCombination;
  constexpr const char* kQuantizedRows = "quantised rows";
  const Fields<D> dispatch{{&D::x, "x"},
                           {&D::expert_ids, "expertIds", {kInt32}},
                           {&D::smoothing, "scales", {kFloat}},
                           {&D::mask, "xActiveMask", {kBool}},
                           {&D::weights, "expertScales", {kFloat}},
                           {&D::quant_mode, "quantMode"},
                           {&D::all_tokens, "globalBs"},
                           {&D::counts_type, "expertTokenNumsType"},
                           {&D::algorithm, "commAlg"},
                           {&D::rows, "expandX", kHalves | kInt8},
                           {&D::row_scales, "dynamicScales", {kFloat}},
                           {&D::assists, "assistInfoForCombine", {kInt32}},
                           {&D::counts, "expertTokenNums", {kInt64}},
                           {&D::ends, "epRecvCounts", {kInt32}},
                           {&D::tensor_counts, "tpRecvCounts", {kInt32}},
                           {&D::row_weights, "expandScales", {kFloat}}};
  const Fields<C> combination{{&C::x, "expandX"},
                              {&C::expert_ids, "expertIds", {kInt32}},
                              {&C::assists, "assistInfoForCombine", {kInt32}},
                              {&C::ends, "epSendCounts", {kInt32}},
                              {&C::weights, "expertScales", {kFloat}},
                              {&C::tensor_counts, "tpSendCounts", {kInt32}},
                              {&C::mask, "xActiveMask", {kBool}},
                              {"activationScale", kQuantizedRows},
                              {"weightScale", kQuantizedRows},
                              {"groupList", kQuantizedRows},
                              {&C::row_weights, "expandScales", {kFloat}},
                              {&C::shared_x, "sharedExpertX"},
                              {&C::all_tokens, "globalBs"},
                              {&C::out_type, "outDtype"},
                              {&C::comm_quant_mode, "commQuantMode"},
                              {&C::list_type, "groupListType"},
                              {&C::algorithm, "commAlg"},
                              {&C::y, "x"}};
  constexpr const char* kLimits =
      "By the plug-in's documents: at most 1024 experts, 16 choices, and 256 or 512 tokens, by chip and algorithm. H "
      "is "
      "a multiple of 32 up to 7168 on Atlas A2 (10240 with the hierarchy), and from 1024 to 8192 on Atlas A3.";
  // clang-format off
  return only_on({Chip::kA2, Chip::kA3}, {
      {.name = "MoeDistributeDispatchV2",
       .body = composite("expandX = every rank's tokens that chose this rank's experts, by expert", moe_distribute_dispatch,
                         with_group_fields<D>("quantMode", dispatch)),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "`x` is [T, H] and `expertIds` [T, K]. `expandX` has globalBs * min(K, experts of a rank) rows. A `quantMode` "
               "of 2 quantises each, after its expert's row of `scales`. `expertTokenNums` has each expert's end (type 0) "
               "or count (1). `tpWorldSize` is 0 or 1, and `sharedExpertRankNum` is 0.",
       .limits = kLimits,
       .guessed = "an expert's rows are in the order of ranks and tokens, spare rows are zeros, and what "
                  "`assistInfoForCombine` holds",
       .fault = "expertIds names no expert, or a token names one twice"},
      {.name = "MoeDistributeCombineV2",
       .body = composite("x = the sum of each token's rows of every rank's expandX, by expertScales, + sharedExpertX",
                         moe_distribute_combine, with_group_fields<C>("globalBs", combination)),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "The way back from MoeDistributeDispatchV2. The routes are read from `assistInfoForCombine` alone. "
               "`commQuantMode` is 0.",
       .limits = kLimits, .guessed = "a masked token's sum is 0",
       .fault = "assistInfoForCombine is not from MoeDistributeDispatchV2"},
  });
  // clang-format on
}

}  // namespace foothill::ops
