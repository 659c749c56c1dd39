#include "ops/attention/attention_inputs.h"

#include <algorithm>

#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

Val split_heads(const In& x, Int64 heads) {
  if (x.size(-1) % heads != 0)
    refuse("{} has shape {}, but its last size must be a multiple of {}, {}", x.name(), to_text(x.shape()), heads.name,
           heads.value);
  return x.split(-1, heads, x.size(-1) / heads);
}

// The excess rows and columns of a padded array are dropped. Empty if it does not cover the scores.
std::optional<Val> cut_to(const Val& array, const Shape& scores) {
  if ((array.size(0) != 1 && array.size(0) != scores[0]) || array.size(2) < scores[2] || array.size(3) < scores[3])
    return std::nullopt;
  return array.slice(2, 0, scores[2]).slice(3, 0, scores[3]).broadcast(scores);
}

// It stands for the mode's own pattern, so it is never read.
void require_fixed_mask(const In& mask, Int64 mode) {
  constexpr int64_t kSide = 2048;
  if (mask.rank() >= 2 && mask.rank() <= 4 && mask.size(-1) == kSide && mask.size(-2) == kSide &&
      mask.count() == kSide * kSide)
    return;
  refuse("{0} has shape {1}, but with {2} {3} it must be [{4}, {4}], after at most two sizes of 1", mask.name(),
         to_text(mask.shape()), mode.name, mode.value, kSide);
}

}  // namespace

Val by_heads(const In& x, HeadLayout layout, Int64 heads) {
  require_rank(x, layout == HeadLayout::kBsnd || layout == HeadLayout::kBnsd ? 4 : 3);
  if (layout == HeadLayout::kBsh) return split_heads(x, heads).permute({0, 2, 1, 3});
  if (layout == HeadLayout::kSbh) return split_heads(x, heads).permute({1, 2, 0, 3});
  const Val batched = layout == HeadLayout::kTnd ? x.unsqueeze(0) : Val(x);
  Val result = layout == HeadLayout::kBnsd ? batched : batched.permute({0, 2, 1, 3});
  if (result.size(1) != heads)
    refuse("{} has shape {}, which gives {} heads, but {} is {}", x.name(), to_text(x.shape()), result.size(1),
           heads.name, heads.value);
  return result;
}

Shape shape_in(HeadLayout layout, const Shape& by_heads) {
  const auto [batch, heads, rows, depth] = std::tie(by_heads[0], by_heads[1], by_heads[2], by_heads[3]);
  switch (layout) {
    case HeadLayout::kBsh: return {batch, rows, product(heads, depth)};
    case HeadLayout::kSbh: return {rows, batch, product(heads, depth)};
    case HeadLayout::kBsnd: return {batch, rows, heads, depth};
    case HeadLayout::kTnd: return {rows, heads, depth};
    default: return by_heads;
  }
}

std::vector<RowRange> valid_rows(const std::optional<Ints>& lengths, Dims limits, const Soc& soc,
                                 const Refusal& of_too_few) {
  const bool given = lengths && lengths->size() > 0;
  if (given && lengths->size() > 1 && lengths->size() < limits.size()) {
    refuse_as_card(
        of_too_few, soc, fmt::format("{} has length {}", lengths->name, lengths->size()),
        fmt::format("it must have one value, or at least one for each of the {} batch entries", limits.size()));
  }
  std::vector<RowRange> ranges(limits.size());
  for (size_t b = 0; b < limits.size(); ++b)
    ranges[b].count = given ? require_between((*lengths)[lengths->size() > 1 ? b : 0], 0, limits[b]) : limits[b];
  return ranges;
}

std::vector<RowRange> token_rows(const Ints& totals, int64_t tokens) {
  std::vector<RowRange> ranges;
  for (int64_t first = 0; ranges.size() < totals.size(); first += ranges.back().count)
    ranges.push_back({first, require_between(totals[ranges.size()], first, tokens) - first});
  return ranges;
}

Val by_blocks(const In& cache, HeadLayout layout, Int64 heads, Int64 block_size) {
  require_rank(cache, 3, layout == HeadLayout::kBnsd ? 4 : 3);
  require_not_empty(cache);
  Val blocks = by_heads(cache, cache.rank() == 3 ? HeadLayout::kBsh : HeadLayout::kBnsd, heads);
  if (blocks.size(2) != block_size) {
    refuse("{} has shape {}, which gives blocks of {} rows, but {} is {}", cache.name(), to_text(cache.shape()),
           blocks.size(2), block_size.name, block_size.value);
  }
  return blocks;
}

Val paged_rows(const Val& blocks, const Val& block_numbers, int64_t rows) {
  const int64_t used = rows > 0 ? (rows - 1) / blocks.size(2) + 1 : 0;
  const Val pages = take(blocks, 0, block_numbers.slice(0, 0, used)).move_axis(0, 1);
  return pages.reshape({1, blocks.size(1), product(used, blocks.size(2)), blocks.size(3)}).slice(2, 0, rows);
}

Sparsity::Sparsity(const std::optional<In>& given, Int64 mode, int64_t pre_tokens, int64_t next_tokens,
                   const std::function<Val(const In&)>& shaped, bool decoding) {
  enum : uint8_t { kMaskAndBand, kMaskAlone, kCausal, kCausalFromEnd, kBandFromEnd };
  require_between(mode, kMaskAndBand, kBandFromEnd);
  if (given && (decoding || mode <= kMaskAlone)) mask = shaped(*given);
  if (decoding || (mode == kMaskAndBand && !given)) return;
  if (!given) refuse("attenMask is null, but {} {} needs it", mode.name, mode.value);
  if (mode >= kCausal) require_fixed_mask(*given, mode);

  const auto bounded = [](int64_t tokens) { return std::clamp(tokens, -Band::kUnbounded, Band::kUnbounded); };
  if (mode == kMaskAndBand || mode == kBandFromEnd) band_ = {-bounded(pre_tokens), bounded(next_tokens)};
  if (mode == kCausal || mode == kCausalFromEnd) band_.high = 0;
  ends_aligned_ = mode >= kCausalFromEnd;
}

Band Sparsity::band(int64_t queries, int64_t keys) const {
  const int64_t shift = ends_aligned_ ? std::clamp(keys - queries, -Band::kUnbounded, Band::kUnbounded) : 0;
  return {band_.low + shift, band_.high + shift};
}

Val mask_for(const In& mask, const Shape& scores) {
  require_rank(mask, 2, 4);
  const bool row_for_each_entry = mask.rank() == 2 && scores[2] == 1 && mask.size(0) == scores[0];
  Val wide = row_for_each_entry ? mask.unsqueeze(1) : Val(mask);
  if (wide.rank() == 2) wide = wide.unsqueeze(0);
  if (wide.rank() == 3) wide = wide.unsqueeze(1);
  const std::optional<Val> cut = wide.size(1) == 1 ? cut_to(wide, scores) : std::nullopt;
  if (!cut) {
    refuse("{} has shape {}, but it must cover {} queries by {} keys, for a batch of 1 or {} and one head", mask.name(),
           to_text(mask.shape()), scores[2], scores[3], scores[0]);
  }
  return *cut;
}

Val bias_for(const In& bias, const Shape& scores) {
  require_rank(bias, 4);
  const std::optional<Val> cut = bias.size(1) == scores[1] ? cut_to(bias, scores) : std::nullopt;
  if (!cut) {
    refuse("{} has shape {}, but it must cover {} queries by {} keys, for a batch of 1 or {} and {} heads", bias.name(),
           to_text(bias.shape()), scores[2], scores[3], scores[0], scores[1]);
  }
  return *cut;
}

}  // namespace foothill::ops
