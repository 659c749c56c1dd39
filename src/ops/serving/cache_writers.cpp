// What comes between a layer's projections and its attention: norms, rotary positions, and storing keys and values.
#include "ops/card/limits.h"
#include "ops/composite/fields.h"
#include "ops/composite/option_checks.h"
#include "ops/quantizers/quantization.h"
#include "ops/rows/norms.h"
#include "ops/serving/families.h"
#include "ops/serving/pages.h"
#include "ops/serving/rotation.h"

namespace foothill::ops {
namespace {

// A cache is INT8 if it has a scale, and otherwise has the type of the model.
void require_cache_type(const In& cache, OptionalIn scale, const In& model) {
  if (!scale) return require_same_type(cache, model);
  if (cache.type() != kInt8)
    refuse("{} is {}, but with {} it must be INT8", cache.name(), name_of(cache.type()), scale->name());
}

struct KvRmsNormRope {
  In kv, gamma, cos, sin, index;
  InOut k_cache, ckv_cache;
  std::optional<In> k_scale, ckv_scale, v;
  Double epsilon;
  Text cache_mode{};
  bool gives_kv = false;
  Out k_out, ckv_out;
};

// What goes to the two caches, in FLOAT.
std::pair<Val, Val> keys_and_latents(const KvRmsNormRope& given) {
  const In& kv = given.kv;
  const int64_t depth = kv.size(3), turning = given.cos.size(-1), normed = given.gamma.count();
  const auto turned = [&](const Val& x) { return rotated(x, given.cos, given.sin, kInterleaveHalf); };
  if (!given.v) {
    if (depth - turning != normed)
      refuse("kv has shape {}, but its last size must be those of gamma and cos together", to_text(kv.shape()));
    if (normed != 512 || turning != 64) kPlugInLimits.note(shape_text(kv), "512 elements are normalised, and 64 turn");
    return {turned(kv.slice(3, normed, turning)),
            rms_normalized(kv.slice(3, 0, normed), {3}, given.gamma, given.epsilon).value};
  }
  require_shape(given.gamma, {depth});
  require_between("the last size of cos", turning, 0, depth);
  require_same_type(*given.v, kv);
  require_rank(*given.v, 4);
  require_shape(*given.v, kv.shape_with(3, given.v->size(3)));
  const Val keys = in_memory(rms_normalized(kv, {3}, given.gamma, given.epsilon).value);
  return {concatenate({turned(keys.slice(3, 0, turning)), keys.slice(3, turning, depth - turning)}, 3),
          given.v->widened()};
}

enum KvCacheMode : uint8_t { kRowForEach, kPaged, kPagedBnsd, kPagedNz, kByBlock, kByBlockNz };

Slots kv_slots(const In& index, size_t mode, int64_t batch, int64_t length, int64_t block_size) {
  if (mode == kRowForEach) {
    require_shape(index, {batch, length});
    return {positions(index.count()) / length, index.flat(), index.flat() >= 0};
  }
  if (mode < kByBlock) {
    require_count(index, product(batch, length));
    return numbered_slots(index, block_size);
  }
  const int64_t blocks = (length - 1) / require_between("the size of a block", block_size, 1, INT64_MAX) + 1;
  require_count(index, length > 0 ? product(batch, blocks) : 0);
  const Val token = positions(product(batch, length));
  const Val position = fmod(token, length);
  const Val start = take(index.flat(), 0, token / length * blocks + position / block_size);
  return {start / block_size, fmod(position, block_size), start >= 0};
}

void kv_rms_norm_rope_cache(const KvRmsNormRope& given) {
  const In& kv = given.kv;
  require_rank(kv, 4);
  require_shape(kv, kv.shape_with(1, 1));
  require_rank(given.gamma, 1);
  require_rank(given.cos, 4);
  require_rotary_factors(given.cos, given.sin, kv.shape_with(3, given.cos.size(3)));
  const size_t mode = choice_of(given.cache_mode, {"Norm", "PA", "PA_BNSD", "PA_NZ", "PA_BLK_BNSD", "PA_BLK_NZ"});
  if (mode == kRowForEach && given.gives_kv) kPlugInLimits.note("isOutputKv is true", "that needs a paged cache");
  if (given.k_scale.has_value() != given.ckv_scale.has_value())
    kPlugInLimits.note("one cache is quantised", "both are, or neither");

  const auto keep = [&](const Val& tokens, const InOut& cache, OptionalIn scale, const Out& out) {
    const int64_t width = tokens.size(3);
    require_cache_type(cache, scale, kv);
    if (scale) require_shape(*scale, {width});
    require_rank(cache, 4);
    if (mode == kRowForEach) require_shape(cache, {kv.size(0), 1, cache.size(2), width});
    const Val pages = mode == kRowForEach                      ? cache.move_axis(2, 1)
                      : mode == kPagedNz || mode == kByBlockNz ? disguised_nz_pages(cache, width)
                                                               : plain_pages(cache, 1, width);
    const Val values = in_memory(tokens);
    store_in_slots(pages, kv_slots(given.index, mode, kv.size(0), kv.size(2), pages.size(1)),
                   scale ? quantized(values, *scale) : values);
    if (given.gives_kv) out = values.to(kv.type());
  };
  const auto [keys, latents] = keys_and_latents(given);
  keep(keys, given.k_cache, given.k_scale, given.k_out);
  keep(latents, given.ckv_cache, given.ckv_scale, given.ckv_out);
}

Fields<KvRmsNormRope> kv_rms_norm_rope_fields() {
  using A = KvRmsNormRope;
  return {{&A::kv, "kv"},
          {&A::gamma, "gamma"},
          {&A::cos, "cos"},
          {&A::sin, "sin"},
          {&A::index, "index", {kInt64}},
          {&A::k_cache, "kCacheRef", kHalves | kInt8},
          {&A::ckv_cache, "ckvCacheRef", kHalves | kInt8},
          {&A::k_scale, "kRopeScale", {kFloat}},
          {&A::ckv_scale, "ckvScale", {kFloat}},
          {"kRopeOffset", "offsets for these caches", {kFloat}},
          {"ckvOffset", "offsets for these caches", {kFloat}},
          {&A::epsilon, "epsilon"},
          {&A::cache_mode, "cacheMode"},
          {&A::gives_kv, "isOutputKv"},
          {&A::k_out, "kRopeOut"},
          {&A::ckv_out, "ckvOut"}};
}

// Of tokens that each have their queries, keys and values one after another. Each is [T, heads, depth].
std::array<Val, 3> split_heads(const Val& tokens, const std::array<int64_t, 3>& heads, int64_t depth) {
  const auto part = [&](int64_t first, int64_t count) {
    return tokens.slice(1, first * depth, count * depth).split(1, count, depth);
  };
  return {part(0, heads[0]), part(heads[0], heads[1]), part(heads[0] + heads[1], heads[2])};
}

struct QkvRmsNormRope {
  In qkv, q_gamma, k_gamma, cos, sin, index;
  Out q_out;
  InOut k_cache, v_cache;
  std::optional<In> k_scale, v_scale, k_offset, v_offset;
  Ints sizes{}, heads{};
  Double epsilon;
  Text cache_mode{};
  std::optional<Out> q_copy, k_copy, v_copy;
};

void qkv_rms_norm_rope_cache(const QkvRmsNormRope& given) {
  choice_of(given.cache_mode, {"PA_NZ"});
  require_length(given.sizes, {4});
  require_length(given.heads, {3});
  const std::array heads{require_between(given.heads[0], 1), require_between(given.heads[1], 1),
                         require_between(given.heads[2], 1)};
  const int64_t all_heads = heads[0] + heads[1] + heads[2];
  require_between("qkvSize[2]", given.sizes[2], all_heads, all_heads);
  const int64_t tokens = product(require_between(given.sizes[0], 0), require_between(given.sizes[1], 0));
  const int64_t depth = require_between(given.sizes[3], 1);
  require_shape(given.qkv, {tokens, product(all_heads, depth)});
  require_rotary_factors(given.cos, given.sin, {tokens, depth});
  require_shape(given.index, {tokens});

  const auto normed_and_turned = [&](const Val& x, const In& gamma) {
    require_shape(gamma, {depth});
    return rotated(in_memory(rms_normalized(x, {2}, gamma, given.epsilon).value), given.cos.unsqueeze(1),
                   given.sin.unsqueeze(1), kHalf);
  };
  const auto give = [&](OptionalOut out, const Val& x) {
    if (out) store(out->expect({tokens, x.size(1) * depth}, given.qkv.type()).split(1, x.size(1), depth), x.widened());
  };
  const auto keep = [&](const Val& x, const InOut& cache, OptionalIn scale, OptionalIn offset) {
    require_cache_type(cache, scale, given.qkv);
    if (offset && !scale) refuse("{} is not null, but its scale is", offset->name());
    for (OptionalIn factor : {scale, offset}) {
      if (factor) require_shape(*factor, {x.size(1), depth});
    }
    const Val pages = nz_pages(cache, x.size(1) * depth);
    const Val scaled = scale ? x.widened() / *scale : x.widened();
    store_in_slots(pages, numbered_slots(given.index, pages.size(1)),
                   scale ? saturated(offset ? scaled + *offset : scaled) : scaled);
  };
  const auto [q, k, v] = split_heads(given.qkv, heads, depth);
  const Val queries = normed_and_turned(q, given.q_gamma), keys = normed_and_turned(k, given.k_gamma);
  keep(keys, given.k_cache, given.k_scale, given.k_offset);
  keep(v, given.v_cache, given.v_scale, given.v_offset);
  give(given.q_out, queries);
  give(given.q_copy, queries);
  give(given.k_copy, keys);
  give(given.v_copy, v);
}

Fields<QkvRmsNormRope> qkv_rms_norm_rope_fields() {
  using A = QkvRmsNormRope;
  return {{&A::qkv, "qkv"},
          {&A::q_gamma, "qGamma"},
          {&A::k_gamma, "kGamma"},
          {&A::cos, "cos"},
          {&A::sin, "sin"},
          {&A::index, "index", {kInt64}},
          {&A::q_out, "qOut"},
          {&A::k_cache, "kCacheRef", kHalves | kInt8},
          {&A::v_cache, "vCacheRef", kHalves | kInt8},
          {&A::k_scale, "kScale", {kFloat}},
          {&A::v_scale, "vScale", {kFloat}},
          {&A::k_offset, "kOffset", {kFloat}},
          {&A::v_offset, "vOffset", {kFloat}},
          {&A::sizes, "qkvSize"},
          {&A::heads, "headNums"},
          {&A::epsilon, "epsilon"},
          {&A::cache_mode, "cacheMode"},
          {&A::q_copy, "qOutBeforeQuant"},
          {&A::k_copy, "kOutBeforeQuant"},
          {&A::v_copy, "vOutBeforeQuant"}};
}

struct DequantRope {
  In x, cos, sin;
  InOut k_cache, v_cache;
  In starts, k_scale, v_scale;
  std::optional<In> k_offset, v_offset, weight_scale, activation_scale, bias;
  Ints splits{};
  Text quant_mode{}, layout{}, cache_mode{};
  bool gives_kv = false;
  Out q_out, k_out, v_out;
};

// [T, width], in FLOAT.
Val dequantized_tokens(const DequantRope& given, const Shape& shape) {
  const Val x = given.x.reshape(shape);
  if (x.type() != kInt32) {
    for (OptionalIn factor : {given.weight_scale, given.activation_scale, given.bias}) {
      if (factor) refuse("{} is not null, but x is not INT32", factor->name());
    }
    return x.widened();
  }
  if (!given.weight_scale) fail(ACLNN_ERR_PARAM_NULLPTR, "weightScale is null, but an INT32 x needs it");
  const auto along = [&](const In& factor, int axis) {
    require_count(factor, shape[axis]);
    return factor.flat().unsqueeze(1 - axis);
  };
  const bool adds_first = given.bias && given.bias->type() == kInt32;
  Val real = (adds_first ? x + along(*given.bias, 1) : x).to(kFloat) * along(*given.weight_scale, 1);
  if (given.activation_scale) real = real * along(*given.activation_scale, 0);
  return given.bias && !adds_first ? real + along(*given.bias, 1).widened() : real;
}

void dequant_rope_quant_kv_cache(const DequantRope& given) {
  choice_of(given.quant_mode, {"static"});
  choice_of(given.layout, {"BSND"});
  choice_of(given.cache_mode, {"contiguous"});
  require_rank(given.x, 2, 3);
  require_rank(given.k_cache, 4);
  require_same_shape(given.v_cache, given.k_cache);
  const Dims leading = Dims(given.x.shape()).first(given.x.rank() - 1);
  const int64_t tokens = count_of(leading), length = count_of(leading.subspan(1));
  const int64_t heads = given.k_cache.size(2), depth = given.k_cache.size(3), width = product(heads, depth);
  require_between("the last size of kCacheRef", depth, 2, kLargestOption);
  require_multiple(given.k_cache, 3, 2);
  require_length(given.splits, {3});
  const int64_t query_width = require_between(given.splits[0], 0);
  if (query_width % depth != 0 || given.splits[1] != width || given.splits[2] != width) {
    refuse("sizeSplits is {}, but it must be a multiple of a head's {} elements, and then twice a cached token's {}",
           to_text(given.splits.values), depth, width);
  }
  require_shape(given.x, given.x.shape_with(-1, query_width + product(width, 2)));
  require_shape(given.starts, {leading[0]});
  require_between("the first size of x", leading[0], 0, given.k_cache.size(0));
  require_shape(given.cos, joined(leading, given.cos.rank() == given.x.rank() ? Shape{depth} : Shape{1, depth}));
  require_same_shape(given.sin, given.cos);

  const auto turned = [&](const Val& x) {
    return rotated(x, given.cos.reshape({tokens, 1, depth}), given.sin.reshape({tokens, 1, depth}), kHalf);
  };
  const auto give = [&](const Out& out, const Val& x) {
    out = x.to(given.cos.type()).reshape(joined(leading, Dims(x.shape()).last(2)));
  };
  const auto for_each_element = [&](const In& factor) {
    if (factor.count() != depth) require_count(factor, width);
    return factor.reshape({factor.count() / depth, depth});
  };
  const Val sequence = positions(tokens) / length;
  const Slots slots{sequence, take(given.starts, 0, sequence).to(kInt64) + fmod(positions(tokens), length),
                    constant(1, kInt64).broadcast({tokens})};
  const auto keep = [&](const Val& x, const InOut& cache, const In& scale, OptionalIn offset, const Out& out) {
    const std::optional<Val> shift = offset ? std::optional(for_each_element(*offset)) : std::nullopt;
    store_in_slots(cache, slots, quantized(x, for_each_element(scale), shift));
    if (given.gives_kv) give(out, x);
  };
  const auto [q, k, v] =
      split_heads(dequantized_tokens(given, {tokens, given.x.size(-1)}), {query_width / depth, heads, heads}, depth);
  give(given.q_out, turned(q));
  keep(turned(k), given.k_cache, given.k_scale, given.k_offset, given.k_out);
  keep(v, given.v_cache, given.v_scale, given.v_offset, given.v_out);
}

Fields<DequantRope> dequant_rope_fields() {
  using A = DequantRope;
  return {{&A::x, "x", kHalves | kInt32},
          {&A::cos, "cos"},
          {&A::sin, "sin"},
          {&A::k_cache, "kCacheRef", {kInt8}},
          {&A::v_cache, "vCacheRef", {kInt8}},
          {&A::starts, "indices", {kInt32}},
          {&A::k_scale, "scaleK", {kFloat}},
          {&A::v_scale, "scaleV", {kFloat}},
          {&A::k_offset, "offsetK", {kFloat}},
          {&A::v_offset, "offsetV", {kFloat}},
          {&A::weight_scale, "weightScale", {kFloat}},
          {&A::activation_scale, "activationScale", {kFloat}},
          {&A::bias, "bias", kFloats | kInt32},
          {&A::splits, "sizeSplits"},
          {&A::quant_mode, "quantMode"},
          {&A::layout, "layout"},
          {&A::gives_kv, "kvOutput"},
          {&A::cache_mode, "cacheMode"},
          {&A::q_out, "qOut"},
          {&A::k_out, "kOut"},
          {&A::v_out, "vOut"}};
}

}  // namespace

std::vector<Operator> cache_writers() {
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "KvRmsNormRopeCache",
       .body = composite("ckvOut = RmsNorm(the start of kv); kRopeOut = InterleaveRope(the rest); both go to their caches",
                         kv_rms_norm_rope_cache, kv_rms_norm_rope_fields()),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "`kv` is [B, 1, S, D]. In the mode `Norm` a cache is [B, 1, length, width], and `index` [B, S] has each token's "
               "place. Otherwise it is [blocks, blockSize, 1, width]. In `PA`, `PA_BNSD` and `PA_NZ`, `index` has each token's "
               "slot, and in `PA_BLK_BNSD` and `PA_BLK_NZ` the first slot of each block of each sequence. A negative one is "
               "skipped. In the NZ modes a block is laid out as [width / P, blockSize, P], where P elements are 32 bytes. A "
               "cache with a scale is INT8, and holds round(value * scale). The offsets must be null. The outputs are "
               "written only with `isOutputKv`.",
       .limits = "By the plug-in's documents: 512 elements are normalised, and 64 turn; both caches are quantised, or neither; "
                 "`isOutputKv` needs a paged cache.",
       .missing_on = chips_before_a2()},
      {.name = "KvRmsNormRopeCacheV2",
       .body = composite("kRopeOut = RmsNorm(kv), with InterleaveRope on its start; ckvOut = v; both go to their caches",
                         kv_rms_norm_rope_cache,
                         with_fields_before("epsilon", kv_rms_norm_rope_fields(), {{&KvRmsNormRope::v, "v"}})),
       .computes = kHalves, .accepts = {like("KvRmsNormRopeCache")},
       .note = "The caches are as in KvRmsNormRopeCache.", .guessed = "without `v` it is that operator",
       .missing_on = chips_before_a2()},
      {.name = "QkvRmsNormRopeCache",
       .body = composite("q, k, v = the heads of qkv; qOut = rope(RmsNorm(q)); rope(RmsNorm(k)) and v go to their caches",
                         qkv_rms_norm_rope_cache, qkv_rms_norm_rope_fields()),
       .computes = kHalves, .accepts = {presumed(kHalves)},
       .note = "`qkvSize` is B, S, all heads and D, and `qkv` is [B * S, all heads * D]. The rotation pairs halves, with factors "
               "[B * S, D]. `cacheMode` is `PA_NZ`, and the caches and `index` are then as in ScatterPaKvCache. A cache with "
               "a scale [heads, D] is INT8, and holds round(value / scale + offset)."},
      {.name = "DequantRopeQuantKvcache",
       .body = composite("q, k, v = the heads of x; qOut = rope(q); kOut = rope(k); "
                         "kCacheRef[b, indices[b] + s] = round(kOut[b, s] * scaleK + offsetK), and v likewise",
                         dequant_rope_quant_kv_cache, dequant_rope_fields()),
       .computes = kHalves, .accepts = {presumed(kHalves | kInt32)},
       .note = "`x` is [B, S, width] or [B, width], and the caches are [batch, length, heads, D]. The rotation pairs halves. "
               "The options are `static`, `BSND` and `contiguous`. `kOut` and `vOut` are written only with `kvOutput`.",
       .guessed = "an INT32 `x` is first multiplied by `weightScale` for each column and `activationScale` for each token; an "
                  "INT32 `bias` is added before that, and another after"},
  });
  // clang-format on
}

}  // namespace foothill::ops
