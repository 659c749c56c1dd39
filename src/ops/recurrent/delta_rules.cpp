// The gated delta rule of linear attention. Each head keeps a matrix S. For each token that decays, and then moves
// what it gives for the key towards the value: S += beta * (value - S @ key) * key. The result is S @ query.
#include <algorithm>

#include "lower/values/conditional.h"
#include "lower/values/kinds.h"
#include "ops/card/limits.h"
#include "ops/composite/composite.h"
#include "ops/recurrent/families.h"

namespace foothill::ops {
namespace {

// The tokens of all sequences, one after another. Arrays are [token, key head, value head of that, column].
struct Tokens {
  Val query;
  Val key;
  Val value;
  Val beta;
  Val log_decay;

  Val in_groups(const Val& x) const { return x.split(1, value.size(1), value.size(2)); }
};

Tokens checked_tokens(const In& query, const In& key, const In& value, const In& beta, OptionalIn log_decay,
                      const In& states, const In& lengths) {
  for (const In& x : {query, value}) require_rank(x, 3);
  require_rank(states, 4);
  require_rank(lengths, 1);
  for (const In& x : {query, value, states, lengths}) require_not_empty(x);
  require_same_shape(key, query);
  require_shape(value, value.shape_with(0, query.size(0)));
  require_divisor({"the number of heads of key", key.size(1)}, "the heads of value", value.size(1));
  require_shape(states, {states.size(0), value.size(1), value.size(2), key.size(2)});
  const Shape each_head{value.size(0), value.size(1)};
  require_shape(beta, each_head);
  if (log_decay) require_shape(*log_decay, each_head);
  const auto grouped = [&](const Val& x) { return trailed(x, 3).split(1, key.size(1), value.size(1) / key.size(1)); };
  return {query.unsqueeze(2), key.unsqueeze(2), grouped(value), grouped(beta),
          grouped(log_decay ? Val(*log_decay) : zeros(each_head, kFloat))};
}

void note_sizes_above(const In& key, const In& value, int64_t most_heads, int64_t most_columns) {
  kPlugInLimits.note_if_above("the number of heads of value", value.size(1), most_heads);
  for (const In& x : {key, value}) kPlugInLimits.note_if_above("the last size of " + x.name(), x.size(2), most_columns);
}

// The INT64 numbers themselves. One that is not from 0 up to `end` is a fault.
Val checked_below(int64_t end, const Val& numbers) { return stored_copy(take(positions(end), 0, numbers)); }

Val starts_of(const Val& lengths) {
  return stored_copy(lengths.count() == 1 ? lengths.number(0).broadcast({1})
                                          : scan(Primitive::kAdd, lengths, 0) - lengths);
}

constexpr int64_t kMostTokensToDecode = 8;

// All sequences take a token at a time. One that has ended stores nothing more.
void recurrent_gated_delta_rule(In query, In key, In value, In beta, InOut states, In lengths, In state_indices,
                                OptionalIn log_decay, OptionalIn log_key_decay, OptionalIn accepted, Float scale,
                                Out out) {
  const Tokens tokens = checked_tokens(query, key, value, beta, log_decay, states, lengths);
  const int64_t count = value.size(0);
  require_between("the length of actualSeqLengths", lengths.count(), 1, count);
  require_shape(state_indices, {count});
  if (log_key_decay) require_shape(*log_key_decay, value.shape_with(2, key.size(2)));
  if (accepted) require_same_shape(*accepted, lengths);
  note_sizes_above(key, value, 256, 512);

  const int64_t steps = std::min(kMostTokensToDecode, count - lengths.count() + 1);
  const Val last = checked_below(steps, lengths.to(kInt64) - 1);
  const Val starts = starts_of(last + 1);
  const auto states_after = [&](const Val& token) {
    return take(tokens.in_groups(states), 0, stored_copy(take(state_indices, 0, token)));
  };
  const Val resumed = accepted ? accepted->to(kInt64) - 1 : starts.number(0);
  const Val state =
      stored_copy(states_after(select((resumed >= 0) * (resumed <= last), starts + resumed, -1)).widened());
  const Val results = zeros(tokens.value.shape(), value.type());
  for (int64_t step = 0; step < steps; ++step) {
    const Val token = stored_copy(starts + min(last, step));
    const auto current = [&](const Val& x) { return stored_copy(take(x, 0, token).widened()); };
    const Val keys = current(tokens.key).unsqueeze(-2);
    Val decay = exp(current(tokens.log_decay));
    if (log_key_decay) decay = decay * exp(current(tokens.in_groups(*log_key_decay)));
    const Val decayed = state * stored_copy(decay).unsqueeze(-2);
    const Val recalled = sum(decayed * keys, {-1}).squeeze({-1});
    const Val change = stored_copy(current(tokens.beta) * (current(tokens.value) - recalled));
    const auto unless_ended = [&](const Val& target) {
      return only_where(trailed(last >= step, target.rank()), target);
    };
    store(state, decayed + change.unsqueeze(-1) * keys);
    store(unless_ended(states_after(token)), state);
    const Val queries = stored_copy(current(tokens.query) * scale.to(kFloat)).unsqueeze(-2);
    store(unless_ended(take(results, 0, token)), stored_copy(sum(state * queries, {-1}).squeeze({-1})));
  }
  out = results.reshape(value.shape());
}

// Each sequence is cut into chunks of its own, and their last places are filled with tokens that change nothing. There
// are enough chunks for any lengths, and those to spare go to the last sequence.
struct Chunks {
  static constexpr int64_t kSize = 32;

  Val sequence;  // of each chunk
  Val is_first;
  Val token;  // [chunk, place], or -1
  Val place;  // of each token, among those of all chunks

  // [chunk, key head, value head, place, column], in FLOAT.
  Val of(const Val& x) const {
    return where(trailed(token >= 0, 5), take(x, 0, max(token, 0)).widened(), 0).move_axis(1, 3);
  }
};

Chunks chunks_for(const In& given_lengths, int64_t tokens) {
  const Val lengths = checked_below(tokens + 1, given_lengths);
  const Val counts = lengths / Chunks::kSize + 1;
  const Val first_tokens = starts_of(lengths);
  const Val first_chunks = starts_of(counts);
  const Val chunk = positions(tokens / Chunks::kSize + lengths.count());
  const Val sequence = stored_copy(min(sorted_rank(first_chunks + counts, chunk, true), lengths.count() - 1));
  const auto own = [&](const Val& x) { return take(x, 0, sequence).unsqueeze(1); };
  const Val offset = (chunk.unsqueeze(1) - own(first_chunks)) * Chunks::kSize + positions(Chunks::kSize);
  // A token past the last sequence is a fault.
  const Val owner = sorted_rank(first_tokens + lengths, positions(tokens), true);
  return {sequence, stored_copy(equal(chunk, take(first_chunks, 0, sequence))),
          stored_copy(select(offset < own(lengths), own(first_tokens) + offset, -1)),
          stored_copy(take(first_chunks * Chunks::kSize - first_tokens, 0, owner) + positions(tokens))};
}

// Of 1 + the part of each matrix below its diagonal.
Val unit_triangle_inverse(const Val& matrices) {
  const int64_t size = matrices.size(-1);
  Val inverse =
      stored_copy(equal(positions(size).unsqueeze(1), positions(size)).to(kFloat).broadcast(matrices.shape()));
  for (int64_t i = 0; i + 1 < size; ++i) {
    const auto below = [&](const Val& x) { return x.slice(-2, i + 1, size - 1 - i); };
    store(below(inverse), below(inverse) - below(matrices).slice(-1, i, 1) * inverse.slice(-2, i, 1));
  }
  return inverse;
}

// The changes that a chunk's tokens make to S solve a triangular system, whose matrix does not depend on S. So those
// are inverted together, and S then takes a chunk at a time, in a few products.
void chunk_gated_delta_rule(In query, In key, In value, In beta, In first_states, In lengths, Float scale,
                            OptionalIn log_decay, Out out, Out last_states) {
  const Tokens tokens = checked_tokens(query, key, value, beta, log_decay, first_states, lengths);
  require_shape(lengths, {first_states.size(0)});
  note_sizes_above(key, value, 64, 128);
  const Val ends = tokens.in_groups(last_states.expect(first_states.shape(), first_states.type()));
  const Chunks chunks = chunks_for(lengths, value.size(0));
  const Val queries = stored_copy(chunks.of(tokens.query) * scale.to(kFloat));
  const Val keys = stored_copy(chunks.of(tokens.key));
  const Val betas = stored_copy(chunks.of(tokens.beta));
  // The logarithm of the decay since the chunk began. Differences of these need more digits than FLOAT has.
  const Val elapsed = stored_copy(scan(Primitive::kAdd, chunks.of(tokens.log_decay).to(kDouble), -2));
  const Val place = positions(Chunks::kSize);
  const Val between = where(place.unsqueeze(1) >= place, exp((elapsed - transposed(elapsed)).to(kFloat)), 0);
  const Val inverses = unit_triangle_inverse(stored_copy(betas * between * matmul(keys, transposed(keys), kFloat)));
  const Val scores = stored_copy(between * matmul(queries, transposed(keys), kFloat));
  const Val since_start = stored_copy(exp(elapsed.to(kFloat)));
  const Val until_end = stored_copy(exp((elapsed.slice(-2, Chunks::kSize - 1, 1) - elapsed).to(kFloat)));
  const Val values = chunks.of(tokens.value);

  const int64_t count = chunks.sequence.count();
  const Val results = scratch(tokens.value.shape_with(0, count * Chunks::kSize), value.type());
  const Val state = zeros(shape_of(Dims(ends.shape()).subspan(1)), kFloat);
  repeat(count, 1, [&](int64_t c) {
    const auto own = [&](const Val& x) { return x.at(0, c); };
    store(state,
          where(own(chunks.is_first), take(tokens.in_groups(first_states), 0, own(chunks.sequence)).widened(), state));
    const auto recalled = [&](const Val& rows) {
      return own(since_start) * matmul(own(rows), transposed(state), kFloat);
    };
    const Val changes = stored_copy(matmul(own(inverses), own(betas) * (own(values) - recalled(keys)), kFloat));
    store(results.slice(0, c * Chunks::kSize, Chunks::kSize).move_axis(0, 2),
          recalled(queries) + matmul(own(scores), changes, kFloat));
    store(state, own(since_start).slice(-2, Chunks::kSize - 1, 1) * state +
                     matmul(transposed(changes * own(until_end)), own(keys), kFloat));
    store(take(ends, 0, own(chunks.sequence)), state);
  });
  out = take(results.reshape(value.shape_with(0, results.size(0))), 0, chunks.place);
}

}  // namespace

std::vector<Operator> delta_rules() {
  const Parameter lengths{"actualSeqLengths", {kInt32}};
  const Parameter decay{"g", {kFloat}};
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "RecurrentGatedDeltaRule",
       .parameters = {"query", "key", "value", "beta", "stateRef", lengths, {"ssmStateIndices", {kInt32}}, decay,
                      {"gk", {kFloat}}, {"numAcceptedTokens", {kInt32}}, "scaleValue", "out"},
       .body = composite("for each token: S *= exp(g + gk); S += outer(beta * (value - S @ key), key); out = S @ query * scaleValue",
                         recurrent_gated_delta_rule),
       .computes = {kBFloat16}, .accepts = {documented({kBFloat16})},
       .note = "A sequence has 1 to 8 tokens. Each token's S is stored in the block of `stateRef` that its index names. A "
               "sequence starts from the block of its last accepted token, or else of its first. S stays in FLOAT on the way.",
       .limits = "By the plug-in's documents, there are at most 256 heads, of at most 512 columns.",
       .fault = "a length, a number of accepted tokens or the index of a state is out of range"},
      {.name = "ChunkGatedDeltaRule",
       .parameters = {"query", "key", "value", "beta", "initialState", lengths, "scaleValue", decay, "out", "finalState"},
       .body = composite("for each token: S *= exp(g); S += outer(beta * (value - S @ key), key); out = S @ query * scaleValue",
                         chunk_gated_delta_rule),
       .computes = {kBFloat16}, .accepts = {documented({kBFloat16})},
       .note = "Each sequence has a first and a last S. It stays in FLOAT on the way.",
       .limits = "By the plug-in's documents, there are at most 64 heads, of at most 128 columns.",
       .fault = "the lengths are negative, or do not add up to the number of tokens"},
  });
  // clang-format on
}

}  // namespace foothill::ops
