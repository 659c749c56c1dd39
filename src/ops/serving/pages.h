// Where tokens lie in a cache of keys or values.
//
// A cache is seen as its pages, [blocks, tokens in a block, A, B], in which a token is a matrix. That is always a view,
// and only the tokens that are named are touched: a cache may fill most of a device.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

// Of a cache whose tiles in FRACTAL_NZ lie just as ND would have its elements. Refuses any other.
Val tiles_in_place(const Call& call, size_t p);

// An In or an InOut that is never unpacked into a copy.
template <class Base>
struct CacheOf : Base {
  CacheOf() = default;
  CacheOf(const Call& call, size_t p) : Base(call, p) {
    if (!call[p].tensor().plain()) static_cast<Val&>(*this) = tiles_in_place(call, p);
  }
};
template <class Base>
struct ParameterType<CacheOf<Base>> {
  static Parameter declare() { return ParameterType<Base>::declare(); }
  static CacheOf<Base> read(const Call& call, size_t p) { return {call, p}; }
};

// Of a cache [blocks, size, heads, depth].
Val plain_pages(const In& cache, int64_t heads, int64_t depth);
// Of a cache [blocks, width / piece, size, piece], which keeps each piece of all of a block's tokens together.
Val nz_pages(const In& cache, int64_t width);
// Of a cache with that layout in pieces of 32 bytes, but which claims the shape [blocks, size, 1, width].
Val disguised_nz_pages(const In& cache, int64_t width);

// For each token. They are INT64 vectors.
struct Slots {
  Val block;
  Val place;
  Val used;  // 0 for a token that has no slot
};
// The numbers count through all blocks. A negative one is none.
Slots numbered_slots(const Val& numbers, int64_t block_size);

// `tokens` has a first axis for them, and the elements of each in any shape.
void store_in_slots(const Val& pages, const Slots& slots, const Val& tokens);
// [tokens, A, B], with zeros for those that have no slot.
Val tokens_in_slots(const Val& pages, const Slots& slots);

// For each of `count` tokens that follow one another, sequence by sequence.
struct SequencePlaces {
  Val sequence;
  Val position;
  Val used;  // 0 past the last sequence, where the other two mean nothing but name one
};
// `lengths` is an INT64 vector, and not empty.
SequencePlaces places_in_sequences(const Val& lengths, int64_t count);

}  // namespace foothill::ops
