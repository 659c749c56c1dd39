#include "ops/sparse_attention/tokens.h"

#include "lower/values/conditional.h"

namespace foothill::ops::sparse {
namespace {

// The rows of each sequence, as vectors.
struct Spans {
  Val first;
  Val count;
  int64_t most;
};

// A number outside 0 to `most` is a fault when the work runs.
Val checked_up_to(const Val& numbers, int64_t most) { return stored_copy(take(positions(most + 1), 0, numbers)); }

int64_t longest_on_host(const Side& side, int64_t room) {
  const Ints given{side.lengths.name.c_str(), side.lengths.on_host};
  if (given.size() == 0) return room;
  if (side.packing == Packing::kPacked) return std::ranges::max(sequences_from(given, room), {}, &Chunk::count).count;
  for (size_t s = 0; s < given.size(); ++s) require_between(given[s], 0, room);
  return std::ranges::max(given.values);
}

const Val& needed_lengths(const Side& side) { return needed_by("the layout", side.lengths.values, side.lengths.name); }

// `room` is for one sequence, or for all if they are packed.
Spans spans_of(const Side& side, int64_t sequences, int64_t room) {
  require_between("the number of rows", room, 0, INT32_MAX);
  const Val first = zeros({sequences}, kInt64);
  if (side.packing == Packing::kPadded && !side.lengths.values) return {first, stored_copy(first + room), room};
  const Val& given = needed_lengths(side);
  if (given.count() != sequences)
    refuse("{} has {} values, but there are {} sequences", side.lengths.name, given.count(), sequences);
  const int64_t most = longest_on_host(side, room);
  const Val lengths = checked_up_to(given, room);
  if (side.packing != Packing::kPacked) return {first, lengths, most};
  store(first.slice(0, 1, sequences - 1), lengths.slice(0, 0, sequences - 1));
  return {first, checked_up_to(lengths - first, room), most};
}

int64_t room_for_keys(const Side& keys, OptionalIn table, int64_t sequences) {
  if (keys.packing == Packing::kPaged) {
    const In& pages = needed_by("a paged cache", table, "blockTable");
    require_rank(pages, 2);
    require_not_empty(pages);
    require_shape(pages, {sequences, pages.size(1)});
    return product(pages.size(1), keys.leading[1]);
  }
  if (table) refuse("{} is not null, but the keys are not paged", table->name());
  if (keys.packing == Packing::kPadded && keys.leading[0] != sequences)
    refuse("the keys have a batch of {}, but the queries have {} sequences", keys.leading[0], sequences);
  return keys.leading.back();
}

}  // namespace

Packing query_packing(Text layout) { return static_cast<Packing>(choice_of(layout, {"BSND", "TND"})); }

Packing key_packing(Text layout, Text query_layout) {
  return choice_of(layout, {query_layout.value, "PA_BSND"}) == 0 ? query_packing(query_layout) : Packing::kPaged;
}

GivenLengths lengths_from(OptionalIn tensor, const char* name) {
  if (!tensor) return {name};
  require_rank(*tensor, 1);
  require_not_empty(*tensor);
  return {name, tensor->to(kInt64)};
}

GivenLengths lengths_from(OptionalInts array, const char* name) {
  if (!array || array->size() == 0) return {name};
  return {name, vector_of(array->values), array->values};
}

Side side_of(const In& x, Packing packing, GivenLengths lengths, size_t tail) {
  const size_t leading = packing == Packing::kPacked ? 1 : 2;
  require_rank(x, leading + tail);
  require_not_empty(x);
  return {packing, shape_of(Dims(x.shape()).first(leading)), std::move(lengths)};
}

KeyChoice::KeyChoice(const Val& seen, const Val& page, const Val& row)
    : seen_(seen), page_(stored_copy(where(seen, page, 0))), row_(stored_copy(where(seen, row, 0))) {}

Val KeyChoice::chosen(const Val& rows) const {
  return pick(rows.unsqueeze(3), {{0, page_.unsqueeze(-1)}, {1, row_.unsqueeze(-1)}}).squeeze({0});
}

Val KeyChoice::gather(const Val& rows) const { return stored_copy(only_where(seen_.unsqueeze(-1), chosen(rows))); }

void KeyChoice::scatter_add(const Val& sums, const Val& terms) const {
  accumulate(chosen(sums), where(seen_.unsqueeze(-1), terms, 0));
}

Tokens::Tokens(Side queries, Side keys, OptionalIn table, bool causal)
    : queries_(std::move(queries)), keys_(std::move(keys)), table_(table), facts_(scratch({kFacts, count()}, kInt64)) {
  const bool packed = queries_.packing == Packing::kPacked;
  const int64_t sequences = packed ? needed_lengths(queries_).count() : queries_.leading[0];
  const int64_t room = packed ? count() : count() / sequences;
  const Spans own = spans_of(queries_, sequences, room);
  const Spans seen = spans_of(keys_, sequences, room_for_keys(keys_, table, sequences));
  most_queries_ = own.most;
  most_keys_ = std::max<int64_t>(seen.most, 1);

  const Val token = positions(count());
  const Val owner =
      stored_copy(packed ? min(sorted_rank(own.first + own.count, token, true), sequences - 1) : token / room);
  const Val offset = stored_copy(token - (packed ? take(own.first, 0, owner) : owner * room));
  const Val query_count = take(own.count, 0, owner);
  const Val key_count = take(seen.count, 0, owner);
  const Val reach = causal ? max(key_count - query_count + offset + 1, 0) : key_count;
  store(facts_.at(0, kSequence), owner);
  store(facts_.at(0, kPlace), offset);
  store(facts_.at(0, kVisible), select(offset < query_count, reach, 0));
  store(facts_.at(0, kCompanions), query_count);
  store(facts_.at(0, kFirstKey), take(seen.first, 0, owner));
}

Val Tokens::per_query(const In& x, const Shape& tail) const {
  require_shape(x, joined(queries_.leading, tail));
  return in_memory(x.reshape(joined(Shape{count()}, tail)));
}

Val Tokens::per_key(const In& x, const Shape& tail) const {
  require_shape(x, joined(keys_.leading, tail));
  return keys_.packing == Packing::kPacked ? x.unsqueeze(0) : Val(x);
}

Val Tokens::statistic_in(const In& x, int64_t groups, int64_t members) const {
  const Dims leading = queries_.leading;
  require_shape(x, joined(leading.first(leading.size() - 1), Shape{groups, leading.back(), members}));
  return stored_copy(x.move_axis(-3, -2).to(kFloat)).reshape({count(), groups, members, 1});
}

Val Tokens::statistic_out(const Val& statistic) const { return unflattened(statistic.squeeze({-1})).move_axis(-2, -3); }

KeyChoice Tokens::keys_in(Chunk chunk, const Val& blocks, int64_t block_size) const {
  const Val places = stored_copy(chunk.of(blocks).to(kInt64).unsqueeze(-1) * block_size + positions(block_size));
  return keys_at(chunk, places.reshape({chunk.count, blocks.size(1), product(blocks.size(2), block_size)}));
}

KeyChoice Tokens::all_keys(Chunk chunk) const {
  return keys_at(chunk, positions(most_keys_).broadcast({chunk.count, 1, most_keys_}));
}

KeyChoice Tokens::keys_at(Chunk chunk, const Val& places) const {
  const Val seen = stored_copy(((places >= 0) * (places < chunk.of(visible()))).to(kBool));
  const Val owner = chunk.of(sequence());
  if (keys_.packing == Packing::kPacked) return {seen, constant(0, kInt64), places + chunk.of(fact(kFirstKey))};
  if (!table_) return {seen, owner, places};
  const int64_t rows = keys_.leading[1];
  const Val column = stored_copy(where(seen, places, 0) / rows);
  return {seen, pick(table_->unsqueeze(0), {{1, owner}, {2, column}}).to(kInt64), places - column * rows};
}

}  // namespace foothill::ops::sparse
