#include "ops/attention/inference_cache.h"

#include <algorithm>

#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

void require_both_or_neither(OptionalIn a, const char* a_name, OptionalIn b, const char* b_name) {
  if (a.has_value() != b.has_value())
    fail(ACLNN_ERR_PARAM_NULLPTR, "{} is null, but {} needs it", a ? b_name : a_name, a ? a_name : b_name);
}

// As [page, head, row, depth].
Val by_pages(const In& cache, HeadLayout layout, Int64 heads, Int64 size) {
  require_rank(cache, 3, 5);
  require_not_empty(cache);
  if (cache.rank() == 4 && layout != HeadLayout::kBnsd && !is_by_tokens(layout)) require_rank(cache, 3);
  const Val first = cache.at(0, 0);
  if (!first.node()->view.has_strides(dense_strides(first.shape()))) kManualLimits.note_if_strided(cache);
  // Rank 5 has the depth in tiles, [page, head, tile, row, column]. No view joins those, so it is copied.
  Val pages = cache.rank() == 5
                  ? cache.permute({0, 1, 3, 2, 4})
                        .reshape({cache.size(0), cache.size(1), cache.size(3), cache.size(2) * cache.size(4)})
                  : by_heads(cache, cache.rank() == 3 ? HeadLayout::kBsh : HeadLayout::kBnsd, heads);
  if (pages.size(1) != heads || pages.size(2) != size) {
    refuse("{}, which gives {} heads and blocks of {} rows, but {} is {} and {} is {}", shape_text(cache),
           pages.size(1), pages.size(2), heads.name, heads.value, size.name, size.value);
  }
  return pages;
}

// An INT32 holds eight INT4, which are read where they lie if the rows are dense.
Val cached_values(const Val& rows) {
  if (rows.type() != kInt32) return rows;
  const Shape shape = rows.shape_with(-1, product(rows.size(-1), 8));
  if (rows.count() == 0) return scratch(shape, kInt8);
  const bool is_view = !rows.node()->view.intermediate;
  const std::optional<Val> nibbles = is_view ? rows.parts(kInt4).view_as(shape) : std::nullopt;
  return nibbles ? *nibbles : unpacked_int4(rows);
}

class CacheReader {
 public:
  CacheReader(const InferenceArguments& given, HeadLayout layout, Int64 heads, int64_t depth)
      : given_(given), layout_(layout), heads_(heads), depth_(depth) {}

  InferenceCache::Part part(const In& key, const In& value, int64_t batch) const {
    for (const In& x : {key, value}) require_same_type(x, given_.key[0]);
    require_rank(value, key.rank());
    InferenceCache::Part part{rows_of(key), rows_of(value)};
    if ((!given_.block_table && part.key.size(0) != batch) || part.key.size(-1) != depth_)
      refuse("{}, but it must have a batch of {} and heads of size {}, as query has", shape_text(key), batch, depth_);
    if (part.value.shape_with(-1, 0) != part.key.shape_with(-1, 0) || (part.value.size(-1) == 0) != (depth_ == 0))
      refuse("{}, but only in the size of its heads may it differ from {}, {}", shape_text(value), key.name(),
             to_text(key.shape()));
    return part;
  }

  Val rows_of(const In& x) const {
    if (given_.block_table) return cached_values(by_pages(x, layout_, heads_, given_.block_size)).unsqueeze(2);
    kManualLimits.note_if_strided(x);
    return cached_values(by_heads(x, layout_, heads_)).unsqueeze(2);
  }

 private:
  const InferenceArguments& given_;
  HeadLayout layout_;
  Int64 heads_;
  int64_t depth_;
};

enum ScaleMode : uint8_t { kByChannel, kByToken, kByHead, kByTokenAndHead, kByPageRow, kByPageRowAndHead };

// In the rank of the cache's arrays. `rows` is one of those, and `whole` is the tensor that `x` is of.
Val factor_in_mode(const Val& x, const In& whole, Int64 mode, const Val& rows, const InferenceCache& cache) {
  const int64_t heads = mode == kByToken || mode == kByPageRow ? 1 : rows.size(1);
  if (mode == kByChannel && x.count() == 1) return x.reshape({1, 1, 1, 1, 1});
  Shape shape{1, heads, 1, 1, mode == kByChannel ? rows.size(-1) : 1};
  if (mode >= kByPageRow) {
    if (!cache.table) refuse("{} is {}, but that needs blockTable", mode.name, mode.value);
    shape = {rows.size(0), heads, 1, rows.size(3), 1};
  } else if (mode == kByToken || mode == kByTokenAndHead) {
    const int64_t tokens = std::max(x.rank() > 0 ? x.size(-1) : 0, cache.prefix_rows() + cache.most_room);
    shape = {std::ssize(cache.rooms), heads, 1, tokens, 1};
  }
  if (without_ones(x.shape()) != without_ones(shape) && (mode != kByChannel || x.count() != count_of(shape))) {
    refuse("{}, but with {} {} the factors of keys or values must be {}, apart from sizes of 1", shape_text(whole),
           mode.name, mode.value, to_text(without_ones(shape)));
  }
  return x.reshape(shape);
}

// `half` picks the keys' or the values' from tensors that have both.
CacheFactors factors_of(const In& scale, OptionalIn offset, Int64 mode, std::optional<int64_t> half, const Val& rows,
                        const InferenceCache& cache) {
  if (offset) require_same_shape(*offset, scale);
  if (half) {
    require_rank(scale, 1, kMaxRank);
    require_shape(scale, scale.shape_with(0, 2));
  }
  const auto shaped = [&](const In& x) { return factor_in_mode(half ? x.at(0, *half) : Val(x), x, mode, rows, cache); };
  return {shaped(scale), offset ? std::optional(shaped(*offset)) : std::nullopt, mode >= kByPageRow};
}

// The low half of a UINT64 is a FLOAT.
Val single_factor(OptionalIn x, const char* name) {
  if (!x) fail(ACLNN_ERR_PARAM_NULLPTR, "{} is null, but a query of INT8 needs it", name);
  require_count(*x, 1);
  return (x->type() == kUInt64 ? x->parts(kFloat).at(-1, 0) : Val(*x)).reshape({1, 1, 1, 1, 1});
}

void read_factors(InferenceCache& cache, const InferenceArguments& given, bool is_decoding, bool by_tokens) {
  const In& key = given.key[0];
  require_both_or_neither(given.key_scale, "keyAntiquantScale", given.value_scale, "valueAntiquantScale");
  require_both_or_neither(given.key_offset, "keyAntiquantOffset", given.value_offset, "valueAntiquantOffset");
  if (given.key_offset)
    require_both_or_neither(given.key_offset, "keyAntiquantOffset", given.key_scale, "keyAntiquantScale");
  if (given.cache_offset)
    require_both_or_neither(given.cache_offset, "antiquantOffset", given.cache_scale, "antiquantScale");
  const auto require_null = [](std::initializer_list<std::optional<In>> factors, std::string_view unless) {
    for (OptionalIn x : factors) {
      if (x) refuse("{} is given, but it must be null unless {}", x->name(), unless);
    }
  };
  if (given.query.type() == kInt8 || !is_integral(key.type())) {
    require_same_type(key, given.query);
    require_null({given.cache_scale, given.key_scale}, "key has integers and query has not");
  }
  if (given.query.type() == kInt8) {
    cache.key_factors = CacheFactors{single_factor(given.score_scale, "deqScale1")};
    const Val weight_scale = single_factor(given.weight_scale, "quantScale1");
    cache.value_factors = CacheFactors{weight_scale * single_factor(given.sum_scale, "deqScale2")};
    return;
  }
  require_null({given.score_scale, given.weight_scale, given.sum_scale}, "query is INT8");
  if (!is_integral(key.type())) return;
  const InferenceCache::Part& rows = cache.members[0];
  const auto read = [&](const In& scale, OptionalIn offset, Int64 mode, std::optional<int64_t> half, const Val& of) {
    if (by_tokens && (mode == kByToken || mode == kByTokenAndHead))
      refuse("{} is {}, but Foothill does not have that together with TND", mode.name, mode.value);
    return factors_of(scale, offset, mode, half, of, cache);
  };
  if (given.key_scale) {
    cache.key_factors = read(*given.key_scale, given.key_offset, given.key_mode, std::nullopt, rows.key);
    cache.value_factors = read(*given.value_scale, given.value_offset, given.value_mode, std::nullopt, rows.value);
  } else if (given.cache_scale) {
    const Int64 mode{"antiquantMode", is_decoding ? given.cache_mode.value : 0};
    cache.key_factors = read(*given.cache_scale, given.cache_offset, mode, 0, rows.key);
    cache.value_factors = read(*given.cache_scale, given.cache_offset, mode, 1, rows.value);
  } else {
    refuse("{} is {}, but without a scale for its integers it must be {}, as query is", key.name(), name_of(key.type()),
           name_of(given.query.type()));
  }
}

std::optional<InferenceCache::Part> shared_prefix(const InferenceArguments& given, const CacheReader& reader) {
  require_both_or_neither(given.key_prefix, "keySharedPrefix", given.value_prefix, "valueSharedPrefix");
  if (!given.key_prefix) return std::nullopt;
  for (OptionalIn x : {given.block_table, given.query_padding, given.key_padding, given.key_rope})
    require_absent(x, "that together with a shared prefix");
  InferenceCache::Part prefix = reader.part(*given.key_prefix, *given.value_prefix, 1);
  if (!given.prefix_length || given.prefix_length->size() == 0) return prefix;
  require_length(*given.prefix_length, {1});
  const int64_t length = require_between((*given.prefix_length)[0], 0, prefix.key.size(-2));
  return InferenceCache::Part{prefix.key.slice(-2, 0, length), prefix.value.slice(-2, 0, length)};
}

Val table_of(const In& table, int64_t sequences, bool by_tokens) {
  require_rank(table, 2);
  if (table.size(0) < sequences) require_shape(table, table.shape_with(0, sequences));
  if (table.size(0) > sequences) kPlugInLimits.note(shape_text(table), "it has a row for each sequence, and no more");
  return table.slice(0, 0, sequences).unsqueeze(by_tokens ? 0 : 1);
}

}  // namespace

InferenceCache::InferenceCache(const InferenceArguments& given, HeadLayout layout, Int64 heads, const Val& query,
                               int64_t sequences) {
  const size_t count = given.key.size();
  const bool may_be_list = !given.block_table && !given.key_rope && query.size(0) > 1;
  if (count != 1 && (!may_be_list || std::ssize(given.key) != query.size(0)))
    refuse("key has {} members, but it must have one{}", count, may_be_list ? ", or one for each batch entry" : "");
  if (given.value.size() != count)
    refuse("value has length {}, but it must have the length of key, {}", given.value.size(), count);
  const CacheReader reader(given, layout, heads, query.size(3));
  for (size_t m = 0; m < count; ++m)
    members.push_back(reader.part(given.key[m], given.value[m], count == 1 ? query.size(0) : 1));
  prefix = shared_prefix(given, reader);
  const auto has_other_depth = [&](const Part& part) { return part.value.size(-1) != value_depth(); };
  if (std::ranges::any_of(members, has_other_depth) || (prefix && has_other_depth(*prefix)))
    refuse("{}, but all values must have heads of that size", shape_text(given.value[0]));

  require_both_or_neither(given.query_rope, "queryRope", given.key_rope, "keyRope");
  if (given.key_rope) {
    for (const In& x : {*given.query_rope, *given.key_rope, given.key[0]}) require_same_type(x, given.query);
    const Val& rotary = members[0].rotary.emplace(reader.rows_of(*given.key_rope));
    if (rotary.shape_with(-1, 0) != members[0].key.shape_with(-1, 0) || rotary.size(-1) == 0)
      refuse("{}, but it must be like {} with heads of another size", shape_text(*given.key_rope), given.key[0].name());
  }

  if (given.block_table) table = table_of(*given.block_table, sequences, is_by_tokens(layout));
  for (size_t s = 0; s < static_cast<size_t>(sequences); ++s)
    rooms.push_back(product(members[count > 1 ? s : 0].key.size(-2), table ? table->size(-1) : 1));
  most_room = rooms.empty() ? 0 : std::ranges::max(rooms);
  read_factors(*this, given, !is_by_tokens(layout) && query.size(2) == 1, is_by_tokens(layout));
}

}  // namespace foothill::ops
