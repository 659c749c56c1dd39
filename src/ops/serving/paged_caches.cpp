// Moving keys and values into and out of the blocks of a paged cache.
#include "lower/values/conditional.h"
#include "ops/composite/option_checks.h"
#include "ops/serving/families.h"
#include "ops/serving/pages.h"

namespace foothill::ops {
namespace {

using OptionalText = const std::optional<Text>&;

bool is_nz_mode(OptionalText mode) { return mode && choice_of(*mode, {"Norm", "PA_NZ"}) == 1; }

// `tokens` is [T, heads, D], or for an NZ cache also [T, heads * D].
Val pages_for(const In& tokens, const In& cache, bool is_nz) {
  require_same_type(cache, tokens);
  require_rank(tokens, is_nz ? 2 : 3, 3);
  if (is_nz) return nz_pages(cache, count_of(Dims(tokens.shape()).subspan(1)));
  return plain_pages(cache, tokens.size(1), tokens.size(2));
}

void scatter_pa_cache(In tokens, const CacheOf<InOut>& cache, In slots, OptionalIn compress_lengths,
                      OptionalIn compress_offsets, OptionalIn lengths, OptionalText mode) {
  for (OptionalIn x : {compress_lengths, compress_offsets, lengths}) require_absent(x, "compressed caches");
  const Val pages = pages_for(tokens, cache, is_nz_mode(mode));
  require_shape(slots, {tokens.size(0)});
  store_in_slots(pages, numbered_slots(slots, pages.size(1)), tokens);
}

void scatter_pa_kv_cache(In key, const CacheOf<InOut>& key_cache, In slots, In value, const CacheOf<InOut>& value_cache,
                         OptionalIn compress_lengths, OptionalIn compress_offsets, OptionalIn lengths,
                         OptionalText cache_mode, OptionalText scatter_mode, OptionalInts strides,
                         OptionalInts offsets) {
  if (scatter_mode) choice_of(*scatter_mode, {"None"});
  for (const auto& [array, neutral] : {std::pair(strides, 1), std::pair(offsets, 0)}) {
    for (size_t i = 0; array && i < array->size(); ++i) require_between((*array)[i], neutral, neutral);
  }
  require_same_type(value, key);
  scatter_pa_cache(key, key_cache, slots, compress_lengths, compress_offsets, lengths, cache_mode);
  scatter_pa_cache(value, value_cache, slots, {}, {}, {}, cache_mode);
}

void gather_pa_kv_cache(const CacheOf<In>& key_cache, const CacheOf<In>& value_cache, In tables, In given_lengths,
                        InOut key, InOut value, OptionalIn starts, OptionalText mode, bool is_running_sum) {
  const Val key_pages = pages_for(key, key_cache, is_nz_mode(mode));
  const Val value_pages = pages_for(value, value_cache, is_nz_mode(mode));
  const int64_t count = key.size(0), blocks = key_pages.size(0), block_size = key_pages.size(1);
  require_shape(value, value.shape_with(0, count));
  if (value_pages.size(0) != blocks || value_pages.size(1) != block_size) {
    refuse("valueCache has {} blocks of {} tokens, but keyCache has {} of {}", value_pages.size(0), value_pages.size(1),
           blocks, block_size);
  }
  require_rank(tables, 2);
  require_not_empty(tables);
  const int64_t batch = tables.size(0);
  require_shape(given_lengths, {is_running_sum ? batch + 1 : batch});
  if (starts) require_shape(*starts, {batch});

  const Val given = given_lengths.to(kInt64);
  const SequencePlaces places =
      places_in_sequences(is_running_sum ? given.slice(0, 1, batch) - given.slice(0, 0, batch) : given, count);
  Val entry = places.position / block_size;
  if (starts) entry = entry + take(*starts, 0, places.sequence).to(kInt64) / block_size;
  const Val is_listed = places.used * (entry >= 0) * (entry < tables.size(1));
  const Val block = stored_copy(
      pick(tables, {{0, places.sequence.unsqueeze(1)}, {1, (entry * is_listed).unsqueeze(1)}}).flat().to(kInt64));
  const Slots slots{block, fmod(places.position, block_size), stored_copy(is_listed * (block >= 0) * (block < blocks))};
  for (const auto& [out, pages] : {std::pair(key, key_pages), std::pair(value, value_pages)}) {
    store(only_where(trailed(places.used, out.rank()), take(out, 0, positions(count))),
          tokens_in_slots(pages, slots).reshape(out.shape()));
  }
}

}  // namespace

std::vector<Operator> paged_caches() {
  constexpr TypeSet kCached = kFloats | TypeSet{kInt8, kUInt8, kInt16, kUInt16, kInt32, kUInt32};
  const Parameter slots = index_tensor("slotMapping"), lengths = index_tensor("seqLens");
  const Parameter compress_lengths = index_tensor("compressLens"),
                  compress_offsets = index_tensor("compressSeqOffsets");
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "ScatterPaKvCache",
       .parameters = {"key", maybe_nz("keyCacheRef"), slots, "value", maybe_nz("valueCacheRef"), compress_lengths, compress_offsets,
                      lengths, "cacheMode", "scatterMode", "strides", "offsets"},
       .body = composite("keyCacheRef[slot / blockSize, slot % blockSize] = key[t], where slot = slotMapping[t]; value likewise",
                         scatter_pa_kv_cache),
       .computes = kCached, .accepts = {documented(kCached)},
       .note = "`key` is [T, heads, D]. With `cacheMode` null or `Norm` its cache is [blocks, blockSize, heads, D]. With `PA_NZ` "
               "it is [blocks, heads * D / P, blockSize, P], and may be in FRACTAL_NZ if P is a tile's width. A token with a "
               "negative slot is skipped. `scatterMode` is `None`, `strides` are 1, `offsets` are 0, and the three tensors "
               "for compression are null.",
       .limits = "The plug-in's documents allow neither strides nor a negative slot. vLLM sends both, so they are not reported.",
       .missing_on = chips_before_a2()},
      {.name = "ScatterPaCache",
       .parameters = {"key", maybe_nz("keyCacheRef"), slots, compress_lengths, compress_offsets, lengths, "cacheMode"},
       .body = composite("as ScatterPaKvCache, for keys alone", scatter_pa_cache), .computes = kCached,
       .accepts = {tested({kFloat}).on({Chip::kAscend950}), like("ScatterPaKvCache")},
       .guessed = "that other chips than Ascend 950 have it", .missing_on = chips_before_a2()},
      {.name = "GatherPaKvCache",
       .parameters = {maybe_nz("keyCache"), maybe_nz("valueCache"), index_tensor("blockTables"), lengths, "keyRef", "valueRef",
                      index_tensor("seqOffset"), "cacheMode", "isSeqLensCumsum"},
       .body = composite("keyRef, valueRef = the first seqLens[b] tokens of the blocks blockTables[b], for each b in turn",
                         gather_pa_kv_cache),
       .computes = kCached, .accepts = {sent(kHalves, "vLLM"), like("ScatterPaKvCache")},
       .note = "The caches are as in ScatterPaKvCache. A sequence starts with the block that holds token `seqOffset[b]`. With "
               "`isSeqLensCumsum` the lengths are B + 1 running sums. A block that the table or the cache lacks gives "
               "zeros. Rows past the last sequence stay as they are."},
  });
  // clang-format on
}

}  // namespace foothill::ops
