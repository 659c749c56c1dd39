// The ways of tokens to the ranks that have their experts, and back.
//
// The routes are data, and a plan's collectives have fixed sizes. So every rank gets all the tokens, and picks those of
// its experts. On the way back it sums its share of each token, and the ranks add those up.
//
// A pair is a token with one of its choices, or with a shared expert that has ranks of its own. It goes to a slot: the
// expert's number within its rank, plus the rank times the experts that an ordinary rank has. Its ordinal is how many
// earlier pairs its own rank sends to that slot.
#pragma once

#include "ops/communicating/parallel_product.h"

namespace foothill::ops {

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
  // These experts are on no rank. Their ids follow the others', in this order.
  Int64 zero_experts{"zeroExpertNum", 0};
  Int64 copy_experts{"copyExpertNum", 0};
  Int64 constant_experts{"constExpertNum", 0};
};

// Of one rank.
struct RouteSizes {
  int64_t tokens;
  int64_t most_tokens;
  int64_t choices;
  int64_t shared_experts;  // with ranks of their own
  int64_t first_slot;
  int64_t experts;
  int64_t rows;  // the most that can arrive
};
RouteSizes checked_route_sizes(const TokenRoutes& given);

// Where there are such ranks.
inline int64_t ranks_of_shared_expert(const TokenRoutes& given) { return given.shared_ranks / given.shared_experts; }

// BOOL, and broadcasts to the ids.
Val active_choices(const TokenRoutes& given);
// INT64 [tokens, choices + shared experts], with a value that is_routed() tells where a pair goes nowhere.
Val slots_of_pairs(const TokenRoutes& given, const RouteSizes& sizes);
Val is_routed(const Val& slots);
// The weights of the choices, and a weight of 1 for each shared expert.
Val weights_of_pairs(const RouteSizes& sizes, const Val& weights);

// A matrix with a row for each token, from all ranks. Those with fewer tokens fill up their share with zeros.
Val of_all_tokens(const TokenRoutes& given, const RouteSizes& sizes, const Val& x);
// For the pairs of all ranks, which of this rank's experts each goes to, or else sizes.experts.
Val own_experts_of_pairs(const TokenRoutes& given, const RouteSizes& sizes, const Val& slots);

void require_vector_of_at_least(const In& x, int64_t count);

// The first version of the operators has no `algorithm`.
inline bool is_first_version(const TokenRoutes& given) { return given.algorithm.name == nullptr; }

inline constexpr const char* kRouteLimits =
    "By the plug-in's documents: at most 1024 experts, 16 choices, and 256 or 512 tokens, by chip and algorithm. "
    "H is a multiple of 32 up to 7168 on Atlas A2 (10240 with the hierarchy), and from 1024 to 8192 on Atlas A3. "
    "Atlas A2 has no shared or constant experts.";
inline constexpr const char* kFirstRouteLimits =
    "By the plug-in's documents: as the second version, but with at most 512 experts, and on Atlas A3 8 choices.";
inline constexpr const char* kWaitingTimes = "a record of the time that each rank is waited for";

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

template <class T>
Fields<T> with_special_experts(std::string_view next, const Fields<T>& fields) {
  return with_fields_before<T>(next, fields,
                               {{&T::zero_experts, "zeroExpertNum"},
                                {&T::copy_experts, "copyExpertNum"},
                                {&T::constant_experts, "constExpertNum"}});
}

}  // namespace foothill::ops
