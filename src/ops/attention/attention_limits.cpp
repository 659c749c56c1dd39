#include "ops/attention/attention_limits.h"

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "ops/card/limits.h"

namespace foothill::ops {
namespace {

constexpr int64_t kMebi = 1 << 20;

bool has_shape_among(const In& x, std::initializer_list<Shape> shapes) {
  return std::ranges::find(shapes, x.shape()) != shapes.end();
}

std::string head_sizes_text(const AttentionSizes& sizes) {
  return fmt::format("the heads of key and value have the sizes {} and {}", sizes.depth, sizes.value_depth);
}

bool is_latent(const AttentionSizes& sizes) { return sizes.rotary_depth > 0 && sizes.depth == 512; }

void note_rotary_sizes(const AttentionSizes& sizes) {
  if (sizes.rotary_depth != 64 || (sizes.depth != 128 && sizes.depth != 512) || sizes.value_depth != sizes.depth) {
    kPlugInLimits.note(fmt::format("{}, and the rotary parts {}", head_sizes_text(sizes), sizes.rotary_depth),
                       "such parts are of 64, beside heads of 128 or of 512");
  }
  if (is_latent(sizes) &&
      (sizes.key_heads != 1 || sizes.heads > 128 || !std::has_single_bit(static_cast<uint64_t>(sizes.heads)))) {
    kPlugInLimits.note(fmt::format("there are {} heads and {} key heads", sizes.heads, sizes.key_heads),
                       "heads of 512 have one key head, and their number is a power of 2 up to 128");
  }
}

void check_packed_heads(const In& query, const AttentionSizes& sizes) {
  if (sizes.rotary_depth > 0) return;
  if (sizes.depth == 512) {
    refuse_as_card(reported("vllm-project/vllm-ascend#11963, #12884"), query.soc(), head_sizes_text(sizes),
                   "with TND they are both 64, 128, 192 or 256, or 192 and 128, unless there are rotary parts");
  }
  const bool is_usual = sizes.depth == sizes.value_depth && sizes.depth % 64 == 0 && sizes.depth <= 256;
  if (!is_usual && (sizes.depth != 192 || sizes.value_depth != 128))
    kPlugInLimits.note(head_sizes_text(sizes),
                       "with TND they are both 128, both 192, or 192 and 128; cards also run both 64 and both 256");
}

}  // namespace

void note_training_sizes(const AttentionSizes& sizes) {
  kPlugInLimits.note_if_above("the number of heads", sizes.heads, 256);
  kPlugInLimits.note_if_above("the size of a head", sizes.depth, 768);
  if (sizes.value_depth > sizes.depth) kPlugInLimits.note(head_sizes_text(sizes), "the value's are no larger");
  kPlugInLimits.note_if_above("the number of sequences", sizes.batch, sizes.by_tokens ? 1024 : 2 * kMebi);
  kPlugInLimits.note_if_above("the number of queries", sizes.queries, kMebi);
  kPlugInLimits.note_if_above("the number of keys", sizes.keys, kMebi);
}

void check_training_mask(const In& mask, const Shape& scores, bool by_tokens) {
  const auto [batch, queries, keys] = std::tie(scores[0], scores[2], scores[3]);
  if (by_tokens) {
    if (!has_shape_among(mask, {{queries, keys}}))
      kPlugInLimits.note(shape_text(mask), fmt::format("with TND it is [{}, {}], the longest lengths", queries, keys));
    return;
  }
  if (mask.rank() < 2 ||
      has_shape_among(mask, {scores, {batch, 1, queries, keys}, {1, 1, queries, keys}, {queries, keys}}))
    return;
  const std::string rule = fmt::format(
      "it must be [B, N, Sq, Skv], [B, 1, Sq, Skv], [1, 1, Sq, Skv] or [Sq, Skv], where [B, N, Sq, Skv] is {}",
      to_text(scores));
  if (mask.size(-2) == 1 && queries > 1) {
    refuse_as_card(reported("vllm-project/vllm-ascend#6573, huggingface/diffusers#13490", ACLNN_ERR_INNER_NULLPTR),
                   mask.soc(), shape_text(mask), rule);
  }
  if (mask.size(-1) > keys)
    refuse_as_card(reported("PKU-YuanGroup/Open-Sora-Plan#360"), mask.soc(), shape_text(mask), rule);
  kPlugInLimits.note(shape_text(mask), rule);
}

void note_training_bias(const In& bias, const Shape& scores) {
  const auto [batch, heads, queries, keys] = std::tie(scores[0], scores[1], scores[2], scores[3]);
  if (has_shape_among(bias, {scores, {batch, heads, 1, keys}, {1, heads, queries, keys}})) return;
  kPlugInLimits.note(
      shape_text(bias),
      fmt::format("it must be [B, N, Sq, Skv], [B, N, 1, Skv] or [1, N, Sq, Skv], where [B, N, Sq, Skv] is {}",
                  to_text(scores)));
}

void check_inference_sizes(const In& query, const AttentionSizes& sizes) {
  kPlugInLimits.note_if_above("the number of heads", sizes.heads, 256);
  if (sizes.rotary_depth > 0) note_rotary_sizes(sizes);
  if (!is_latent(sizes))
    kPlugInLimits.note_if_above("the number of heads that share a key", sizes.heads / sizes.key_heads, 64);
  kPlugInLimits.note_if_above("the number of queries", sizes.queries, 20 * kMebi);
  const bool is_decoding = !sizes.by_tokens && sizes.queries == 1;
  kPlugInLimits.note_if_above(is_decoding ? "with one query, the number of keys" : "the number of keys", sizes.keys,
                              is_decoding ? 262144 : 20 * kMebi);
  if (sizes.by_tokens) {
    kPlugInLimits.note_if_above("the number of sequences", sizes.batch, 4096);
    return check_packed_heads(query, sizes);
  }
  kPlugInLimits.note_if_above("the size of a head", sizes.depth, 512);
  kPlugInLimits.note_unless_multiple("the size of a head", sizes.depth, 8);
  if (!is_decoding && sizes.depth % 16 != 0)
    kPlugInLimits.note_if_above("with heads that are no multiple of 16, the batch", sizes.batch, 128);
  // The plug-in's tests run this pair on that chip.
  const bool is_tested = query.soc().chip == Chip::kAscend950 && sizes.depth == 192 && sizes.value_depth == 128;
  if (sizes.value_depth != sizes.depth && !is_tested)
    kPlugInLimits.note(head_sizes_text(sizes), "they are equal outside TND");
}

void require_all_queries(const In& query, int64_t tokens, const Lengths& totals) {
  totals.require([tokens, soc = query.soc()](const Ints& members) {
    if (members.values.back() == tokens) return;
    refuse_as_card(reported("vllm-project/vllm-ascend#6524, #6076, #6932", ACLNN_ERR_INNER_TILING_ERROR), soc,
                   fmt::format("{} ends at {}", members.name, members.values.back()),
                   fmt::format("with TND it must end at the first size of query, {}", tokens));
  });
}

void note_inference_mask(const In& mask, const AttentionSizes& sizes) {
  if (mask.rank() == 3 && mask.size(0) != 1) kPlugInLimits.note(shape_text(mask), "one of rank 3 has a batch of 1");
  if (mask.rank() != 2) return;
  if (sizes.by_tokens) return kPlugInLimits.note(shape_text(mask), "with TND its rank is 3 or 4");
  if (sizes.queries == 1 && mask.size(0) != sizes.batch)
    kPlugInLimits.note(shape_text(mask), "with one query, one of rank 2 has a row for each batch entry");
}

void note_paging(Int64 block_size, int64_t room, std::initializer_list<std::optional<In>> over_keys,
                 const AttentionSizes& sizes) {
  const bool is_free = sizes.by_tokens || is_latent(sizes);
  kPlugInLimits.note_if_above(block_size.name, block_size, is_free ? 1024 : 512);
  kPlugInLimits.note_unless_multiple(block_size.name, block_size, is_free || sizes.queries == 1 ? 16 : 128);
  for (const std::optional<In>& x : over_keys) {
    if (x && x->size(-1) < room)
      kPlugInLimits.note(shape_text(*x), fmt::format("it covers all {} keys that a row of blockTable can name", room));
  }
}

}  // namespace foothill::ops
