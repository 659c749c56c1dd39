// Experts that are spread over the ranks: their tokens travel before or after a grouped product.
#include <numeric>

#include "lower/values/kinds.h"
#include "ops/communicating/families.h"
#include "ops/communicating/parallel_product.h"
#include "ops/composite/option_checks.h"
#include "ops/linear/products.h"

namespace foothill::ops {
namespace {

struct ExpertExchange {
  In x;
  In weight;
  std::optional<In> shared_x;
  std::optional<In> shared_weight;
  NamedGroup group;
  Text comm_mode{"commMode", "ai_cpu"};
  Int64 ranks{};
  Ints sent{};
  Ints received{};
  bool transposes_weight = false;
  bool transposes_shared_weight = false;
  bool gives_tokens = false;
  Out y;
  std::optional<Out> shared_y;
  std::optional<Out> tokens;
};

// How many tokens there are for each rank, and within that for each of one rank's experts.
class TokenCounts {
 public:
  // `whole` has a row for each token.
  TokenCounts(const Ints& list, int64_t ranks, int64_t experts, const In& whole)
      : counts_(list.values), ranks_(ranks), experts_(experts) {
    require_length(list, {static_cast<size_t>(product(ranks, experts))});
    require_rank(whole, 2);
    int64_t total = 0;
    for (size_t i = 0; i < list.size() && total <= whole.size(0); ++i) total += require_between(list[i], 0);
    if (total != whole.size(0))
      refuse("{}, but it must have as many rows as {} adds up to", shape_text(whole), list.name);
  }

  Shape by_rank() const {
    Shape totals(static_cast<size_t>(ranks_), 0);
    for (int64_t i = 0; i < std::ssize(counts_); ++i) totals[i / experts_] += counts_[i];
    return totals;
  }

  // Where each expert's rows end, when they are in the order of the experts.
  Shape ends_of_experts() const {
    Shape ends(static_cast<size_t>(experts_), 0);
    for (int64_t i = 0; i < std::ssize(counts_); ++i) ends[i % experts_] += counts_[i];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    return ends;
  }

  // From the order of the ranks to that of the experts, or back.
  Val regrouped(const Val& rows, bool to_experts) const {
    const Val source = in_memory(rows);
    Val result = scratch(rows.shape(), rows.type());
    Shape next_of_expert = ends_of_experts();
    int64_t next = rows.size(0);
    for (int64_t i = std::ssize(counts_) - 1; i >= 0; --i) {
      const int64_t among_ranks = next -= counts_[i];
      const int64_t among_experts = next_of_expert[i % experts_] -= counts_[i];
      store(result.slice(0, to_experts ? among_experts : among_ranks, counts_[i]),
            source.slice(0, to_experts ? among_ranks : among_experts, counts_[i]));
    }
    return result;
  }

 private:
  Dims counts_;
  int64_t ranks_;
  int64_t experts_;
};

// [experts, K, N]
Val checked_expert_weights(const ExpertExchange& given) {
  require_comm_mode(given.comm_mode);
  require_size_of_group(given.ranks, given.group);
  note_unless_group_size(given.group, 8, 128);
  require_rank(given.x, 2);
  require_rank(given.weight, 3);
  require_not_empty(given.weight);
  require_same_type(given.weight, given.x);
  kPlugInLimits.note_if_above("the number of experts on a rank", given.weight.size(0), 32);
  kPlugInLimits.note_if_above("the number of experts", std::ssize(given.sent.values), 256);
  Val weights = given.transposes_weight ? transposed(given.weight) : Val(given.weight);
  if (weights.size(1) != given.x.size(1))
    refuse("{} and {}, but their inner sizes must be equal", shape_text(given.x), shape_text(given.weight));
  return weights;
}

void multiply_shared_expert(const ExpertExchange& given) {
  if (!given.shared_x && !given.shared_weight && !given.shared_y) return;
  constexpr const char* kReason = "a shared expert";
  const In& x = needed_by(kReason, given.shared_x, "mmX");
  const In& weight = needed_by(kReason, given.shared_weight, "mmWeight");
  for (const In& factor : {x, weight}) require_rank(factor, 2);
  require_same_type(weight, x);
  needed_by(kReason, given.shared_y, "mmY") =
      checked_product(x, weight, x, given.transposes_shared_weight ? transposed(weight) : Val(weight), x.type());
}

Val through_experts(const Val& tokens, const Val& weights, const TokenCounts& counts) {
  return matmul_by_rows(tokens, {SegmentWeights{weights, std::nullopt}}, vector_of(counts.ends_of_experts()),
                        tokens.type());
}

void all_to_all_grouped_matmul(const ExpertExchange& given) {
  const Val weights = checked_expert_weights(given);
  const TokenCounts sent(given.sent, given.ranks, weights.size(0), given.x);
  const TokenCounts received(given.received, given.ranks, weights.size(0), given.y);
  const Val tokens = received.regrouped(all_to_all(given.group, given.x, sent.by_rank(), received.by_rank()), true);
  given.y = through_experts(tokens, weights, received);
  if (given.gives_tokens) needed_by("permuteOutFlag", given.tokens, "permuteOut") = tokens;
  multiply_shared_expert(given);
}

void grouped_matmul_all_to_all(const ExpertExchange& given) {
  const Val weights = checked_expert_weights(given);
  const TokenCounts sent(given.sent, given.ranks, weights.size(0), given.x);
  const TokenCounts received(given.received, given.ranks, weights.size(0), given.y);
  const Val results = sent.regrouped(through_experts(given.x, weights, sent), false);
  given.y = all_to_all(given.group, results, sent.by_rank(), received.by_rank());
  multiply_shared_expert(given);
}

void distribute_barrier(InOut /*unchanged*/, NamedGroup group, Int64 size) {
  require_size_of_group(size, group);
  barrier(group);
}

void distribute_barrier_v2(InOut unchanged, OptionalIn time_limit, OptionalIn members, NamedGroup group, Int64 size) {
  require_absent(time_limit, "a barrier with a time limit of its own");
  require_absent(members, kLeavingRanks);
  distribute_barrier(unchanged, group, size);
}

}  // namespace

std::vector<Operator> expert_exchanges() {
  using E = ExpertExchange;
  constexpr const char* kCountsOnDevice = "counts on the device";
  const Fields<E> after{{&E::x, "gmmX"},
                        {&E::weight, "gmmWeight"},
                        {"sendCountsTensor", kCountsOnDevice},
                        {"recvCountsTensor", kCountsOnDevice},
                        {&E::shared_x, "mmX"},
                        {&E::shared_weight, "mmWeight"},
                        {&E::group, "group"},
                        {&E::ranks, "epWorldSize"},
                        {&E::sent, "sendCounts"},
                        {&E::received, "recvCounts"},
                        {&E::transposes_weight, "transGmmWeight"},
                        {&E::transposes_shared_weight, "transMmWeight"},
                        {&E::y, "y"},
                        {&E::shared_y, "mmY"}};
  Fields<E> before = with_fields_before<E>("y", after, {{&E::gives_tokens, "permuteOutFlag"}});
  before.emplace_back(&E::tokens, "permuteOut");
  const auto with_mode = [](const Fields<E>& fields) {
    return with_fields_before<E>("epWorldSize", fields, {{&E::comm_mode, "commMode"}});
  };
  constexpr const char* kBefore =
      "permuteOut = the rows that arrive, by expert; y = permuteOut @ each row's gmmWeight; mmY = mmX @ mmWeight";
  constexpr const char* kAfter = "y = the rows of gmmX @ each row's gmmWeight that arrive; mmY = mmX @ mmWeight";
  constexpr const char* kLimits =
      "By the plug-in's documents: the group has 8, 16, 32, 64 or 128 ranks, with at most 32 experts each and 256 in "
      "all.";
  constexpr const char* kModes = R"(`commMode` is "ai_cpu" or "aiv", as in AllGatherMatmulV2)";
  // clang-format off
  return only_on({Chip::kA3}, {
      {.name = "AlltoAllvGroupedMatMul", .body = composite(kBefore, all_to_all_grouped_matmul, before),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "`gmmWeight` is [E, K, N]. Each list has E counts for each rank in turn, and the rows of `gmmX` are in the "
               "order of `sendCounts`. An expert's rows are in the order of the ranks that sent them.",
       .limits = kLimits},
      {.name = "AlltoAllvGroupedMatMulV2", .body = composite(kBefore, all_to_all_grouped_matmul, with_mode(before)),
       .computes = kHalves, .accepts = {documented(kHalves)}, .note = "As AlltoAllvGroupedMatMul.", .limits = kLimits,
       .guessed = kModes},
      {.name = "GroupedMatMulAlltoAllv", .body = composite(kAfter, grouped_matmul_all_to_all, after),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "The way back from AlltoAllvGroupedMatMul, with the two lists swapped.", .limits = kLimits,
       .guessed = "the rows of `gmmX` are in the order that AlltoAllvGroupedMatMul gives"},
      {.name = "GroupedMatMulAlltoAllvV2", .body = composite(kAfter, grouped_matmul_all_to_all, with_mode(after)),
       .computes = kHalves, .accepts = {documented(kHalves)}, .note = "As GroupedMatMulAlltoAllv.", .limits = kLimits,
       .guessed = kModes},
      {.name = "DistributeBarrier", .parameters = {"xRef", "group", "worldSize"},
       .body = composite("the stream waits until every rank has come this far", distribute_barrier),
       .computes = kRealTypes, .accepts = {presumed(kRealTypes)}, .note = "`xRef` is neither read nor changed."},
      {.name = "DistributeBarrierV2",
       .parameters = {"xRef", {"timeOut", {kInt32}}, {"elasticInfo", {kInt32}}, "group", "worldSize"},
       .body = composite("the stream waits until every rank has come this far", distribute_barrier_v2),
       .computes = kRealTypes, .accepts = {presumed(kRealTypes)},
       .note = "As DistributeBarrier. `timeOut` and `elasticInfo` must be null."},
  });
  // clang-format on
}

}  // namespace foothill::ops
