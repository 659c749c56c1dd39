// What every walk starts from: the task that its block belongs to.
//
// A walk moves elements between memory and registers, and takes all else from a generated `Formula`:
//   Index, kRank, layout()                    the type of an offset, the walked dimensions, and the shape of a record
// That of a plain Map also has:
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
  static constexpr Record layout() { return Formula::layout(); }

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

  template <int First, int End>
  __forceinline__ Index extent_of() const {
    if constexpr (First < End) return extent(First) * extent_of<First + 1, End>();
    return 1;
  }

  // Where step `number` is, of a walk along the dimensions from First up to End.
  template <int First, int End>
  __forceinline__ void locate(Index number, Position& at) const {
    if constexpr (First + 1 < End) {
      const auto steps = static_cast<Index>(record[layout().steps(First)]);
      const Index rest = sizeof(Index) == 4 ? quotient(number, record[layout().reciprocal(First)]) : number / steps;
      at.along[First] = number - rest * steps;
      locate<First + 1, End>(rest, at);
    } else if constexpr (First < End) {
      at.along[First] = number;
    }
  }

  __forceinline__ Position position(Index number) const {
    Position at;
    locate<0, Formula::kRank>(number, at);
    return at;
  }

  __forceinline__ Index offset(int operand, const Position& at) const {
    Index sum = 0;
#pragma unroll
    for (int dim = 0; dim < Formula::kRank; ++dim) sum += at.along[dim] * stride(operand, dim);
    return sum;
  }

  template <class T>
  __forceinline__ T& element_at(const T* pack, int operand, const Position& at) const {
    return like(pack, operand)[offset(operand, at)];
  }

  // All threads of the block call this together.
  __forceinline__ auto uniform() const {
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

// For a dividend of 16 bits. It moves half a unit away from 0, which is more than a fast quotient errs by.
template <Primitive P>
__forceinline__ int apply_to_short_integers(int a, int b) {
  const int quotient = b == 0 ? 0 : static_cast<int>(__fdividef(a + (a < 0 ? -0.5F : 0.5F), static_cast<float>(b)));
  return P == Primitive::kDiv || b == 0 ? quotient : a - quotient * b;
}

// The tail of a task runs through the same code on zeros, which is safe because no primitive traps.
template <class Formula, int N>
__forceinline__ void compute_all(const typename Formula::Uniform& uniform,
                                 typename Formula::template Registers<N>& registers) {
#pragma unroll
  for (int i = 0; i < N; ++i) Formula::compute(uniform, registers, i);
}

}  // namespace foothill::cuda
