// The walk over operands that are all dense and reach a vector boundary at the same element.
#pragma once

#include "backend/cuda/kernel/job.cuh"

namespace foothill::cuda {

// What one instruction moves.
template <int Bytes>
struct alignas(Bytes) Vector {
  unsigned parts[Bytes / 4];
};
// Beside wide operands, a thread may take only two elements of a one-byte type.
template <>
struct Vector<2> {
  unsigned short part;
};

template <int Bytes>
__forceinline__ void store(Vector<Bytes>* memory, Vector<Bytes> vector) {
  *memory = vector;
}

#ifdef __CUDA_ARCH__
// Left to itself, the compiler splits this store to share its last element with the stores of a ragged tail.
__forceinline__ void store(Vector<16>* memory, Vector<16> vector) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};"
               :
               : "l"(__cvta_generic_to_global(memory)), "r"(vector.parts[0]), "r"(vector.parts[1]),
                 "r"(vector.parts[2]), "r"(vector.parts[3])
               : "memory");
}
#endif

template <int Width, class T>
using VectorOf = Vector<(Width * sizeof(T) < kVectorBytes ? Width * sizeof(T) : kVectorBytes)>;

template <int Width, class T>
__forceinline__ void load_vectors(T* registers, const T* memory) {
  using V = VectorOf<Width, T>;
#pragma unroll
  for (int i = 0; i < Width; i += sizeof(V) / sizeof(T)) {
    const V vector = *reinterpret_cast<const V*>(memory + i);
    memcpy(registers + i, &vector, sizeof vector);
  }
}

template <int Width, class T>
__forceinline__ void store_vectors(T* memory, const T* registers) {
  using V = VectorOf<Width, T>;
#pragma unroll
  for (int i = 0; i < Width; i += sizeof(V) / sizeof(T)) {
    V vector;
    memcpy(&vector, registers + i, sizeof vector);
    store(reinterpret_cast<V*>(memory + i), vector);
  }
}

// A thread takes `Groups` groups of `Width` neighbouring elements. The record's detail is how many elements the
// operands start after a boundary, so every group but the first and the last is aligned and whole.
template <class Formula, int Width, int Groups>
__forceinline__ void walk_dense(const Word* table) {
  constexpr int kCount = Width * Groups;
  constexpr int kApart = Width * kBlockThreads;
  const auto job = Job<Formula>::of_this_block(table);
  const Int64 first = Int64{job.block()} * (kApart * Groups) + threadIdx.x * Width - job.detail();
  const bool whole = first >= 0 && first + (Groups - 1) * kApart + Width <= job.count();
  const auto index = [&](int i) { return first + (i / Width * kApart + i % Width); };
  const auto inside = [&](int i) { return static_cast<UInt64>(index(i)) < static_cast<UInt64>(job.count()); };

  // One branch for all operands, so that all their loads are in flight together.
  typename Formula::template Registers<kCount> registers{};
  if (whole) {
    Formula::inputs(registers, [&](int operand, auto* pack) {
#pragma unroll
      for (int i = 0; i < kCount; i += Width) load_vectors<Width>(pack + i, job.like(pack, operand) + index(i));
    });
  } else {
    Formula::inputs(registers, [&](int operand, auto* pack) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if (inside(i)) pack[i] = job.like(pack, operand)[index(i)];
      }
    });
  }

  compute_all<Formula, kCount>(job.uniform(), registers);

  if (whole) {
    Formula::outputs(registers, [&](int operand, auto* pack) {
#pragma unroll
      for (int i = 0; i < kCount; i += Width) store_vectors<Width>(job.like(pack, operand) + index(i), pack + i);
    });
  } else {
    Formula::outputs(registers, [&](int operand, auto* pack) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if (inside(i)) job.like(pack, operand)[index(i)] = pack[i];
      }
    });
  }
}

}  // namespace foothill::cuda
