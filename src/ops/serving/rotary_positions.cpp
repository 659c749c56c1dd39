// Rotary positions as inference engines apply them.
#include "ops/card/limits.h"
#include "ops/composite/option_checks.h"
#include "ops/serving/families.h"
#include "ops/serving/rotation.h"

namespace foothill::ops {
namespace {

enum HeadLayout : uint8_t { kLayoutBsnd = 1, kLayoutSbnd, kLayoutBnsd, kLayoutTnd };

void rotate_in_place(const InOut& x, const In& cos, const In& sin, Int64 layout, RotaryMode mode) {
  require_rank(x, layout == kLayoutTnd ? 3 : 4);
  require_rank(cos, x.rank());
  require_between("the last size of cos", cos.size(-1), 0, x.size(-1));
  const Val turning = x.slice(-1, 0, cos.size(-1));
  require_rotary_factors(cos, sin, turning.shape());
  if (mode == kQuarter) require_multiple(cos, static_cast<int>(cos.rank()) - 1, 4);
  for (const In& factor : {cos, sin}) require_same_type(factor, x);

  if (x.soc().chip != Chip::kAscend950) {
    kPlugInLimits.note_if_empty(x);
    if (mode != kHalf || layout == kLayoutSbnd || layout == kLayoutBnsd) {
      kPlugInLimits.note("the mode is not half, or the layout neither BSND nor TND", "that is for Ascend 950");
    } else if (cos.shape() != turning.shape_with(-2, 1)) {
      kPlugInLimits.note(shape_text(cos), "the heads alone share it");
    }
    for (const In& each : {In(x), cos}) {
      if (each.size(-1) != 64 && each.size(-1) != 128)
        kPlugInLimits.note(shape_text(each), "its last size is 64 or 128");
    }
  }
  const Pairs pairs = pairs_of(turning, mode);
  store_turned(pairs, pairs, pairs_of(cos, mode), pairs_of(sin, mode));
}

void apply_rotary_pos_emb_v2(InOut query, InOut key, In cos, In sin, Int64 layout, Text mode) {
  require_between(layout, kLayoutBsnd, kLayoutTnd);
  const auto pairing = static_cast<RotaryMode>(choice_of(mode, {"half", "interleave", "quarter"}));
  rotate_in_place(query, cos, sin, layout, pairing);
  rotate_in_place(key, cos, sin, layout, pairing);
}

void apply_rotary_pos_emb(InOut query, InOut key, In cos, In sin, Int64 layout) {
  apply_rotary_pos_emb_v2(query, key, cos, sin, layout, {"rotaryMode", "half"});
}

void interleave_rope(In x, In cos, In sin, Out out) {
  require_rank(x, 4);
  require_rotary_factors(cos, sin, x.shape());
  for (const In& factor : {cos, sin}) require_same_type(factor, x);
  if (x.size(-1) != 64 || cos.size(0) != x.size(0) || cos.size(1) != 1)
    kPlugInLimits.note(shape_text(cos), "it is [B, 1, S or 1, 64]");
  store_turned(pairs_of(out.expect(x.shape(), x.type()), kHalf), pairs_of(x, kInterleave), pairs_of(cos, kHalf),
               pairs_of(sin, kHalf));
}

// For each of the `count` frequencies, the row of positions that it turns by.
Val section_of_each(const Ints& sections, int64_t count, bool interleaves) {
  const Val frequency = positions(count);
  Val section = frequency * 0;
  int64_t end = 0;
  for (size_t i = 0; i < sections.size(); ++i) {
    if (i > 0) section = section + (frequency >= end);
    end += require_between(sections[i], 0);
  }
  if (end != count)
    refuse("{} has the sum {}, but it must have half the cache's last size, {}", sections.name, end, count);
  if (!interleaves) return section;
  require_length(sections, {3});
  return fmod(frequency, 3) * (frequency < 3 * sections[1].value);
}

void rope_with_cache_v2(In places, In query, In key, In cache, OptionalInts sections, Int64 head_size,
                        bool pairs_halves, Int64 cache_mode, Out query_out, Out key_out) {
  require_rank(places, 1, 2);
  require_rank(cache, 2);
  require_multiple(cache, 1, 2);
  const int64_t tokens = places.size(-1), turning = cache.size(1), half = turning / 2;
  require_between(head_size, std::max<int64_t>(turning, 1));
  require_between(cache_mode, 0, 1);
  const int64_t unit = 64 / size_of(cache.type());
  kPlugInLimits.note_unless_multiple(head_size.name, head_size, unit);
  kPlugInLimits.note_unless_multiple("the last size of cosSinCache", turning, unit);

  Val rows = places.rank() == 1 ? places.unsqueeze(1) : transposed(places);
  if (places.rank() == 2) {
    if (!sections) fail(ACLNN_ERR_PARAM_NULLPTR, "mropeSection is null, but positions of rank 2 need it");
    require_length(*sections, {3, 4});
    require_shape(places, {std::ssize(sections->values), tokens});
    rows = pick(rows, {{1, section_of_each(*sections, half, cache_mode == 1)}});
  }
  const auto factors = [&](int64_t start) {
    const Val for_heads = in_memory(pick(cache.slice(1, start, half), {{0, rows}})).unsqueeze(1);
    return Pairs(for_heads, for_heads);
  };
  const Pairs cos = factors(0), sin = factors(half);
  const RotaryMode mode = pairs_halves ? kHalf : kInterleave;
  const auto rotate = [&](const In& x, const Out& out) {
    require_same_type(x, cache);
    require_rank(x, 2);
    require_shape(x, x.shape_with(0, tokens));
    require_multiple(x, 1, head_size);
    const Val heads = x.split(1, x.size(1) / head_size, head_size);
    const Val target = out.expect(x.shape(), x.type()).split(1, heads.size(1), head_size);
    store_turned(pairs_of(target.slice(2, 0, turning), mode), pairs_of(heads.slice(2, 0, turning), mode), cos, sin);
    store(target.slice(2, turning, head_size - turning), heads.slice(2, turning, head_size - turning));
  };
  rotate(query, query_out);
  rotate(key, key_out);
}

void rope_with_cache(In places, In query, In key, In cache, OptionalInts sections, Int64 head_size, bool pairs_halves,
                     Out query_out, Out key_out) {
  rope_with_cache_v2(places, query, key, cache, sections, head_size, pairs_halves, {"cacheMode", 0}, query_out,
                     key_out);
}

}  // namespace

std::vector<Operator> rotary_positions() {
  const std::vector<CardRule> in_place_types{tested({kFloat16}), documented(kFloats),
                                             documented(kFloat16And32).on({Chip::kInference})};
  constexpr const char* kInPlaceLimits =
      "By the plug-in's documents, but for Ascend 950: the layout is BSND or TND, the mode is `half`, the last sizes "
      "are 64 or 128, the heads alone share the factors, and nothing is empty.";
  constexpr const char* kCacheLimits =
      "By the plug-in's documents, a head and a row of `cosSinCache` are multiples of 64 bytes.";
  const Parameter places = index_tensor("positions");
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "ApplyRotaryPosEmb", .parameters = {"queryRef", "keyRef", "cos", "sin", "layout"},
       .body = composite("queryRef and keyRef = their RotaryPositionEmbedding in mode 0", apply_rotary_pos_emb),
       .computes = kFloats, .accepts = in_place_types,
       .note = "`layout` from 1 to 4 is BSND, SBND, BNSD and TND. The tensors have one type.", .limits = kInPlaceLimits,
       .guessed = "factors with a smaller last size turn the first elements of each head",
       .missing_on = {Chip::kTraining, Chip::kEdge}},
      {.name = "ApplyRotaryPosEmbV2", .parameters = {"queryRef", "keyRef", "cos", "sin", "layout", "rotaryMode"},
       .body = composite("as ApplyRotaryPosEmb", apply_rotary_pos_emb_v2), .computes = kFloats, .accepts = in_place_types,
       .note = "`rotaryMode` is `half`, `interleave` or `quarter`, for the modes 0 to 2 of RotaryPositionEmbedding.",
       .limits = kInPlaceLimits, .missing_on = {Chip::kTraining, Chip::kEdge}},
      {.name = "InterleaveRope", .parameters = {"x", "cos", "sin", "out"},
       .body = composite("out = the RotaryPositionEmbedding of x in mode 3", interleave_rope), .computes = kHalves,
       .accepts = {documented(kHalves)}, .note = "`x` is [B, N, S, D]. The tensors have one type.",
       .limits = "By the plug-in's documents, the factors are [B, 1, S or 1, 64]. They allow no strides either, which is not "
                 "reported.",
       .missing_on = chips_before_a2()},
      {.name = "RopeWithSinCosCache",
       .parameters = {places, "queryIn", "keyIn", "cosSinCache", "mropeSection", "headSize", "isNeoxStyle", "queryOut", "keyOut"},
       .body = composite("cos, sin = the halves of cosSinCache[positions]; each pair (a, b) of a head becomes "
                         "(a * cos - b * sin, b * cos + a * sin)", rope_with_cache),
       .computes = kFloats, .accepts = {documented(kIndexTypes)},
       .note = "`queryIn` and `keyIn` are [T, heads * headSize]. As many elements of a head turn as a row of the cache has. "
               "`isNeoxStyle` pairs their halves, and not neighbours. `positions` is [T], or has 3 or 4 such rows, which "
               "serve runs of frequencies with the lengths `mropeSection`.",
       .limits = kCacheLimits, .missing_on = chips_before_a2()},
      {.name = "RopeWithSinCosCacheV2",
       .parameters = {places, "queryIn", "keyIn", "cosSinCache", "mropeSection", "headSize", "isNeoxStyle", "cacheMode", "queryOut",
                      "keyOut"},
       .body = composite("as RopeWithSinCosCache", rope_with_cache_v2), .computes = kFloats,
       .accepts = {tested({kInt64}), documented(kIndexTypes)},
       .note = "With `cacheMode` 1, three rows of positions take turns for the first 3 * `mropeSection[1]` frequencies, and "
               "the first row serves the rest.",
       .limits = kCacheLimits, .missing_on = chips_before_a2()},
  });
  // clang-format on
}

}  // namespace foothill::ops
