// All that multi-head latent attention does with a token before the attention itself.
#include "lower/values/kinds.h"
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

struct MlaArguments {
  In x, weight_dq, weight_uq_qr, weight_uk, weight_dkv_kr, gamma_cq, gamma_ckv, sin, cos;
  InOut kv_cache, kr_cache;
  std::optional<In> index, x_scale, dq_scale, uq_qr_scale, dkv_kr_scale, ckv_scale, ckr_scale, smooth_scales, ends;
  Double epsilon_cq, epsilon_ckv;
  Text cache_mode{};
  Out query, query_rope;
  std::optional<Out> query_scale, query_norm, query_norm_scale;
  // These are the third version's. The second tells the kinds of quantisation from the types alone.
  Int64 weight_mode{}, kv_mode{}, query_mode{}, joint_cache_mode{}, joint_scale_mode{}, tile_size{};
  Double query_factor, key_factor;
};

enum MlaCacheMode : uint8_t { kSlots, kSlotsNz, kBlocks, kBlocksNz, kWholeBsnd, kWholeTnd };

class MlaProlog {
 public:
  explicit MlaProlog(const MlaArguments& given) : given_(given) {
    require_rank(given.x, 2, 3);
    for (const In& weight : {given.weight_dq, given.weight_uq_qr, given.weight_dkv_kr}) require_rank(weight, 2);
    require_rank(given.weight_uk, 3);
    require_not_empty(given.weight_uk);
    require_rank(given.cos, given.x.rank());
    leading_ = shape_of(Dims(given.x.shape()).first(given.x.rank() - 1));
    tokens_ = count_of(leading_);
    heads_ = given.weight_uk.size(0);
    depth_ = given.weight_uk.size(1);
    latent_ = given.weight_uk.size(2);
    turning_ = require_between("the last size of ropeCos", given.cos.size(-1), 2, kLargestOption);
    const int64_t hidden = given.x.size(-1), rank = given.weight_dq.size(1);
    require_shape(given.cos, joined(leading_, Shape{turning_}));
    require_rotary_factors(given.cos, given.sin, given.cos.shape());
    require_shape(given.weight_dq, {hidden, rank});
    require_shape(given.weight_uq_qr, {rank, product(heads_, depth_ + turning_)});
    require_shape(given.weight_dkv_kr, {hidden, latent_ + turning_});
    require_shape(given.gamma_cq, {rank});
    require_shape(given.gamma_ckv, {latent_});
    require_same_type(given.weight_dq, given.x);
    require_same_type(given.weight_dkv_kr, given.x);
    if (given.x.type() == kInt8) require_same_type(given.weight_uq_qr, given.x);
    if (given.kv_cache.type() == kInt8) require_same_type(given.weight_uq_qr, given.kv_cache);
    if (given.kr_cache.type() != (has_channel_scales() ? kInt8 : kBFloat16))
      refuse("krCacheRef is {}, but it is INT8 just when kvCacheRef is and tokenX is not",
             name_of(given.kr_cache.type()));

    const auto among = [](int64_t size, std::initializer_list<int64_t> sizes) {
      return std::ranges::count(sizes, size) > 0;
    };
    if (!among(hidden, {1024, 2048, 3072, 4096, 5120, 6144, 7168, 7680, 8192}) || !among(rank, {1536, 2048}) ||
        !among(heads_, {1, 2, 4, 8, 16, 32, 64, 128}) || !among(depth_, {128, 192}) || latent_ != 512 ||
        turning_ != 64) {
      kPlugInLimits.note(fmt::format("He, Hcq, N, D, Hckv and Dr are {}, {}, {}, {}, {} and {}", hidden, rank, heads_,
                                     depth_, latent_, turning_),
                         "each has one of a few sizes, which the reference lists");
    }
  }

  // As the third version's options number them.
  int64_t weight_mode() const {
    return int64_t{given_.x.type() == kInt8} + int64_t{given_.weight_uq_qr.type() == kInt8};
  }
  int64_t kv_mode() const { return has_channel_scales() ? 2 : int64_t{has_one_scale()}; }
  bool has_one_scale() const { return given_.kv_cache.type() == kInt8 && given_.x.type() == kInt8; }

  void store_queries(const Val& factor) const {
    const Val compressed = projected_tokens(given_.weight_dq, given_.dq_scale, "dequantScaleWDq");
    const Val heads = expanded(rms_normalized(compressed, {1}, given_.gamma_cq, given_.epsilon_cq).value * factor)
                          .split(1, heads_, depth_ + turning_);
    const Val absorbed = matmul(heads.slice(2, 0, depth_).move_axis(0, 1), given_.weight_uk, kFloat).move_axis(0, 1);
    const Val rope = turned(heads.slice(2, depth_, turning_));
    if (!has_one_scale()) {
      given_.query = for_tokens(absorbed.to(kBFloat16));
      given_.query_rope = for_tokens(rope.to(kBFloat16));
      return;
    }
    const auto [values, scales] = quantized_rows(absorbed);
    given_.query = for_tokens(values);
    needed_by("a quantised query", given_.query_scale, "dequantScaleQNopeOut") = scales.unsqueeze(2);
    // So that its scores have the unit of the two quantised parts' product.
    given_.query_rope = for_tokens((rope * latent_scale() / scales.unsqueeze(2)).to(kBFloat16));
  }

  void store_keys(const Val& factor, size_t mode) const {
    const Val both = projected_tokens(given_.weight_dkv_kr, given_.dkv_kr_scale, "dequantScaleWDkvKr");
    const Val latents =
        rms_normalized(both.slice(1, 0, latent_), {1}, given_.gamma_ckv, given_.epsilon_ckv).value * factor;
    const Val keys = turned(both.slice(1, latent_, turning_).unsqueeze(1)).squeeze({1});
    keep(given_.kv_cache.type() == kInt8 ? quantized(latents, latent_scale()) : latents, given_.kv_cache, mode);
    keep(has_channel_scales() ? quantized(keys, row(given_.ckr_scale, "quantScaleCkr", turning_)) : keys,
         given_.kr_cache, mode);
  }

 private:
  bool has_channel_scales() const { return given_.kv_cache.type() == kInt8 && given_.x.type() != kInt8; }
  Val for_tokens(const Val& x) const { return x.reshape(joined(leading_, Dims(x.shape()).subspan(1))); }

  static Val row(OptionalIn scales, const char* name, int64_t count) {
    const In& found = needed_by("an INT8 tensor", scales, name);
    require_count(found, count);
    return found.flat();
  }

  Val latent_scale() const {
    const bool is_single = has_one_scale() && given_.ckv_scale && given_.ckv_scale->count() == 1;
    const Val scales = row(given_.ckv_scale, "quantScaleCkv", is_single ? 1 : latent_);
    return has_one_scale() ? scales.slice(0, 0, 1) : scales;
  }

  static Val integer_product(const Quantized& x, const In& weight, OptionalIn scales, const char* name) {
    return matmul(x.values, weight, kInt32).to(kFloat) * x.scales.unsqueeze(1) * row(scales, name, weight.size(1));
  }

  Val projected_tokens(const In& weight, OptionalIn scales, const char* name) const {
    const Val x = given_.x.reshape({tokens_, given_.x.size(-1)});
    if (x.type() != kInt8) return matmul(x, weight, kFloat);
    return integer_product({x, row(given_.x_scale, "dequantScaleX", tokens_)}, weight, scales, name);
  }

  // Stores the compressed queries too, if they are wanted.
  Val expanded(const Val& compressed) const {
    const In& weight = given_.weight_uq_qr;
    if (weight.type() != kInt8) {
      if (given_.query_norm) *given_.query_norm = for_tokens(compressed.to(kBFloat16));
      return matmul(compressed, weight, kFloat);
    }
    const Quantized x = quantized_rows(
        given_.smooth_scales ? compressed * row(given_.smooth_scales, "smoothScalesCq", weight.size(0)) : compressed);
    if (given_.query_norm) *given_.query_norm = for_tokens(x.values);
    if (given_.query_norm_scale) *given_.query_norm_scale = x.scales.unsqueeze(1);
    return integer_product(x, weight, given_.uq_qr_scale, "dequantScaleWUqQr");
  }

  // Of [T, heads, Dr].
  Val turned(const Val& x) const {
    const Shape shape{tokens_, 1, turning_};
    return rotated(x, given_.cos.reshape(shape), given_.sin.reshape(shape), kInterleaveHalf);
  }

  // Each sequence fills blocks of its own, from their start.
  Slots slots_by_block(const In& index, int64_t block_size) const {
    Val lengths = argument(Value::of(leading_.back()), kInt64).broadcast({leading_[0]});
    if (leading_.size() == 2) {
      require_shape(index, {leading_[0], (leading_[1] - 1) / block_size + 1});
    } else {
      const In& ends = needed_by("a tokenX of rank 2 in this cache mode", given_.ends, "actualSeqLen");
      require_rank(index, 1);
      require_rank(ends, 1);
      require_not_empty(ends);
      const Val earlier = positions(ends.count()) - 1;
      lengths = ends.to(kInt64) - take(ends, 0, max(earlier, 0)).to(kInt64) * (earlier >= 0);
    }
    const Val blocks = (lengths + (block_size - 1)) / block_size;
    const SequencePlaces places = places_in_sequences(lengths, tokens_);
    const Val first = take(scan(Primitive::kAdd, blocks, 0) - blocks, 0, places.sequence);
    const Val block = stored_copy(take(index.flat(), 0, (first + places.position / block_size) * places.used));
    return {block, fmod(places.position, block_size), places.used * (block >= 0)};
  }

  void keep(const Val& values, const InOut& cache, size_t mode) const {
    const int64_t width = values.size(1);
    if (mode >= kWholeBsnd) {
      require_rank(given_.x, mode == kWholeBsnd ? 3 : 2);
      require_shape(cache, joined(leading_, Shape{1, width}));
      return store(cache, values.reshape(cache.shape()));
    }
    const Val pages =
        mode == kSlotsNz || mode == kBlocksNz ? disguised_nz_pages(cache, width) : plain_pages(cache, 1, width);
    const In& index = needed_by("a paged cache", given_.index, "cacheIndex");
    if (mode < kBlocks) require_shape(index, leading_);
    if (pages.count() == 0 || tokens_ == 0) return;
    kPlugInLimits.note_unless_multiple("the size of a block", pages.size(1), 16);
    kPlugInLimits.note_if_above("the size of a block", pages.size(1), 1024);
    store_in_slots(pages, mode < kBlocks ? numbered_slots(index, pages.size(1)) : slots_by_block(index, pages.size(1)),
                   values);
  }

  const MlaArguments& given_;
  Shape leading_;  // of tokenX: B and S, or T
  int64_t tokens_ = 0, heads_ = 0, depth_ = 0, latent_ = 0, turning_ = 0;
};

void mla_prolog_v2(const MlaArguments& given) {
  const MlaProlog prolog(given);
  prolog.store_queries(constant(1, kFloat));
  prolog.store_keys(constant(1, kFloat), choice_of(given.cache_mode, {"PA_BSND", "PA_NZ"}));
}

void mla_prolog_v3(const MlaArguments& given) {
  if (given.kv_mode == 3) refuse("kvCacheQuantMode is 3, but Foothill does not have caches with a scale for each tile");
  require_between(given.joint_cache_mode, 0, 0);
  require_between(given.joint_scale_mode, 0, 0);
  const MlaProlog prolog(given);
  const auto require_mode = [](Int64 option, int64_t implied) {
    if (option != implied)
      refuse("{} is {}, but for tensors of these types it must be {}", option.name, option.value, implied);
  };
  require_mode(given.weight_mode, prolog.weight_mode());
  require_mode(given.kv_mode, prolog.kv_mode());
  require_mode(given.query_mode, int64_t{prolog.has_one_scale()});
  prolog.store_queries(given.query_factor.to(kFloat));
  prolog.store_keys(given.key_factor.to(kFloat),
                    choice_of(given.cache_mode, {"PA_BSND", "PA_NZ", "PA_BLK_BSND", "PA_BLK_NZ", "BSND", "TND"}));
}

// Without cacheIndex, whose place differs between the versions.
Fields<MlaArguments> mla_fields() {
  using A = MlaArguments;
  constexpr TypeSet kPlain{kBFloat16}, kScales{kFloat};
  const auto weight = [](In A::* member, const char* name) {
    Field<A> field(member, name);
    field.parameter = in_nz(field.parameter);
    return field;
  };
  return {{&A::x, "tokenX"},
          weight(&A::weight_dq, "weightDq"),
          weight(&A::weight_uq_qr, "weightUqQr"),
          {&A::weight_uk, "weightUk", kPlain},
          weight(&A::weight_dkv_kr, "weightDkvKr"),
          {&A::gamma_cq, "rmsnormGammaCq", kPlain},
          {&A::gamma_ckv, "rmsnormGammaCkv", kPlain},
          {&A::sin, "ropeSin", kPlain},
          {&A::cos, "ropeCos", kPlain},
          {&A::kv_cache, "kvCacheRef"},
          {&A::kr_cache, "krCacheRef"},
          {&A::x_scale, "dequantScaleX", kScales},
          {&A::dq_scale, "dequantScaleWDq", kScales},
          {&A::uq_qr_scale, "dequantScaleWUqQr", kScales},
          {&A::dkv_kr_scale, "dequantScaleWDkvKr", kScales},
          {&A::ckv_scale, "quantScaleCkv", kScales},
          {&A::ckr_scale, "quantScaleCkr", kScales},
          {&A::smooth_scales, "smoothScalesCq", kScales},
          {&A::epsilon_cq, "rmsnormEpsilonCq"},
          {&A::epsilon_ckv, "rmsnormEpsilonCkv"},
          {&A::cache_mode, "cacheMode"},
          {&A::query, "queryOut"},
          {&A::query_rope, "queryRopeOut", kPlain},
          {&A::query_scale, "dequantScaleQNopeOut", kScales}};
}

Fields<MlaArguments> mla_fields_with_index_before(const char* next) {
  return with_fields_before(next, mla_fields(), {{&MlaArguments::index, "cacheIndex", {kInt64}}});
}

Fields<MlaArguments> mla_v3_fields() {
  using A = MlaArguments;
  Fields<A> fields = with_fields_before(
      "rmsnormEpsilonCq", mla_fields_with_index_before("dequantScaleX"),
      {{&A::ends, "actualSeqLen", {kInt32}}, {"kNopeClipAlpha", "caches with a scale for each tile", {kFloat}}});
  fields = with_fields_before("queryOut", fields,
                              {{&A::weight_mode, "weightQuantMode"},
                               {&A::kv_mode, "kvCacheQuantMode"},
                               {&A::query_mode, "queryQuantMode"},
                               {&A::joint_cache_mode, "ckvkrRepoMode"},
                               {&A::joint_scale_mode, "quantScaleRepoMode"},
                               {&A::tile_size, "tileSize"},
                               {&A::query_factor, "qcQrScale"},
                               {&A::key_factor, "kcScale"}});
  fields.emplace_back(&A::query_norm, "queryNormOut");
  fields.emplace_back(&A::query_norm_scale, "dequantScaleQNormOut", TypeSet{kFloat});
  return fields;
}

}  // namespace

std::vector<Operator> mla_prologs() {
  constexpr TypeSet kTypes{kBFloat16, kInt8};
  constexpr const char* kLimits =
      "By the plug-in's documents for the third version: He is 7,680 or a multiple of 1,024 up to 8,192; Hcq is 1,536 "
      "or 2,048; N is a power of 2 up to 128; D is 128 or 192; Hckv is 512; Dr is 64; a block has a multiple of 16 "
      "tokens, up to 1,024.";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "MlaPrologV2WeightNz",
       .body = composite("q, r = the parts of each head of RmsNorm(tokenX @ weightDq) @ weightUqQr; queryOut = q @ weightUk; "
                         "queryRopeOut = InterleaveRope(r); the caches get the KvRmsNormRopeCache of tokenX @ weightDkvKr",
                         mla_prolog_v2, mla_fields_with_index_before("kvCacheRef")),
       .computes = kTypes, .accepts = {documented(kTypes)},
       .note = "`tokenX` is [B, S, He] or [T, He], `weightDq` [He, Hcq], `weightUqQr` [Hcq, N * (D + Dr)], `weightUk` [N, D, Hckv] "
               "and `weightDkvKr` [He, Hckv + Dr]. `cacheMode` is `PA_BSND` or `PA_NZ`, and `cacheIndex` has each token's slot. "
               "An INT8 `weightUqQr` meets the DynamicQuant of the norm. INT8 caches then have a scale for each column. An "
               "INT8 `tokenX` needs all three weights to be INT8. Beside it, an INT8 `kvCacheRef` has one scale, the first of "
               "`quantScaleCkv`; each head of `queryOut` is then quantised too, and `queryRopeOut` is multiplied by that "
               "scale and divided by the head's.",
       .limits = kLimits, .missing_on = {Chip::kTraining, Chip::kInference, Chip::kEdge, Chip::kAscend950}},
      {.name = "MlaPrologV3WeightNz",
       .body = composite("as MlaPrologV2WeightNz, with the two norms times qcQrScale and kcScale; queryNormOut = the first of them",
                         mla_prolog_v3, mla_v3_fields()),
       .computes = kTypes, .accepts = {documented(kTypes)},
       .note = "In `PA_BLK_BSND` and `PA_BLK_NZ`, `cacheIndex` has the blocks of each sequence, and for [T, He] `actualSeqLen` has "
               "the running sums of their lengths. In `BSND` and `TND` a cache has just these tokens. The three modes of "
               "quantisation must agree with the types. `kvCacheQuantMode` 3, which `tileSize`, `kNopeClipAlpha` and the two "
               "repository modes are for, is refused.",
       .limits = kLimits, .missing_on = chips_before_a2()},
  });
  // clang-format on
}

}  // namespace foothill::ops
