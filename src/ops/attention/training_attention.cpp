// Attention that keeps its statistics, and its backward pass. Without dropout the forward pass is an Attention task.
// The rest is made of products, for one block of queries at a time, so memory grows with the length and not its square.
#include <algorithm>
#include <cmath>

#include "ops/attention/attention_inputs.h"
#include "ops/attention/attention_limits.h"
#include "ops/attention/families.h"
#include "ops/card/limits.h"
#include "ops/composite/fields.h"
#include "ops/elementwise/formulas.h"
#include "ops/training/dropout_mask.h"

namespace foothill::ops {
namespace {

// Each statistic is written this many times.
constexpr int64_t kStatisticCopies = 8;

HeadLayout layout_named(Text text, bool has_lengths) {
  using enum HeadLayout;
  if (has_lengths && text.value == "TND") return kTnd;
  for (const auto& [name, layout] : {std::pair("BSH", kBsh), {"SBH", kSbh}, {"BSND", kBsnd}, {"BNSD", kBnsd}}) {
    if (!has_lengths && text.value == name) return layout;
  }
  refuse("{} is \"{}\", but it must be {}", text.name, text.value, has_lengths ? "TND" : "BSH, SBH, BSND or BNSD");
}

// Without a mask every key is seen, whatever the mode.
Int64 mode_in_force(Int64 mode, bool has_mask) {
  require_between(mode, 0, 8);
  if (!has_mask) return {mode.name, 0};
  if (mode > 4) refuse("{} is {}, but Foothill does not have the modes 5 to 8", mode.name, mode.value);
  return mode;
}

// A whole batch, or one of the sequences that lie end to end.
struct Sequence {
  RowRange queries;
  RowRange keys;
  int64_t first_bit;  // in the dropout mask
};

// Some queries of a sequence and the keys that they may see, both counted within it.
struct Block {
  Sequence sequence;
  RowRange queries;
  RowRange keys;

  Val query_rows(const Val& x) const { return x.slice(-2, sequence.queries.first + queries.first, queries.count); }
  Val key_rows(const Val& x) const { return x.slice(-2, sequence.keys.first + keys.first, keys.count); }
  // Of a mask or a bias, which may have one row for all queries.
  Val pairs(const Val& x) const {
    return (x.size(-2) > 1 ? x.slice(-2, queries.first, queries.count) : x).slice(-1, keys.first, keys.count);
  }
};

struct AttentionArguments {
  In query, key, value;
  std::optional<In> bias, dropout_mask, padding_mask, mask;
  std::optional<Ints> prefix;
  Double scale, keep_probability;
  Int64 pre_tokens, next_tokens, heads;
  Text layout;
  Int64 inner_precise, sparse_mode;
  Ints query_totals, key_totals;  // running totals of the lengths, in the forms for TND
  std::optional<In> softmax;      // the manual reserves it, so it is neither read nor written

  bool has_lengths() const { return query_totals.name != nullptr; }
};

struct ForwardArguments : AttentionArguments {
  Out largest, total, result;
};

struct BackwardArguments : AttentionArguments {
  In result_grad, largest, total, result;
  Out query_grad, key_grad, value_grad;
  std::optional<Out> bias_grad;
};

// Arrays are [batch, group, member, row, column].
class TrainingAttention {
 public:
  explicit TrainingAttention(const AttentionArguments& given)
      : given_(given),
        layout_(layout_named(given.layout, given.has_lengths())),
        key_heads_(count_key_heads()),
        query_(grouped(by_heads(given.query, layout_, given.heads))),
        key_(by_heads(given.key, layout_, key_heads_).unsqueeze(2)),
        value_(by_heads(given.value, layout_, key_heads_).unsqueeze(2)),
        sequences_(find_sequences()),
        sparsity_(given.mask, mode_in_force(given.sparse_mode, given.mask.has_value()), given.pre_tokens,
                  given.next_tokens, [&](const In& mask) {
                    check_training_mask(mask, longest_scores(), given.has_lengths());
                    return covering(mask);
                  }) {
    require_absent(given.padding_mask, "that mask");
    if (given.prefix && given.prefix->size() > 0) refuse_present(given.prefix->name, "prefixes");
    require_between(given.inner_precise, 0, 3);
    for (const In& x : {given.key, given.value}) require_same_type(x, given.query);
    if (key_.size(0) != query_.size(0) || key_.size(4) != query_.size(4) ||
        value_.shape_with(4, 0) != key_.shape_with(4, 0)) {
      refuse(
          "query, key and value have the shapes {}, {} and {}, but they must have one batch, key the head size of "
          "query, and value the length of key",
          to_text(given.query.shape()), to_text(given.key.shape()), to_text(given.value.shape()));
    }
    kept_ = given.keep_probability.inspect().real();
    if (std::isnan(kept_) || kept_ <= 0 || kept_ > 1)
      refuse("keepProb is {}, but it must be above 0 and at most 1", kept_);
    if (kept_ < 1 && !given.dropout_mask)
      fail(ACLNN_ERR_PARAM_NULLPTR, "dropMask is null, but a keepProb below 1 needs it");
    if (kept_ < 1) require_dropout_bits(*given.dropout_mask, sequences_.back().first_bit + bits_of(sequences_.back()));
    if (given.bias && layout_ == HeadLayout::kTnd) refuse_present(given.bias->name(), "that together with TND");
    if (given.bias) bias_ = covering(*given.bias);
    note_limits();
  }

  void forward(const Out& largest_out, const Out& total_out, const Out& out) const {
    require_same_type(out, given_.query);
    const Val result = like_result(out.in_shape(result_shape()));
    const SoftmaxStatistics statistics{scratch(query_.shape_with(4, 1), kFloat),
                                       scratch(query_.shape_with(4, 1), kFloat)};
    if (kept_ < 1) {
      attend_with_dropout(result, statistics);
    } else {
      for (const Sequence& sequence : sequences_)
        attend_whole({sequence, {0, sequence.queries.count}, {0, sequence.keys.count}}, result, statistics);
    }
    store_statistic(largest_out, statistics.largest);
    store_statistic(total_out, statistics.total);
  }

  void backward(const In& result_grad, const In& largest_in, const In& total_in, const In& result, const Out& query_out,
                const Out& key_out, const Out& value_out, OptionalOut bias_out) const {
    const Val grad = like_result(result_grad);
    const Val top = statistic_in(largest_in);
    const Val whole = statistic_in(total_in);
    const Val expected = stored_copy(sum(grad.widened() * like_result(result).widened(), {-1}));
    const Val query_grad = grouped(gradient_of(given_.query, query_out, given_.heads));
    const Val keys = finite_part(key_);
    const Val key_grad = zeros(key_.shape(), kFloat);
    const Val value_grad = zeros(value_.shape(), kFloat);
    const Val bias_grad = zeros(bias_ ? bias_->shape() : Shape{0}, kFloat);
    const auto add = [](const Val& sums, const Val& terms) { store(sums, sums + sum_to(terms, sums.shape())); };
    for (const Sequence& sequence : sequences_) {
      for (const Block& block : blocks_of(sequence)) {
        const Val g = block.query_rows(grad);
        const Val weights = stored_copy(shares(scores_of(block), block.query_rows(top), block.query_rows(whole)));
        const Val weight_grad = dropped(block, matmul(g, transposed(block.key_rows(value_)), kFloat));
        const Val score_grad =
            stored_copy(select(weights, weights * (weight_grad - block.query_rows(expected)) * scale(), 0));
        store(block.query_rows(query_grad), matmul(score_grad, block.key_rows(keys), query_grad.type()));
        add(block.key_rows(key_grad), matmul(transposed(score_grad), block.query_rows(query_), kFloat));
        add(block.key_rows(value_grad), matmul(transposed(dropped(block, weights)), g, kFloat));
        if (bias_) add(block.pairs(bias_grad), score_grad);
      }
    }
    store(gradient_of(given_.key, key_out, key_heads_).unsqueeze(2), key_grad);
    store(gradient_of(given_.value, value_out, key_heads_).unsqueeze(2), value_grad);
    if (bias_ && bias_out) bias_out->assign(bias_grad.reshape(given_.bias->shape()));
  }

 private:
  Int64 count_key_heads() const {
    const int64_t depth =
        by_heads(given_.query, layout_, {given_.heads.name, require_between(given_.heads, 1)}).size(3);
    require_rank(given_.key, given_.query.rank());
    const bool is_merged = layout_ == HeadLayout::kBsh || layout_ == HeadLayout::kSbh;
    const Int64 heads{"the number of heads in key", is_merged ? given_.key.size(2) / std::max<int64_t>(depth, 1)
                                                              : given_.key.size(layout_ == HeadLayout::kBsnd ? 2 : 1)};
    require_divisor(heads, given_.heads.name, given_.heads);
    return heads;
  }

  void note_limits() const {
    for (const In& x : {given_.query, given_.key}) kPlugInLimits.note_if_empty(x);
    note_training_sizes({.by_tokens = given_.has_lengths(),
                         .batch = given_.has_lengths() ? std::ssize(given_.query_totals.values) : query_.size(0),
                         .heads = given_.heads,
                         .key_heads = key_heads_,
                         .queries = query_.size(3),
                         .keys = key_.size(3),
                         .depth = key_.size(4),
                         .value_depth = value_.size(4)});
    // The plug-in's own tests send mode 1 without one.
    if (!given_.mask && given_.sparse_mode > 1) {
      kPlugInLimits.note(fmt::format("sparseMode is {} and attenMask is null", given_.sparse_mode.value),
                         "that mode needs a mask: without one every query sees every key");
    }
    if (given_.bias) note_training_bias(*given_.bias, longest_scores());
  }

  std::vector<Sequence> find_sequences() const {
    if (!given_.has_lengths()) return {{{0, query_.size(3)}, {0, key_.size(3)}, 0}};
    require_length(given_.key_totals, {std::max<size_t>(given_.query_totals.size(), 1)});
    require_length(given_.query_totals, {given_.key_totals.size()});
    // Totals of 0 at the end are of sequences that take no part.
    size_t count = given_.query_totals.size();
    while (count > 1 && given_.query_totals[count - 1] == 0 && given_.key_totals[count - 1] == 0) --count;
    const auto rows_of = [&](const Ints& totals, const Val& x) {
      const auto used = totals.values.first(count);
      if (used.back() == 0 && std::ranges::max(used) > 0) {
        refuse(
            "{}[{}] is 0 after a larger total, but zeros at the end must be in both actualSeqQLen and actualSeqKvLen",
            totals.name, count - 1);
      }
      return token_rows({totals.name, used}, x.size(3));
    };
    const std::vector<RowRange> queries = rows_of(given_.query_totals, query_);
    const std::vector<RowRange> keys = rows_of(given_.key_totals, key_);
    std::vector<Sequence> all;
    all.reserve(queries.size() + 1);
    for (size_t s = 0; s < queries.size(); ++s)
      all.push_back({queries[s], keys[s], s > 0 ? all.back().first_bit + bits_of(all.back()) : 0});
    // Queries after the last sequence see no key.
    const int64_t used = queries.back().first + queries.back().count;
    all.push_back({{used, query_.size(3) - used}, {}, all.back().first_bit + bits_of(all.back())});
    return all;
  }

  Shape scores_shape(int64_t queries, int64_t keys) const {
    return joined(Dims(query_.shape()).first(3), Shape{queries, keys});
  }
  int64_t bits_of(const Sequence& sequence) const {
    return count_of(scores_shape(sequence.queries.count, sequence.keys.count));
  }
  Val scale() const { return given_.scale.to(kFloat); }
  Val grouped(const Val& x) const {
    return x.size(1) > 1 ? x.split(1, key_heads_, x.size(1) / key_heads_) : x.unsqueeze(1);
  }
  Band band_of(const Sequence& sequence) const { return sparsity_.band(sequence.queries.count, sequence.keys.count); }

  // As [batch, head, query, key].
  Shape longest_scores() const {
    Shape scores{query_.size(0), given_.heads, 0, 0};
    for (const Sequence& sequence : std::span(sequences_).first(sequences_.size() - (given_.has_lengths() ? 1 : 0))) {
      scores[2] = std::max(scores[2], sequence.queries.count);
      scores[3] = std::max(scores[3], sequence.keys.count);
    }
    return scores;
  }

  // A mask or a bias.
  Val covering(const In& x) const {
    const Shape scores = longest_scores();
    if ((x.rank() != 2 && x.rank() != 4) || x.size(-1) != scores[3] || broadcast_shape(x.shape(), scores) != scores)
      refuse("{} has shape {}, but it must have rank 2 or 4, a column for each key, and broadcast to {}", x.name(),
             to_text(x.shape()), to_text(scores));
    return grouped(x.reshape(joined(Shape(4 - x.rank(), 1), x.shape())));
  }

  Shape result_shape() const {
    return shape_in(layout_, {query_.size(0), given_.heads, query_.size(3), value_.size(4)});
  }
  Val like_result(const In& x) const {
    require_shape(x, result_shape());
    return grouped(by_heads(x, layout_, given_.heads));
  }

  Val gradient_of(const In& x, const Out& out, Int64 heads) const {
    require_same_type(out, x);
    return by_heads(out.in_shape(x.shape()), layout_, heads);
  }

  // With TND, the statistics of each sequence lie together as [head, query], although the tensor's shape is [token,
  // head].
  Shape statistic_shape() const {
    return shape_in(layout_ == HeadLayout::kTnd ? layout_ : HeadLayout::kBnsd,
                    {query_.size(0), given_.heads, query_.size(3), kStatisticCopies});
  }
  Val part_of_statistic(const Val& flat, const Sequence& sequence) const {
    const Shape shape = scores_shape(sequence.queries.count, 1);
    return flat.slice(0, sequence.queries.first * given_.heads, count_of(shape)).reshape(shape);
  }
  void store_statistic(const Out& out, const Val& statistic) const {
    const Val flat = scratch({statistic.count()}, kFloat);
    for (const Sequence& sequence : sequences_)
      store(part_of_statistic(flat, sequence), statistic.slice(3, sequence.queries.first, sequence.queries.count));
    const Val target = out.expect(statistic_shape(), kFloat);
    store(target, flat.reshape(target.shape_with(-1, 1)));
  }
  Val statistic_in(const In& given) const {
    require_shape(given, statistic_shape());
    const Val flat = stored_copy(given.at(-1, 0)).flat();
    std::vector<Val> parts;
    parts.reserve(sequences_.size());
    for (const Sequence& sequence : sequences_) parts.push_back(part_of_statistic(flat, sequence));
    return concatenate(std::move(parts), 3);
  }

  void attend_whole(const Block& all, const Val& result, const SoftmaxStatistics& statistics) const {
    Attention attention{all.query_rows(query_), all.key_rows(key_), all.key_rows(value_), scale()};
    if (bias_) attention.bias = all.pairs(*bias_).widened() * scale();
    if (sparsity_.mask && all.keys.count > 0) attention.mask = all.pairs(*sparsity_.mask);
    attention.band = band_of(all.sequence);
    attend(attention, all.query_rows(result),
           SoftmaxStatistics{all.query_rows(statistics.largest), all.query_rows(statistics.total)});
  }

  void attend_with_dropout(const Val& result, const SoftmaxStatistics& statistics) const {
    const Val values = finite_part(value_);
    // NaN for a value that has lost an element to that, and otherwise 0. It spoils the queries that see it.
    const Val lost = stored_copy(sum(value_.widened() * 0, {-1}));
    for (const Sequence& sequence : sequences_) {
      for (const Block& block : blocks_of(sequence)) {
        const Val scores = stored_copy(scores_of(block));
        const Val top = stored_copy(largest(scores, {-1}));
        const Val powers = exp(scores - top) + transposed(block.key_rows(lost));
        const Val whole = stored_copy(sum(select(equal(scores, -HUGE_VAL), 0, powers), {-1}));
        store(block.query_rows(result),
              matmul(dropped(block, shares(scores, top, whole)), block.key_rows(values), kFloat));
        store(block.query_rows(statistics.largest), top);
        store(block.query_rows(statistics.total), whole);
      }
    }
  }

  // A hidden key has the weight 0 in a product, but 0 times NaN is NaN.
  static Val finite_part(const Val& x) {
    return stored_copy(select(is_finite(x.widened()), x.widened(), 0).to(x.type()));
  }

  std::vector<Block> blocks_of(const Sequence& sequence) const {
    constexpr int64_t kMostScores = 1 << 20;
    constexpr int64_t kLeastRows = 64;
    const int64_t rows =
        std::max(kMostScores / std::max<int64_t>(count_of(scores_shape(1, sequence.keys.count)), 1), kLeastRows);
    const Band band = band_of(sequence);
    std::vector<Block> blocks;
    for (int64_t first = 0; first < sequence.queries.count; first += rows) {
      const int64_t count = std::min(rows, sequence.queries.count - first);
      const int64_t low = std::clamp<int64_t>(first + band.low, 0, sequence.keys.count);
      blocks.push_back(
          {sequence, {first, count}, {low, std::clamp(first + count + band.high, low, sequence.keys.count) - low}});
    }
    return blocks;
  }

  // -infinity where a query does not see a key.
  Val scores_of(const Block& block) const {
    Val scores = matmul(block.query_rows(query_), transposed(block.key_rows(key_)), kFloat);
    if (block.keys.count == 0) return scores;
    scores = (bias_ ? scores + block.pairs(*bias_).widened() : scores) * scale();
    if (sparsity_.mask) scores = where(block.pairs(*sparsity_.mask), -HUGE_VAL, scores);
    const Band band = band_of(block.sequence);
    if (band.low <= -block.sequence.queries.count && band.high >= block.sequence.keys.count) return scores;
    const Val ahead =
        positions_along(scores, -1) - positions_along(scores, -2) + (block.keys.first - block.queries.first);
    return where(in_memory(((ahead >= band.low) * (ahead <= band.high)).to(kBool)), scores, -HUGE_VAL);
  }

  static Val shares(const Val& scores, const Val& top, const Val& whole) {
    return select(equal(scores, -HUGE_VAL), 0, exp(scores - top) * (1 / whole));
  }

  Val dropped(const Block& block, const Val& weights) const {
    if (kept_ == 1) return weights;
    const Val places = positions_in(scores_shape(block.sequence.queries.count, block.sequence.keys.count));
    const Val own =
        places.slice(3, block.queries.first, block.queries.count).slice(4, block.keys.first, block.keys.count);
    return where(is_kept(*given_.dropout_mask, own + block.sequence.first_bit), weights * argument(1 / kept_, kFloat),
                 0);
  }

  const AttentionArguments& given_;
  HeadLayout layout_;
  Int64 key_heads_;
  Val query_;
  Val key_;
  Val value_;
  std::vector<Sequence> sequences_;
  Sparsity sparsity_;
  std::optional<Val> bias_;
  double kept_ = 1;
};

void flash_attention_score(const ForwardArguments& given) {
  TrainingAttention(given).forward(given.largest, given.total, given.result);
}

void flash_attention_score_grad(const BackwardArguments& given) {
  TrainingAttention(given).backward(given.result_grad, given.largest, given.total, given.result, given.query_grad,
                                    given.key_grad, given.value_grad, given.bias_grad);
}

// clang-format off
template <class A>
Fields<A> with_attention_options(std::string_view next, const Fields<A>& fields) {
  return with_fields_before(next, fields, {
      {&A::prefix, "prefix"}, {&A::scale, "scaleValue"}, {&A::keep_probability, "keepProb"}, {&A::pre_tokens, "preTokens"},
      {&A::next_tokens, "nextTokens"}, {&A::heads, "headNum"}, {&A::layout, "inputLayout"},
      {&A::inner_precise, "innerPrecise"}, {&A::sparse_mode, "sparseMode"}});
}

template <class A>
Fields<A> with_lengths(const Fields<A>& fields) {
  return with_fields_before("scaleValue", fields, {{&A::query_totals, "actualSeqQLen"}, {&A::key_totals, "actualSeqKvLen"}});
}

Fields<ForwardArguments> forward_fields() {
  using A = ForwardArguments;
  return with_attention_options<A>("softmaxMaxOut", {
      {&A::query, "query"}, {&A::key, "key"}, {&A::value, "value"}, {&A::bias, "realShift"},
      {&A::dropout_mask, "dropMask", {kUInt8}}, {&A::padding_mask, "paddingMask"}, {&A::mask, "attenMask", {kBool, kUInt8}},
      {&A::largest, "softmaxMaxOut", {kFloat}}, {&A::total, "softmaxSumOut", {kFloat}}, {&A::softmax, "softmaxOutOut"},
      {&A::result, "attentionOutOut"}});
}

Fields<BackwardArguments> backward_fields() {
  using A = BackwardArguments;
  return with_attention_options<A>("dqOut", {
      {&A::query, "query"}, {&A::key, "keyIn"}, {&A::value, "value"}, {&A::result_grad, "dy"}, {&A::bias, "pseShift"},
      {&A::dropout_mask, "dropMask", {kUInt8}}, {&A::padding_mask, "paddingMask"}, {&A::mask, "attenMask", {kBool, kUInt8}},
      {&A::largest, "softmaxMax", {kFloat}}, {&A::total, "softmaxSum", {kFloat}}, {&A::softmax, "softmaxIn"},
      {&A::result, "attentionIn"},
      {&A::query_grad, "dqOut"}, {&A::key_grad, "dkOut"}, {&A::value_grad, "dvOut"}, {&A::bias_grad, "dpseOut"}});
}
// clang-format on

void transform_bias_rescale_qkv(In joined_heads, In bias, Int64 heads, Out query, Out key, Out value) {
  require_rank(joined_heads, 3);
  require_shape(bias, {joined_heads.size(2)});
  require_divisor({"three times numHeads", 3 * require_between(heads, 1)}, "the last size of qkv", bias.count());
  const int64_t depth = bias.count() / 3 / heads;
  const Val x = (joined_heads.widened() + bias.widened())
                    .split(2, 3, heads * depth)
                    .split(3, heads, depth)
                    .permute({2, 0, 3, 1, 4});
  query = (x.at(0, 0) * argument(1 / std::sqrt(static_cast<double>(depth)), kFloat)).to(joined_heads.type());
  key = x.at(0, 1).to(joined_heads.type());
  value = x.at(0, 2).to(joined_heads.type());
}

}  // namespace

std::vector<Operator> training_attention() {
  const auto forward = forward_fields();
  const auto backward = backward_fields();
  constexpr const char* kForward =
      "attentionOutOut = dropout(softmax(scaleValue * (query @ key^T + realShift))) @ value";
  constexpr const char* kBackward = "dqOut, dkOut, dvOut, dpseOut = the gradients of that attention";
  const auto alike = [](CardRule rule) { return rule.with("realShift", rule.types); };
  // clang-format off
  return with_guesses({
      {.name = "FlashAttentionScore", .header = guessed("flash_attention_score"),
       .body = composite(kForward, flash_attention_score, forward), .computes = kFloats,
       .accepts = {alike(tested({kFloat16})), alike(documented({kBFloat16})), alike(documented({kFloat}))},
       .note = "It has the layouts BSH, SBH, BSND and BNSD, head groups, a mask in which non-zero hides a key, and the "
               "sparse modes 0 to 4. Without a mask the mode is ignored. The statistics are [B, N, S, 8], with each "
               "value 8 times. `paddingMask` and `prefix` are refused.",
       .limits = kTrainingAttentionLimits,
       .guessed = "a query that sees no key gives zeros"},
      {.name = "FlashAttentionScoreGrad", .header = guessed("flash_attention_score_grad"),
       .body = composite(kBackward, flash_attention_score_grad, backward), .computes = kFloats,
       .accepts = {tested({kFloat16}), like("FlashAttentionScore")},
       .limits = kTrainingAttentionLimits},
  }, {
      {.name = "FlashAttentionVarLenScore", .header = guessed("flash_attention_score"),
       .body = composite(kForward, flash_attention_score, with_lengths(forward)), .computes = kFloats,
       .accepts = {tested({kFloat16}), documented(kFloats)},
       .note = "The layout is TND, and the lengths are running totals, which may repeat, and may end in zeros for "
               "sequences that take no part. `realShift` is refused.",
       .limits = kPackedTrainingAttentionLimits,
       .guessed = "the statistics are [T, N, 8], but hold each sequence as [N, S, 8]"},
      {.name = "FlashAttentionUnpaddingScoreGrad", .header = guessed("flash_attention_score_grad"),
       .body = composite(kBackward, flash_attention_score_grad, with_lengths(backward)), .computes = kFloats,
       .accepts = {tested({kFloat16}), like("FlashAttentionVarLenScore")},
       .limits = kPackedTrainingAttentionLimits},
      {.name = "TransformBiasRescaleQkv", .parameters = {"qkv", "qkvBias", "numHeads", "qOut", "kOut", "vOut"},
       .body = composite("qOut * sqrt(D), kOut, vOut = the thirds of qkv + qkvBias, as [B, N, S, D]", transform_bias_rescale_qkv), .computes = kFloats},
  });
  // clang-format on
}

}  // namespace foothill::ops
