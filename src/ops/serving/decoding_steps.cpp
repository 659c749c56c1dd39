// Turning the inputs of one step of decoding into those of the next, without the host.
#include "ops/card/limits.h"
#include "ops/composite/composite.h"
#include "ops/composite/option_checks.h"
#include "ops/moves/indices.h"
#include "ops/serving/families.h"

namespace foothill::ops {
namespace {

void require_decoding_state(std::initializer_list<In> vectors, int64_t length, const In& tables, Int64 sequences,
                            Int64 block_size) {
  require_between(block_size, 1);
  for (const In& vector : vectors) require_shape(vector, {length});
  require_rank(tables, 2);
  require_shape(tables, tables.shape_with(0, sequences));
}

void advance_step(InOut tokens, In sampled, InOut places, InOut lengths, InOut slots, In tables, Int64 sequences,
                  Int64 queries, Int64 block_size) {
  require_decoding_state({tokens, places, lengths, slots}, require_between(sequences, 1), tables, sequences,
                         block_size);
  require_shape(sampled, {require_between(queries, 1, sequences), 1});
  kPlugInLimits.note_if_above(queries.name, queries, sequences - 1);

  const auto live = [&](const Val& x) { return x.slice(0, 0, queries); };
  const Val place = stored_copy(live(lengths));
  const Val block = take(tables.at(0, 0), 0, place / block_size.value) + positions(queries) * tables.size(1);
  store(live(slots), block * block_size.value + fmod(place, block_size.value));
  store(live(tokens), sampled.flat());
  store(live(places), place);
  store(live(lengths), place + 1);

  // In the plug-in's test the padding is cleared in steps of the number of vector cores.
  constexpr int64_t kCores = 40;
  const auto padding = [&](const Val& x) {
    return x.slice(0, queries, (sequences - queries + kCores - 1) / kCores, kCores);
  };
  store(padding(tokens), tokens.number(0));
  store(padding(places), places.number(0));
  store(padding(slots), slots.number(-1));
}

void advance_step_v2(InOut tokens, In sampled, InOut places, InOut lengths, InOut slots, In tables, In drafts,
                     In accepted, Int64 sequences, Int64 queries, Int64 block_size) {
  require_rank(drafts, 2);
  require_shape(drafts, drafts.shape_with(0, require_between(sequences, 1)));
  const int64_t width = drafts.size(1) + 1;
  require_decoding_state({tokens, places, lengths, slots}, product(sequences, width), tables, sequences, block_size);
  require_between(queries, sequences, sequences);
  require_shape(sampled, {sequences, width});
  require_shape(accepted, {sequences});
  kPlugInLimits.note_if_empty(drafts);

  const auto rows = [&](const Val& x) { return x.split(0, sequences, width); };
  const Val valid = sum(scan(Primitive::kMin, sampled >= 0, 1), {1});
  store(rows(tokens).slice(1, 0, 1), pick(sampled, {{1, wrapped(valid - 1, width)}}));
  store(rows(tokens).slice(1, 1, width - 1), drafts);
  const Val place = stored_copy(rows(places) + accepted.unsqueeze(1) + 1);
  store(rows(places), place);
  store(rows(lengths), place + 1);
  store(rows(slots), pick(tables, {{1, place / block_size.value}}) * block_size.value + fmod(place, block_size.value));
}

}  // namespace

std::vector<Operator> decoding_steps() {
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "AdvanceStep",
       .parameters = {"inputTokens", "sampledTokenIds", "inputPositions", "seqLens", "slotMapping", "blockTables", "numSeqs",
                      "numQueries", "blockSize"},
       .body = composite("for i < numQueries, with p = seqLens[i]: inputTokens[i] = sampledTokenIds[i]; inputPositions[i] = p; "
                         "seqLens[i] = p + 1; slotMapping[i] = (blockTables[0, p / blockSize] + i * width) * blockSize + p % blockSize",
                         advance_step),
       .computes = {kInt64}, .accepts = {documented({kInt64})},
       .note = "The width is that of `blockTables`. The slot is as the plug-in's page and test have it, and is not that of "
               "vLLM's kernel for GPUs, which looks in row i.",
       .limits = "By the plug-in's documents, `numQueries` is less than `numSeqs`.",
       .guessed = "as in that test, only entry `numQueries` and every 40th after it are padded, with the token 0, the "
                  "position 0 and the slot -1",
       .missing_on = chips_before_a2()},
      {.name = "AdvanceStepV2",
       .parameters = {"inputTokens", "sampledTokenIds", "inputPositions", "seqLens", "slotMapping", "blockTables", "specToken",
                      "acceptedNum", "numSeqs", "numQueries", "blockSize"},
       .body = composite("for sequence i: inputTokens = its last sampled token, then specToken[i]; inputPositions += acceptedNum[i] + 1; "
                         "seqLens = inputPositions + 1; slotMapping = the slots of those positions in blockTables[i]", advance_step_v2),
       .computes = {kInt64}, .accepts = {documented({kInt64})},
       .note = "Each sequence has one more entry in the four vectors than in `specToken`. Its sampled tokens end before the "
               "first negative one. `numQueries` equals `numSeqs`.",
       .limits = "By the plug-in's documents, `specToken` is not empty.", .missing_on = chips_before_a2()},
  });
  // clang-format on
}

}  // namespace foothill::ops
