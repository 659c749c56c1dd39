#include "ops/communicating/token_routes.h"

#include "ops/composite/option_checks.h"

namespace foothill::ops {
namespace {

// No INT32 is this.
constexpr double kNoSlot = -0x1p40;

int64_t ids_of_experts(const TokenRoutes& given) {
  return given.experts + given.zero_experts + given.copy_experts + given.constant_experts;
}

int64_t experts_of_ordinary_rank(const TokenRoutes& given) {
  return given.experts / (given.ranks - given.shared_ranks);
}

void check_experts(const TokenRoutes& given) {
  require_between(given.experts, 1, INT32_MAX);
  for (const Int64 count : {given.zero_experts, given.copy_experts, given.constant_experts}) require_between(count, 0);
  require_between("the number of experts of all kinds", ids_of_experts(given), 1, INT32_MAX - 1);
  require_between(given.shared_ranks, 0, given.ranks - 1);
  require_divisor({"epWorldSize less sharedExpertRankNum", given.ranks - given.shared_ranks}, given.experts.name,
                  given.experts);
  if (given.shared_ranks == 0) {
    require_between(given.shared_experts, 0, 1);
    return;
  }
  require_between(given.shared_experts, 1, is_first_version(given) ? 1 : 4);
  require_divisor(given.shared_experts, given.shared_ranks.name, given.shared_ranks);
  if (is_first_version(given)) require_divisor(given.shared_ranks, given.ranks.name, given.ranks);
}

void note_route_limits(const TokenRoutes& given, int64_t tokens, int64_t choices) {
  const bool is_a2 = given.x.soc().chip == Chip::kA2;
  const bool is_layered = given.algorithm.value == "hierarchy";
  const int64_t width = given.x.size(1);
  kPlugInLimits.note_if_above(given.experts.name, given.experts, is_first_version(given) ? 512 : 1024);
  kPlugInLimits.note_if_above("the number of choices", choices, is_first_version(given) && !is_a2 ? 8 : 16);
  kPlugInLimits.note_if_above("the number of tokens", tokens, is_a2 == is_layered ? 512 : 256);
  kPlugInLimits.note_if_above("the width of a token", width, is_a2 ? (is_layered ? 10240 : 7168) : 8192);
  if (is_a2) kPlugInLimits.note_unless_multiple("the width of a token", width, 32);
  if (!is_a2 && width < 1024) kPlugInLimits.note(shape_text(given.x), "a token's width must be at least 1024");
  if (is_layered) kPlugInLimits.note_unless_multiple("with the hierarchy, the number of ranks", given.ranks, 16);
  if (is_a2 || is_layered) {
    for (const Int64 count : {given.shared_ranks, given.constant_experts})
      kPlugInLimits.note_if_above(count.name, count, 0);
  }
}

Val gathered_rows(const TokenRoutes& given, const RouteSizes& sizes, const Val& x, const Val& fill) {
  const std::array<Padding, 2> paddings{{{0, sizes.most_tokens - sizes.tokens}, {}}};
  return all_gather(given.group, sizes.most_tokens == sizes.tokens ? x : pad(x, paddings, fill));
}

}  // namespace

RouteSizes checked_route_sizes(const TokenRoutes& given) {
  const int64_t ranks = given.group.ranks;
  require_size_of_group(given.ranks, given.group);
  require_between(given.rank, 0, ranks - 1);
  check_experts(given);
  if (require_between(given.tensor_ranks, 0) > 1) refuse("tpWorldSize is over 1, but Foothill lacks a second group");
  for (const Int64 option : {given.tensor_rank, given.shard_type}) require_between(option, 0, 0);
  choice_of(given.algorithm, {"", "fullmesh", "fullmesh_v1", "fullmesh_v2", "hierarchy"});
  require_rank(given.x, 2);
  require_rank(given.expert_ids, 2);
  for (const In& x : {given.x, given.expert_ids}) require_not_empty(x);

  const int64_t tokens = given.expert_ids.size(0);
  const int64_t choices = given.expert_ids.size(1);
  if (given.mask && given.mask->shape() != Shape{tokens}) require_same_shape(*given.mask, given.expert_ids);
  const int64_t shared = given.shared_ranks == 0 ? 0 : given.shared_experts.value;
  const int64_t all_tokens = given.all_tokens == 0 ? product(tokens, ranks) : given.all_tokens.value;
  require_between(given.all_tokens.name, all_tokens, product(tokens, ranks), INT32_MAX / (choices + shared));
  require_divisor(given.ranks, given.all_tokens.name, all_tokens);
  note_route_limits(given, tokens, choices);

  const int64_t experts = experts_of_ordinary_rank(given);
  RouteSizes sizes{tokens, all_tokens / ranks, choices, shared, given.rank * experts, experts, 0};
  if (given.rank < given.shared_ranks) {
    const int64_t replicas = ranks_of_shared_expert(given);
    sizes.experts = 1;
    sizes.rows = sizes.most_tokens * ((ranks + replicas - 1) / replicas);
  } else {
    sizes.rows = all_tokens * std::min(experts, choices);
  }
  return sizes;
}

Val active_choices(const TokenRoutes& given) {
  return given.mask ? trailed(*given.mask, 2) : constant(1, kBool).broadcast({1, 1});
}

Val slots_of_pairs(const TokenRoutes& given, const RouteSizes& sizes) {
  const Val none = constant(kNoSlot, kInt64);
  const int64_t experts = experts_of_ordinary_rank(given);
  const Val ids = given.expert_ids.to(kInt64);
  // An id that names no expert gets a slot that no rank has.
  const Val slots = where(ids < 0, ids, ids + given.shared_ranks * experts);
  const Val is_special = (ids >= given.experts.value) & (ids < ids_of_experts(given));
  const Val chosen = where(active_choices(given), where(is_special, none, slots), none);
  if (sizes.shared_experts == 0) return in_memory(chosen);

  const int64_t replicas = ranks_of_shared_expert(given);
  const Val shared = (positions(sizes.shared_experts) * replicas + given.rank % replicas) * experts;
  const Val is_active = largest(active_choices(given).to(kInt64).broadcast(ids.shape()), {1}) > 0;
  return in_memory(concatenate({chosen, where(is_active, shared, none)}, 1));
}

Val is_routed(const Val& slots) { return not_equal(slots, constant(kNoSlot, kInt64)); }

Val weights_of_pairs(const RouteSizes& sizes, const Val& weights) {
  const std::array<Padding, 1> shared{{{0, sizes.shared_experts}}};
  return sizes.shared_experts == 0 ? weights : pad(weights, shared, constant(1, kFloat));
}

Val of_all_tokens(const TokenRoutes& given, const RouteSizes& sizes, const Val& x) {
  return gathered_rows(given, sizes, x, zero(x.type()));
}

Val own_experts_of_pairs(const TokenRoutes& given, const RouteSizes& sizes, const Val& slots) {
  // The slots are checked after they have travelled, so that every rank fails and none waits.
  const Val all = gathered_rows(given, sizes, slots, constant(kNoSlot, kInt64));
  const Val checked = take(positions(given.ranks * experts_of_ordinary_rank(given)), 0, where(is_routed(all), all, 0));
  const Val own = in_memory(checked) - sizes.first_slot;
  return in_memory(where(is_routed(all) & (own >= 0), min(own, sizes.experts), sizes.experts));
}

void require_vector_of_at_least(const In& x, int64_t count) {
  require_rank(x, 1);
  if (x.size(0) < count) refuse("{}, but it must have at least {} elements", shape_text(x), count);
}

}  // namespace foothill::ops
