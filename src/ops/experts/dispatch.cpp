// Sorts tokens by their experts, and counts each expert's. routes.h explains pairs.
#include <array>

#include "lower/values/kinds.h"
#include "ops/composite/fields.h"
#include "ops/composite/option_checks.h"
#include "ops/experts/families.h"
#include "ops/experts/routes.h"
#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

// An expert's index is an INT32.
constexpr int64_t kMostExperts = INT32_MAX;

void require_choices(const In& x, const In& experts) {
  require_rank(x, 2);
  require_rank(experts, 2);
  require_shape(experts, {x.size(0), experts.size(1)});
}

void init_routing(In x, In row_index, In experts, Int64 active_tokens, Out rows, Out places, Out sorted_experts) {
  require_choices(x, experts);
  require_same_shape(row_index, experts);
  kPlugInLimits.note_if_above("the number of elements of " + x.name(), x.count(), (1 << 24) - 1);
  const int64_t kept = std::min(require_between(active_tokens, 0, INT64_MAX), x.size(0)) * experts.size(1);
  const Val keys = experts.flat();
  const Val order = argsort(keys, 0, false);
  const Val sources = in_memory(take(row_index.flat(), 0, order).to(kInt64));
  sorted_experts = take(keys, 0, order);
  places = inverse_of_order(sources, keys.count()).to(kInt32);
  rows = take(x, 0, fmod(sources.slice(0, 0, kept), x.size(0)));
}

void compute_expert_tokens(In sorted_experts, Int64 experts, Out out) {
  require_rank(sorted_experts, 1);
  kPlugInLimits.note_if_above(experts.name, require_between(experts, 1, kMostExperts), 2048);
  kPlugInLimits.note_if_above("the size of " + sorted_experts.name(), sorted_experts.count(), (1 << 24) - 1);
  out = sorted_rank(sorted_experts, positions(experts).to(kInt32), true).to(kInt32);
}

enum RowQuantization : int8_t { kUnquantized = -1, kStaticRows, kDynamicRows };

struct Dispatch {
  In x;
  In experts;
  std::optional<In> scale;
  std::optional<In> offset;
  Int64 active_rows{};
  Int64 capacity{};
  Int64 expert_count{};
  Int64 drop_pad{};
  Int64 count_type{};
  bool wants_counts = false;
  Int64 quantization{"quantMode", kUnquantized};
  std::optional<Ints> range;
  Int64 index_type{"rowIdxType", 0};
  Out rows;
  Out index;
  std::optional<Out> counts;
  std::optional<Out> counts_before_capacity;
  std::optional<Out> row_scales;

  bool pads() const { return require_between(drop_pad, 0, 1) == 1; }
};

// The pairs in the order of their experts. Those whose expert is not among the `count` from `first` come last.
struct SortedPairs {
  SortedPairs(const In& experts, int64_t first, int64_t its_count)
      : count(its_count),
        local(in_memory(where(experts >= first, experts - first, kMostExperts)).flat()),
        order(argsort(local, 0, false)),
        sizes(produced({count}, kInt64, [bin = min(local, count), n = count](const Val& target) {
          const Val bins = zeros({n + 1}, kInt64);
          accumulate(take(bins, 0, bin), bins.number(1));
          store(target, bins.slice(0, 0, n));
        })) {}

  Val places() const { return inverse_of_order(order, order.count()); }

  int64_t count;
  Val local;  // each pair's expert, counted from the first
  Val order;
  Val sizes;  // of each expert's run of pairs
};

// What goes into each of the result's rows.
struct RowSources {
  Val pair;
  Val expert;
  std::optional<Val> present{};
};

RowSources lay_out_in_order(const Dispatch& given, const SortedPairs& pairs) {
  const int64_t all = pairs.order.count();
  const int64_t active = require_between(given.active_rows, -1, INT64_MAX);
  const bool lists_pairs = require_between(given.index_type, 0, 1) == 1;
  given.index = (lists_pairs ? pairs.order : where(pairs.local < pairs.count, pairs.places(), -1)).to(kInt32);
  const Val pair = pairs.order.slice(0, 0, active > 0 ? std::min(active, all) : all);
  return {pair, min(take(pairs.local, 0, pair), pairs.count - 1)};
}

RowSources lay_out_by_capacity(const Dispatch& given, const SortedPairs& pairs) {
  require_between(given.index_type, 0, 0);
  const int64_t capacity = require_between(given.capacity, 1, kMostExperts);
  kPlugInLimits.note_if_above(given.capacity.name, capacity, given.x.size(0));
  const Val starts = in_memory(scan(Primitive::kAdd, pairs.sizes, 0) - pairs.sizes);
  const Val expert = min(pairs.local, pairs.count - 1).to(kInt64);
  const Val turn = pairs.places() - take(starts, 0, expert);
  const Val place = where(pairs.local < pairs.count, where(turn < capacity, expert * capacity + turn, -1), -1);
  given.index = place.to(kInt32);

  const Val present = positions(capacity) < pairs.sizes.unsqueeze(1);
  const Val pair = rows_or_zeros(pairs.order.unsqueeze(1), starts.unsqueeze(1) + positions(capacity), present);
  return {in_memory(pair.squeeze({2})), positions(pairs.count).unsqueeze(1), present};
}

Val smoothed(const Val& rows, const In& scale, const Val& expert, int64_t experts) {
  require_rank(scale, 2);
  require_shape(scale, {scale.size(0) == 1 ? 1 : experts, rows.size(-1)});
  return rows.widened() * (scale.size(0) == 1 ? scale.at(0, 0) : take(scale, 0, expert));
}

void store_expanded(const Dispatch& given, const RowSources& sources, int64_t experts) {
  const In& x = given.x;
  const int64_t mode = given.quantization;
  if (mode < kUnquantized || mode > kDynamicRows)
    refuse("quantMode is {}, but it must be -1, 0 or 1: Foothill lacks Ascend 950's options", mode);
  if (mode != kUnquantized && x.type() == kInt8) refuse("{} is INT8 already, so quantMode must be -1", x.name());
  if (mode != kStaticRows && given.offset) refuse("offset is not null, but only a quantMode of 0 has one");
  const Val token = sources.pair / given.experts.size(1);
  const auto rows_of = [&](const Val& matrix) {
    return sources.present ? rows_or_zeros(matrix, token, *sources.present) : take(matrix, 0, token);
  };
  if (mode == kUnquantized) {
    given.rows = rows_of(x).to(x.type());
    if (!given.scale) return;
    require_shape(*given.scale, {x.size(0)});
    needed_by("scale", given.row_scales, "expandedScaleOut") = rows_of(given.scale->unsqueeze(1)).flat();
  } else if (mode == kStaticRows) {
    const In& scale = needed_by("a quantMode of 0", given.scale, "scale");
    const In& offset = needed_by("a quantMode of 0", given.offset, "offset");
    for (const In& factor : {scale, offset}) require_count(factor, 1);
    const Val shift = sources.present ? where(sources.present->unsqueeze(-1), offset.flat(), 0) : offset.flat();
    given.rows = quantized(rows_of(x), scale.flat(), shift);
  } else {
    require_terms(x, {1});
    const Quantized result =
        quantized_rows(given.scale ? smoothed(rows_of(x), *given.scale, sources.expert, experts) : rows_of(x));
    const Out& scales = needed_by("a quantMode of 1", given.row_scales, "expandedScaleOut");
    given.rows = result.values;
    store(scales.expect({token.count()}, kFloat).reshape(token.shape()), result.scales);
  }
}

// Returns the number of pairs of each expert from `first` up to `end`.
Val dispatch(const Dispatch& given, int64_t first, int64_t end) {
  require_choices(given.x, given.experts);
  const SortedPairs pairs(given.experts, first, end - first);
  store_expanded(given, given.pads() ? lay_out_by_capacity(given, pairs) : lay_out_in_order(given, pairs), pairs.count);
  return pairs.sizes;
}

void init_routing_v2(const Dispatch& given) {
  enum : uint8_t { kNoCounts, kRunningCounts, kPlainCounts };
  const bool counts = require_between(given.count_type, kNoCounts, kPlainCounts) != kNoCounts && !given.pads();
  const int64_t experts = require_between(given.expert_count, counts || given.pads() ? 1 : 0, kMostExperts);
  const Val sizes = dispatch(given, 0, experts > 0 ? experts : kMostExperts);
  if (counts) {
    needed_by(given.count_type.name, given.counts, "expertTokensCountOrCumsumOut")
        .assign(given.count_type == kRunningCounts ? scan(Primitive::kAdd, sizes, 0) : sizes);
  }
  if (given.pads() && given.wants_counts) {
    needed_by("expertTokensBeforeCapacityFlag", given.counts_before_capacity, "expertTokensBeforeCapacityOut")
        .assign(sizes);
  }
}

void init_routing_quant_v2(const Dispatch& given) {
  require_between(given.quantization, kStaticRows, kDynamicRows);
  init_routing_v2(given);
}

// A row for each expert that has pairs, with its index and their number, and then rows of zeros.
Val busy_experts(const Val& sizes, int64_t first, int64_t rows) {
  const Val busy_first = argsort(equal(sizes, 0), 0, false).unsqueeze(1);
  const Val size = take(sizes, 0, busy_first);
  const std::array paddings{Padding{0, rows - sizes.count()}, Padding{}};
  return pad(concatenate({where(size, busy_first + first, 0), size}, 1), paddings, zero(kInt64));
}

void init_routing_v3(const Dispatch& given) {
  enum : uint8_t { kRunningCounts, kPlainCounts, kBusyExperts };
  const int64_t type = require_between(given.count_type, kRunningCounts, given.pads() ? kPlainCounts : kBusyExperts);
  const int64_t experts = require_between(given.expert_count, 1, kMostExperts);
  kPlugInLimits.note_if_above(given.expert_count.name, experts, type == kBusyExperts ? 5120 : 10240);
  int64_t first = 0;
  int64_t end = experts;
  if (given.range && given.range->size() > 0) {
    require_length(*given.range, {0, 2});
    first = require_between((*given.range)[0], 0, given.pads() ? 0 : experts - 1);
    end = require_between((*given.range)[1], given.pads() ? experts : first + 1, experts);
  }
  const Val sizes = dispatch(given, first, end);
  if (!given.wants_counts) return;
  const Out& counts = needed_by("expertTokensNumFlag", given.counts, "expertTokensCountOrCumsumOut");
  if (type == kBusyExperts) return counts = busy_experts(sizes, first, experts);
  counts = type == kRunningCounts && !given.pads() ? scan(Primitive::kAdd, sizes, 0) : sizes;
}

}  // namespace

std::vector<Operator> expert_dispatch() {
  using D = Dispatch;
  const Fields<D> factors{{&D::scale, "scale", {kFloat}}, {&D::offset, "offset", {kFloat}}};
  const Field<D> mode(&D::quantization, "quantMode");
  const Field<D> scales(&D::row_scales, "expandedScaleOut", {kFloat});
  const Field<D> index(&D::index, "expandedRowIdxOut", {kInt32});
  const auto inputs_and = [](const Fields<D>& rest) {
    Fields<D> fields{{&D::x, "x"},
                     {&D::experts, "expertIdx", {kInt32}},
                     {&D::active_rows, "activeNum"},
                     {&D::capacity, "expertCapacity"},
                     {&D::expert_count, "expertNum"},
                     {&D::drop_pad, "dropPadMode"}};
    fields.insert(fields.end(), rest.begin(), rest.end());
    return fields;
  };
  const auto v2_into = [&](TypeSet row_types) {
    return inputs_and({{&D::count_type, "expertTokensCountOrCumsumFlag"},
                       {&D::wants_counts, "expertTokensBeforeCapacityFlag"},
                       {&D::rows, "expandedXOut", row_types},
                       index,
                       {&D::counts, "expertTokensCountOrCumsumOut", kIndexTypes},
                       {&D::counts_before_capacity, "expertTokensBeforeCapacityOut", {kInt32}}});
  };
  auto quant_v2 =
      with_fields_before<D>("expandedXOut", with_fields_before("activeNum", v2_into({kInt8}), factors), {mode});
  quant_v2.push_back(scales);
  const auto v3 = with_fields_before("activeNum",
                                     inputs_and({{&D::count_type, "expertTokensNumType"},
                                                 {&D::wants_counts, "expertTokensNumFlag"},
                                                 mode,
                                                 {&D::range, "activeExpertRange"},
                                                 {&D::index_type, "rowIdxType"},
                                                 {&D::rows, "expandedXOut"},
                                                 index,
                                                 {&D::counts, "expertTokensCountOrCumsumOut", {kInt64}},
                                                 scales}),
                                     factors);
  const auto int32 = [](const char* name) { return Parameter(name, {kInt32}); };
  constexpr const char* kExpanded = "expandedXOut = a row of x for each of expertIdx, in the stable order of those";
  constexpr const char* kCapacityLimit =
      "By the plug-in's documents, `expertCapacity` is at most the number of tokens.";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "MoeInitRouting", .parameters = {"x", int32("rowIdx"), int32("expertIdx"), "activeNum", "expandedXOut", int32("expandedRowIdxOut"), int32("expandedExpertIdxOut")},
       .body = composite(kExpanded, init_routing), .computes = kFloats,
       .accepts = {tested(kFloat16And32), documented(kFloats)},
       .note = "Of T tokens, a pair's is its `rowIdx` modulo T, and `expandedRowIdxOut[rowIdx]` is its row. Only the first "
               "`activeNum` * k rows are kept.",
       .limits = "By the plug-in's documents, `x` has fewer than 2^24 elements.", .missing_on = chips_before_a2()},
      {.name = "MoeInitRoutingV2", .body = composite(kExpanded, init_routing_v2, v2_into({})), .computes = kFloats,
       .accepts = {documented(kFloat16And32).on({Chip::kInference}), like("MoeInitRouting")},
       .note = "As MoeInitRoutingV3 with all experts active and a `rowIdxType` of 0. `expertTokensCountOrCumsumFlag` is 0 for no counts, 1 "
               "for running sums and 2 for counts. With a `dropPadMode` of 1 the counts go to `expertTokensBeforeCapacityOut`, by its flag.",
       .limits = kCapacityLimit},
      {.name = "MoeInitRoutingQuantV2", .body = composite(kExpanded, init_routing_quant_v2, quant_v2), .computes = kFloats,
       .accepts = {tested(kFloats)},
       .note = "It is MoeInitRoutingV2, quantised as by MoeInitRoutingV3 with a `quantMode` of 0 or 1.",
       .limits = kCapacityLimit},
      {.name = "MoeInitRoutingV3", .body = composite(kExpanded, init_routing_v3, v3), .computes = kFloats | kInt8,
       .accepts = {tested(kFloats | kInt8), documented(kFloats | kInt8)},
       .note = "Experts outside `activeExpertRange` come last, and their rows mean nothing. With a `rowIdxType` of 0, "
               "`expandedRowIdxOut[t * k + j]` is that pair's row or -1, and with 1 it lists the pairs by row. A positive `activeNum` keeps "
               "so many rows. A `dropPadMode` of 1 gives each expert `expertCapacity` rows, by dropping pairs or adding zeros. "
               "`expertTokensNumType` is 0 for running sums, 1 for counts, and 2 for the index and count of each expert that has "
               "pairs. With a capacity, 0 gives counts too. `quantMode` -1 takes each token's `scale` along, 0 rounds x * `scale` + "
               "`offset`, and 1 is DynamicQuant, smoothed by a `scale` that has one row or one for each active expert.",
       .limits = "By the plug-in's documents, `expertCapacity` is at most the number of tokens, and `expertNum` is at most 10,240, or "
                 "5,120 with an `expertTokensNumType` of 2.",
       .missing_on = chips_before_a2()},
      {.name = "MoeComputeExpertTokens", .parameters = {"sortedExperts", "numExperts", "out"},
       .body = composite("out[e] = the number of sortedExperts that are at most e", compute_expert_tokens), .computes = {kInt32},
       .accepts = {tested({kInt32}), documented({kInt32})},
       .limits = "By the plug-in's documents, `numExperts` is at most 2,048, and `sortedExperts` has fewer than 2^24 elements.",
       .missing_on = chips_before_a2()},
  });
  // clang-format on
}

}  // namespace foothill::ops
