// What every walk starts from: the task that its block belongs to.
//
// A walk moves elements between memory and registers, and takes all else from a generated `Formula`:
//   Index, kOperands, kArgumentWords, kRank   the type of an offset, and the shape of a record
//   Uniform, prepare(job)                     the values that are the same for every element
//   Registers<N>, inputs(), outputs()         N elements of each operand, and visits of those read and those written
//   compute(uniform, registers, i)            the program on element i; returns what a reduction gathers
#pragma once

#include "backend/cuda/kernel/table.h"
#include "ir/element/apply.h"

namespace foothill::cuda {

using namespace element;

template <int Words>
struct Table {
  Word words[Words];
};

// The bytes of a constant or an argument.
template <class T>
__forceinline__ T from_words(Word low, Word high) {
  const Word words[2] = {low, high};
  T value;
  memcpy(&value, words, sizeof value);
  return value;
}

template <class T>
__forceinline__ T* in_global_memory(Word address) {
  return static_cast<T*>(__cvta_global_to_generic(address));
}

template <class Formula>
struct Job {
  using Index = typename Formula::Index;
  static constexpr Record layout() { return {Formula::kOperands, Formula::kArgumentWords, Formula::kRank}; }

  const Word* record;
  unsigned first_block;

  static __forceinline__ Job numbered(const Word* table, unsigned task) {
    const Word* record = table + kHeaderWords + task * layout().words();
    return {record, task == 0 ? 0 : static_cast<unsigned>(record[Record::kBlocks - layout().words()])};
  }

  static __forceinline__ Job of_this_block(const Word* table) {
    unsigned low = 0;
    for (auto high = static_cast<unsigned>(table[kTaskCountWord]) - 1; low < high;) {
      const unsigned middle = (low + high) / 2;
      if (blockIdx.x < numbered(table, middle).end_block()) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return numbered(table, low);
  }

  unsigned end_block() const { return static_cast<unsigned>(record[Record::kBlocks]); }
  unsigned block() const { return blockIdx.x - first_block; }
  unsigned detail() const { return static_cast<unsigned>(record[Record::kBlocks] >> 32); }
  Index count() const { return static_cast<Index>(record[Record::kCount]); }
  Index extent(int dim) const { return static_cast<Index>(record[layout().extent(dim)]); }
  Index stride(int operand, int dim) const { return static_cast<Index>(record[layout().stride(operand, dim)]); }

  template <class T>
  T* address(int operand) const {
    return in_global_memory<T>(record[Record::address(operand)]);
  }

  // The same, with the type taken from the operand's registers.
  template <class T>
  T* like(const T* /*pack*/, int operand) const {
    return address<T>(operand);
  }

  template <class T>
  T argument(int word) const {
    const Word* first = record + layout().argument(word);
    return from_words<T>(first[0], sizeof(T) > sizeof(Word) ? first[1] : 0);
  }

  struct Position {
    Index along[Formula::kRank + 1];
  };

  // Where step `number` of the walk is.
  __forceinline__ Position position(Index number) const {
    Position at;
#pragma unroll
    for (int dim = 0; dim < Formula::kRank - 1; ++dim) {
      const auto steps = static_cast<Index>(record[layout().steps(dim)]);
      Index rest;
      if constexpr (sizeof(Index) == 4) {
        rest = quotient(number, record[layout().reciprocal(dim)]);
      } else {
        rest = number / steps;
      }
      at.along[dim] = number - rest * steps;
      number = rest;
    }
    at.along[Formula::kRank - 1] = number;
    return at;
  }

  template <class T>
  __forceinline__ T& element_at(const T* pack, int operand, const Position& at) const {
    Index offset = 0;
#pragma unroll
    for (int dim = 0; dim < Formula::kRank; ++dim) offset += at.along[dim] * stride(operand, dim);
    return like(pack, operand)[offset];
  }

  // All threads of the block call this together.
  __forceinline__ typename Formula::Uniform uniform() const {
    if constexpr (Formula::kCostlyUniform) {
      __shared__ typename Formula::Uniform shared;
      if (threadIdx.x == 0) shared = Formula::prepare(*this);
      __syncthreads();
      return shared;
    } else {
      return Formula::prepare(*this);
    }
  }
};

// For complex functions and division. They are long, and NVRTC 13.0 never finishes a kernel that has them inline.
template <Primitive P, class T>
__noinline__ T apply_out_of_line(T a, T b = {}) {
  return apply<P>(a, b);
}

// The tail of a task runs through the same code on zeros, which is safe because no primitive traps.
template <class Formula, int N>
__forceinline__ void compute_all(const typename Formula::Uniform& uniform,
                                 typename Formula::template Registers<N>& registers) {
#pragma unroll
  for (int i = 0; i < N; ++i) Formula::compute(uniform, registers, i);
}

}  // namespace foothill::cuda
