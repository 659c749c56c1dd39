// The operands of products and attention, whose elements of any type are read as FLOAT.
#pragma once

#include "backend/cuda/kernel/dense.cuh"

namespace foothill::cuda {

// The type of an operand that a task lacks, and that of INT4 which starts in the low or the high half of a byte.
struct Absent {};
template <int First>
struct Nibbles {
  unsigned char both;
};

inline float nibble_of(unsigned bits, unsigned place) { return static_cast<int>(bits << (28 - 4 * place)) >> 28; }

template <class T, class Index>
__forceinline__ float real_at(const T* start, Index offset) {
  return convert<float>(start[offset]);
}

template <class Index>
__forceinline__ float real_at(const Absent* /*start*/, Index /*offset*/) {
  return 0;
}

template <int First, class Index>
__forceinline__ float real_at(const Nibbles<First>* start, Index offset) {
  return nibble_of(start[(offset + First) / 2].both, (offset + First) % 2);
}

// One element, or kRealsInVector neighbours from a boundary.
template <int Width, class T, class Index>
__forceinline__ void load_reals(float* reals, const T* start, Index offset) {
  if constexpr (Width == 1) {
    reals[0] = real_at(start, offset);
  } else if constexpr (kSame<T, Nibbles<0>>) {
    const unsigned bits = *reinterpret_cast<const unsigned*>(start + offset / 2);
#pragma unroll
    for (int i = 0; i < Width; ++i) reals[i] = nibble_of(bits, i);
  } else {
    T elements[Width];
    load_vectors<Width>(elements, start + offset);
#pragma unroll
    for (int i = 0; i < Width; ++i) reals[i] = convert<float>(elements[i]);
  }
}

inline void add_reals(float& a, float b) { a += b; }

}  // namespace foothill::cuda
