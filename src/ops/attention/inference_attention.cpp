#include "ops/attention/inference_attention.h"

#include <algorithm>

#include "ops/attention/attention_limits.h"
#include "ops/attention/inference_cache.h"
#include "ops/attention/partial_results.h"
#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

struct Layouts {
  std::string_view name;
  HeadLayout input;
  HeadLayout output;
};

Layouts layouts_named(Text text) {
  using enum HeadLayout;
  // clang-format off
  static constexpr Layouts kKnown[] = {
      {"BSH", kBsh, kBsh},   {"BSH_BNSD", kBsh, kBnsd},   {"BSH_NBSD", kBsh, kNbsd},
      {"BSND", kBsnd, kBsnd}, {"BSND_BNSD", kBsnd, kBnsd}, {"BSND_NBSD", kBsnd, kNbsd},
      {"BNSD", kBnsd, kBnsd}, {"BNSD_BSND", kBnsd, kBsnd}, {"BNSD_NBSD", kBnsd, kNbsd},
      {"TND", kTnd, kTnd},   {"TND_NTD", kTnd, kNtd},     {"NTD", kNtd, kNtd},         {"NTD_TND", kNtd, kTnd}};
  // clang-format on
  std::string names;
  for (const Layouts& known : kKnown) {
    if (known.name == text.value) return known;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", known.name);
  }
  refuse("{} is \"{}\", but it must be one of {}", text.name, text.value, names);
}

// Returns the number of key heads.
Int64 check_options(const InferenceArguments& given) {
  if (given.wants_log_sum_exp && !given.log_sum_exp)
    fail(ACLNN_ERR_PARAM_NULLPTR, "softmaxLse is null, but softmaxLseFlag asks for it");
  if (given.out_offset && !given.out_scale)
    fail(ACLNN_ERR_PARAM_NULLPTR, "quantScale2 is null, but quantOffset2 needs it");
  require_between(given.cache_mode, 0, 1);
  for (const Int64 mode : {given.key_mode, given.value_mode, given.query_mode}) require_between(mode, 0, 5);
  require_between(given.inner_precise, 0, 3);
  require_between(given.sparse_mode, Sparsity::kMaskAndBand, Sparsity::kBandFromEnd);
  require_between(given.pse_type, 0, 0);
  for (OptionalInts start : {given.query_start, given.key_start}) {
    if (start && start->size() > 0) refuse_present(start->name, "a bias that the operator makes itself");
  }
  require_between(given.query_heads, 1);
  const Int64 key_heads = require_between(given.key_heads, 0) == 0 ? given.query_heads : given.key_heads;
  require_divisor(key_heads, given.query_heads.name, given.query_heads);
  return key_heads;
}

// One valid length for all entries, or one for each. Entry b has room for rooms[b] rows.
void require_valid_lengths(const Lengths& lengths, const Shape& rooms, const Soc& soc, const Refusal& of_too_few) {
  if (lengths.empty()) return;
  if (lengths.size() > 1 && lengths.size() < rooms.size()) {
    refuse_as_card(
        of_too_few, soc, fmt::format("{} has length {}", lengths.name(), lengths.size()),
        fmt::format("it must have one value, or at least one for each of the {} batch entries", rooms.size()));
  }
  lengths.require([rooms](const Ints& members) {
    for (size_t b = 0; b < rooms.size(); ++b) require_between(members[members.size() > 1 ? b : 0], 0, rooms[b]);
  });
}

// The valid rows come first, or else end `padding` before the last. If they would start before the first, none is
// valid.
RowRanges valid_rows(const Lengths& lengths, const Val& rooms, OptionalIn padding) {
  const Val start = constant(0, kInt64);
  if (lengths.empty()) return {start, rooms};
  const Val count = lengths.on_device();
  if (!padding) return {start, count};
  require_count(*padding, 1);
  const Val first = rooms - clamp(padding->reshape({}), 0, rooms + 1) - count;
  return {max(first, 0), select(first >= 0, count, 0)};
}

// For one batch entry, of those that all its arrays have.
Attention entry_of(Attention attention, int64_t entry) {
  const auto cut = [&](Val& x) { x = x.size(0) > 1 ? x.slice(0, entry, 1) : x; };
  cut(attention.query);
  for (std::optional<Val>* x : {&attention.bias, &attention.mask}) {
    if (*x) cut(**x);
  }
  for (std::optional<CacheFactors>* factors : {&attention.key_factors, &attention.value_factors}) {
    if (*factors) cut((*factors)->scale);
    if (*factors && (*factors)->zero_point) cut(*(*factors)->zero_point);
  }
  Sequences& all = *attention.sequences;
  for (Val* bound : {&all.first_query, &all.queries, &all.first_key, &all.keys, &all.low, &all.high}) {
    if (bound->rank() > 0) cut(*bound);
  }
  return attention;
}

// Without the first columns of all that has one for each key, apart from the keys and values themselves.
void skip_columns(Attention& attention, int64_t count) {
  const auto skip = [&](Val& x, int axis) { x = x.slice(axis, count, x.size(axis) - count); };
  for (std::optional<Val>* x : {&attention.bias, &attention.mask}) {
    if (*x) skip(**x, -1);
  }
  for (std::optional<CacheFactors>* factors : {&attention.key_factors, &attention.value_factors}) {
    if (!*factors || (*factors)->scale.size(-2) == 1) continue;
    skip((*factors)->scale, -2);
    if ((*factors)->zero_point) skip(*(*factors)->zero_point, -2);
  }
}

class InferenceAttention {
 public:
  explicit InferenceAttention(const InferenceArguments& given)
      : given_(given),
        key_heads_(check_options(given)),
        layouts_(layouts_named(given.layout)),
        by_tokens_(is_by_tokens(layouts_.input)),
        query_(by_heads(given.query, layouts_.input, given.query_heads)),
        query_lengths_(by_tokens_ || query_.size(2) > 1 ? given.query_lengths.value_or(Lengths()) : Lengths()),
        key_lengths_(given.key_lengths.value_or(Lengths())),
        cache_(given, layouts_.input, key_heads_, query_, count_sequences()),
        columns_(cache_.most_room) {
    check_lengths();
    if (given.query_rope) {
      if (given.query.type() == kInt8) refuse_present(given.query_rope->name(), "that together with a query of INT8");
      query_rotary_ = by_heads(*given.query_rope, layouts_.input, given.query_heads);
      require_shape(*given.query_rope,
                    shape_in(layouts_.input, query_.shape_with(3, cache_.members[0].rotary->size(-1))));
    }
    check_inference_sizes(given.query, sizes());
    // Padding on the left takes the band from mode 0.
    const bool ignores_band = given.sparse_mode == Sparsity::kMaskAndBand && (query_padding() || key_padding());
    sparsity_.emplace(
        given.mask, given.sparse_mode, given.pre_tokens, given.next_tokens,
        [&](const In& x) { return mask_for(x, scores_covered_by(x)); },
        (is_decoding() && !given.query_rope) || ignores_band);
    if (given.pse_shift) {
      if (given.pse_shift->type() != real_type())
        refuse("{} is {}, but it must be {}", given.pse_shift->name(), name_of(given.pse_shift->type()),
               name_of(real_type()));
      bias_ = bias_for(*given.pse_shift, scores_covered_by(*given.pse_shift));
    }
    if (given.sink) require_shape(*given.sink, {given.query_heads});
    note_options();
  }

  void run() const {
    const Val result =
        output(given_.out, layouts_.output, cache_.value_depth(), given_.out_scale ? kInt8 : real_type());
    std::optional<Val> log_sum_exp;
    if (given_.wants_log_sum_exp)
      log_sum_exp = output(*given_.log_sum_exp, by_tokens_ ? HeadLayout::kTnd : HeadLayout::kBnsd, 1, kFloat);
    const std::optional<Val> out_scale = out_factor(given_.out_scale);
    const std::optional<Val> out_offset = out_factor(given_.out_offset);
    if (result.count() == 0) return;

    const Attention whole = attention_to_all();
    const bool is_direct = !cache_.prefix && !given_.sink && !out_scale;
    PartialResult found = partial_scratch(result.shape());
    attend_to_members(whole, is_direct ? result : found.result,
                      is_direct && !log_sum_exp ? std::nullopt : std::optional(found.statistics));
    if (cache_.prefix) found = merged(attend_to_prefix(whole, result.shape()), found);
    if (given_.sink) found = with_sink(found, grouped(given_.sink->reshape({1, given_.query_heads, 1, 1})));
    if (!is_direct) store(result, out_scale ? quantized(found.result, *out_scale, out_offset) : found.result);
    if (log_sum_exp) store(*log_sum_exp, found.log_sum_exp());
  }

 private:
  bool is_decoding() const { return !by_tokens_ && query_.size(2) == 1; }
  DType real_type() const { return given_.query.type() == kInt8 ? kFloat16 : given_.query.type(); }
  Val grouped(const Val& x) const { return in_groups(x, key_heads_); }
  // Each takes effect only beside its lengths.
  std::optional<In> query_padding() const { return query_lengths_.empty() ? std::nullopt : given_.query_padding; }
  std::optional<In> key_padding() const { return key_lengths_.empty() ? std::nullopt : given_.key_padding; }

  int64_t count_sequences() const {
    const int64_t batch = require_between("the batch of query", query_.size(0), 0, 65536);
    if ((by_tokens_ || given_.block_table) && key_lengths_.empty())
      refuse("the lengths of the keys are null or empty, but {} needs it", by_tokens_ ? "TND" : "blockTable");
    for (OptionalIn padding : {given_.query_padding, given_.key_padding}) {
      if (by_tokens_ || given_.block_table) require_absent(padding, "that together with TND or blockTable");
    }
    if (!by_tokens_) return batch;
    for (OptionalIn extra : {given_.pse_shift, given_.key_prefix}) require_absent(extra, "that together with TND");
    if (query_lengths_.size() != key_lengths_.size())
      refuse("actualSeqLengths must have the length of actualSeqLengthsKv, {}, for TND", key_lengths_.size());
    return static_cast<int64_t>(key_lengths_.size());
  }

  void check_lengths() {
    const Soc& soc = given_.query.soc();
    if (by_tokens_) require_all_queries(given_.query, query_.size(2), query_lengths_);
    if (by_tokens_ && !cache_.table) {
      require_totals(key_lengths_ = key_lengths_.as_totals(), cache_.most_room);
    } else {
      require_valid_lengths(key_lengths_, cache_.rooms, soc, reported("vllm-project/vllm-ascend#8107"));
    }
    if (by_tokens_) {
      require_totals(query_lengths_ = query_lengths_.as_totals(), query_.size(2));
    } else {
      require_valid_lengths(query_lengths_, Shape(cache_.rooms.size(), query_.size(2)), soc, {Evidence::kManual});
    }
    for (Lengths* lengths : {&query_lengths_, &key_lengths_}) *lengths = lengths->first(cache_.rooms.size());
  }

  // A mask or a bias need only cover the valid lengths, so no more keys than it has columns are looked at.
  Shape scores_covered_by(const In& x) {
    require_rank(x, 2, 4);
    const auto covered = [&](const Lengths& lengths, int64_t room, int64_t size) {
      if (lengths.empty() || size >= room) return room;
      if (const int64_t longest = lengths.longest_above(std::max<int64_t>(size, 0)); longest > 0)
        refuse("{}, but it must cover the longest of {}, {}", shape_text(x), lengths.name(), longest);
      return std::max<int64_t>(size, 0);
    };
    const int64_t keys =
        key_padding() ? cache_.most_room : covered(key_lengths_, cache_.most_room, x.size(-1) - cache_.prefix_rows());
    columns_ = std::min(columns_, keys);
    const int64_t queries = by_tokens_ ? covered(query_lengths_, query_.size(2), x.size(-2)) : query_.size(2);
    return {query_.size(0), query_.size(1), queries, cache_.prefix_rows() + keys};
  }

  AttentionSizes sizes() const {
    constexpr int64_t kLeastLimitOfKeys = 262144;
    const bool asks = cache_.table && cache_.most_room > kLeastLimitOfKeys;
    return {.by_tokens = by_tokens_,
            .batch = std::ssize(cache_.rooms),
            .heads = given_.query_heads,
            .key_heads = key_heads_,
            .queries = query_.size(2),
            .keys = asks ? key_lengths_.longest_above(kLeastLimitOfKeys) : cache_.prefix_rows() + cache_.most_room,
            .depth = cache_.depth(),
            .value_depth = cache_.value_depth(),
            .rotary_depth = query_rotary_ ? query_rotary_->size(3) : 0};
  }

  void note_options() const {
    kManualLimits.note_if_strided(given_.query);
    const std::optional<In> mask = sparsity_->mask ? given_.mask : std::nullopt;
    if (mask) note_inference_mask(*mask, sizes());
    if (cache_.table) note_paging(given_.block_size, cache_.most_room, {mask, given_.pse_shift}, sizes());
    const auto note_if = [](bool holds, std::string_view found, std::string_view rule) {
      if (holds) kPlugInLimits.note(found, rule);
    };
    note_if(given_.sink && (!by_tokens_ || cache_.value_depth() > 128), "learnableSink is given",
            "that needs TND, and values of at most 128");
    note_if((cache_.key_factors || given_.out_scale) && (by_tokens_ || query_rotary_),
            "the cache or the output is quantised", "that goes with neither TND nor rotary parts");
    note_if(!is_decoding() && given_.key[0].type() == kInt32, "the cache is INT4", "that needs one query");
    note_if(!is_decoding() && given_.key_scale && std::max<int64_t>(given_.key_mode, given_.value_mode) > 1,
            "a mode of the cache's scales is above 1", "that needs one query");
    if (!is_decoding()) return;
    kPlugInLimits.note_if_above("with one query, innerPrecise", given_.inner_precise, 1);
    if (bias_)
      kPlugInLimits.note_unless_multiple("with one query and pseShift, the size of a head", cache_.depth(), 16);
    note_if(given_.layout.value == "BNSD_BSND", "inputLayout is BNSD_BSND", "that needs several queries");
    note_if(given_.query.type() == kInt8, "query is INT8", "that needs several queries");
  }

  Val output(const Out& out, HeadLayout layout, int64_t depth, DType type) const {
    const Shape shape = shape_in(layout, query_.shape_with(3, depth));
    if (out.type() != type) refuse("{} is {}, but it must be {}", out.name(), name_of(out.type()), name_of(type));
    return grouped(by_heads(out.in_shape(shape), layout, given_.query_heads));
  }

  std::optional<Val> out_factor(OptionalIn x) const {
    if (!x) return std::nullopt;
    require_same_shape(*x, *given_.out_scale);
    if (x->count() == 1) return x->reshape({});
    require_count(*x, product(given_.query_heads, cache_.value_depth()));
    return grouped(x->reshape({1, given_.query_heads, 1, cache_.value_depth()}));
  }

  // The bands count the prefix among the keys.
  std::optional<Sequences> sequences() const {
    if (query_lengths_.empty() && key_lengths_.empty() && !cache_.prefix && cache_.members.size() == 1)
      return std::nullopt;
    const auto number = [](int64_t value) { return argument(Value::of(value), kInt64); };
    const Val rooms = cache_.members.size() > 1 ? vector_of(cache_.rooms) : number(cache_.most_room);
    RowRanges queries =
        by_tokens_ ? ranges_of(query_lengths_) : valid_rows(query_lengths_, number(query_.size(2)), query_padding());
    RowRanges keys =
        by_tokens_ && !cache_.table ? ranges_of(key_lengths_) : valid_rows(key_lengths_, rooms, key_padding());
    for (Val* bound : {&queries.first, &queries.count, &keys.first, &keys.count}) {
      if (!by_tokens_ && bound->rank() > 0) *bound = bound->unsqueeze(1);
    }
    Sequences all = sequences_with(by_tokens_ ? std::ssize(cache_.rooms) : 1, queries,
                                   {keys.first, keys.count + cache_.prefix_rows()}, key_lengths_.most_keys(columns_));
    sparsity_->set_bands(all);
    all.keys = keys.count;
    all.has_gaps = !by_tokens_ && !query_lengths_.empty();
    all.own_pairs = by_tokens_;
    return all;
  }

  // With the keys and values of the first member.
  Attention attention_to_all() const {
    const InferenceCache::Part& first = cache_.members[0];
    Attention attention{grouped(query_.to(real_type())), first.key, first.value, given_.scale.to(kFloat)};
    if (bias_) attention.bias = grouped(*bias_);
    if (sparsity_->mask) attention.mask = grouped(*sparsity_->mask);
    attention.band = sparsity_->band(query_.size(2), cache_.most_room);
    if (query_rotary_) attention.query_part = grouped(*query_rotary_);
    attention.key_part = first.rotary;
    attention.key_factors = cache_.key_factors;
    attention.value_factors = cache_.value_factors;
    attention.sequences = sequences();
    if (cache_.table) attention.pages = {*cache_.table, columns_};
    return attention;
  }

  void attend_to_members(Attention all, const Val& result, const std::optional<SoftmaxStatistics>& statistics) const {
    if (cache_.prefix) {
      skip_columns(all, cache_.prefix_rows());
      for (Val* limit : {&all.sequences->low, &all.sequences->high}) *limit = *limit - cache_.prefix_rows();
    }
    const bool is_list = cache_.members.size() > 1;
    for (int64_t m = 0; const InferenceCache::Part& member : cache_.members) {
      Attention attention = is_list ? entry_of(all, m) : all;
      const int64_t rows = cache_.table || by_tokens_ ? member.key.size(-2) : std::min(member.key.size(-2), columns_);
      attention.key = member.key.slice(-2, 0, rows);
      attention.value = member.value.slice(-2, 0, rows);
      const auto own = [&](const Val& x) { return is_list ? x.slice(0, m, 1) : x; };
      attend(attention, own(result),
             statistics ? std::optional<SoftmaxStatistics>({own(statistics->largest), own(statistics->total)})
                        : std::nullopt);
      ++m;
    }
  }

  PartialResult attend_to_prefix(Attention attention, const Shape& shape) const {
    attention.key = cache_.prefix->key;
    attention.value = cache_.prefix->value;
    attention.sequences->keys = argument(Value::of(cache_.prefix_rows()), kInt64);
    attention.sequences->most_keys = cache_.prefix_rows();
    PartialResult found = partial_scratch(shape);
    attend(attention, found.result, found.statistics);
    return found;
  }

  const InferenceArguments& given_;
  Int64 key_heads_;
  Layouts layouts_;
  bool by_tokens_;
  Val query_;  // [batch, head, row, depth]
  Lengths query_lengths_;
  Lengths key_lengths_;
  InferenceCache cache_;
  int64_t columns_;  // the most keys that a sequence may have, after the prefix
  std::optional<Val> query_rotary_;
  std::optional<Sparsity> sparsity_;
  std::optional<Val> bias_;
};

}  // namespace

void fused_infer_attention_score(const InferenceArguments& given) { InferenceAttention(given).run(); }

}  // namespace foothill::ops
