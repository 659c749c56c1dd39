#include "ops/attention/attention_inputs.h"

#include <algorithm>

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
  constexpr int64_t kColumns = 2048;
  const int64_t rows = mode == Sparsity::kPrefixAndCausal ? 3072 : kColumns;
  if (mask.rank() >= 2 && mask.rank() <= 4 && mask.size(-1) == kColumns && mask.size(-2) == rows &&
      mask.count() == rows * kColumns)
    return;
  refuse("{} has shape {}, but with {} {} it must be [{}, {}], after at most two sizes of 1", mask.name(),
         to_text(mask.shape()), mode.name, mode.value, rows, kColumns);
}

Val band_limit(int64_t limit) { return argument(Value::of(limit), kInt64); }

}  // namespace

Val by_heads(const In& x, HeadLayout layout, Int64 heads) {
  require_rank(x, layout == HeadLayout::kBsnd || layout == HeadLayout::kBnsd || layout == HeadLayout::kNbsd ? 4 : 3);
  if (layout == HeadLayout::kBsh) return split_heads(x, heads).permute({0, 2, 1, 3});
  if (layout == HeadLayout::kSbh) return split_heads(x, heads).permute({1, 2, 0, 3});
  Val result = is_by_tokens(layout) ? x.unsqueeze(0) : Val(x);
  if (layout == HeadLayout::kBsnd || layout == HeadLayout::kTnd) result = result.permute({0, 2, 1, 3});
  if (layout == HeadLayout::kNbsd) result = result.permute({1, 0, 2, 3});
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
    case HeadLayout::kNbsd: return {heads, batch, rows, depth};
    case HeadLayout::kTnd: return {rows, heads, depth};
    case HeadLayout::kNtd: return {heads, rows, depth};
    default: return by_heads;
  }
}

Val in_groups(const Val& x, int64_t groups) {
  return x.size(1) > 1 ? x.split(1, groups, x.size(1) / groups) : x.unsqueeze(1);
}

Sparsity::Sparsity(const std::optional<In>& given, Int64 mode, int64_t pre_tokens, int64_t next_tokens,
                   const std::function<Val(const In&)>& shaped, bool decoding)
    : mode_(mode) {
  const bool reads_mask = decoding || mode <= kMaskAlone || mode == kPrefixInMask;
  if (given && reads_mask) mask = shaped(*given);
  if (decoding || (mode == kMaskAndBand && !given)) return;
  if (!given) refuse("attenMask is null, but {} {} needs it", mode.name, mode.value);
  if (!reads_mask) require_fixed_mask(*given, mode);

  const auto bounded = [](int64_t tokens) { return std::clamp(tokens, -Band::kUnbounded, Band::kUnbounded); };
  exception_ = {{-bounded(pre_tokens), bounded(next_tokens)}, true};
  if (mode == kMaskAndBand || mode == kBandFromEnd) {
    usual_ = {exception_.band, mode == kBandFromEnd};
  } else if (!reads_mask) {
    usual_ = {{.high = 0}, mode != kCausal && mode != kFirstInBand};
  }
}

Band Sparsity::band(int64_t queries, int64_t keys, int64_t sequence, int64_t count) const {
  const Rule& rule = sequence == exception_among(count) ? exception_ : usual_;
  const int64_t shift = rule.from_end ? std::clamp(keys - queries, -Band::kUnbounded, Band::kUnbounded) : 0;
  return {rule.band.low + shift, rule.band.high + shift};
}

void Sparsity::set_bands(Sequences& sequences) const {
  const auto limit = [&](int64_t Band::* which) {
    const auto by = [&](const Rule& rule) {
      return rule.from_end ? sequences.keys - sequences.queries + rule.band.*which : band_limit(rule.band.*which);
    };
    const int64_t exception = exception_among(sequences.count);
    return exception < 0 ? by(usual_)
                         : select(equal(positions(sequences.count), exception), by(exception_), by(usual_));
  };
  sequences.low = limit(&Band::low);
  sequences.high = limit(&Band::high);
}

Sequences sequences_with(int64_t count, const RowRanges& queries, const RowRanges& keys, int64_t most_keys) {
  return {.count = count,
          .first_query = queries.first,
          .queries = queries.count,
          .first_key = keys.first,
          .keys = keys.count,
          .low = band_limit(-Band::kUnbounded),
          .high = band_limit(Band::kUnbounded),
          .prefix = band_limit(0),
          .most_keys = most_keys};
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
