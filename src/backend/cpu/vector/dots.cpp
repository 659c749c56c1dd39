// Dot products of a few rows with a weight that is read where it lies, for the target that FOOTHILL_TARGET names.
//
// Integer weights are never unpacked in their own order. A vector is read as 32-bit words, and each of a word's 4 bytes
// or 8 nibbles in turn is moved to the top of the word, where it has its sign, and converted. arrange() puts the
// activations in the same order, and divides them by the power of 2 that this adds.
//
// With INT4 and 8 lanes, a vector holds the weights 0 to 63. The first round gives the weights 0, 8, ..., 56, times
// 2^28, and the second 1, 9, ..., 57. Lanes 0 to 3 only ever meet the first 32 weights and lanes 4 to 7 the next 32, so
// after eight rounds one multiplication applies the scales of both groups.
#include <cstring>

#include "backend/cpu/matrix_routines.h"
#include "backend/cpu/vector/floats.h"
#include "ir/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

constexpr int64_t kWidth = kLanes;
constexpr int64_t kBytesAhead = 2048;
constexpr hn::RebindToSigned<Floats> kIntegers;
using Words = hn::Vec<decltype(kWords)>;

// The columns that are worked on together. Past the last one, it is repeated.
template <int64_t Columns>
HWY_INLINE std::array<int64_t, Columns> columns_from(int64_t first, const DotProducts& job) {
  std::array<int64_t, Columns> columns;
#pragma GCC unroll 4
  for (int64_t c = 0; c < Columns; ++c) columns[c] = std::min(first + c, job.columns - 1);
  return columns;
}

// Columns are too short for the processor's own prefetcher, so each fetches the same place in a later one.
HWY_INLINE int64_t prefetch_distance(const DotProducts& job, int64_t columns) {
  const int64_t bytes = std::max<int64_t>(columns * job.column_bytes, 1);
  return (kBytesAhead + bytes - 1) / bytes * bytes;
}

HWY_INLINE void prefetch(const std::byte* at, int64_t distance) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(at) + distance));
}

HWY_INLINE float sum_of(V lanes) { return hn::GetLane(hn::SumOfLanes(kFloats, lanes)); }

HWY_INLINE void deliver(const DotProducts& job, int64_t row, int64_t column, float sum) {
  if (column < job.columns) job.sums.row(row)[column] = job.adds ? job.sums.row(row)[column] + sum : sum;
}

template <DType Type, int64_t Rows>
void float_dots(const DotProducts& job) {
  using T = ElementOf<Type>;
  constexpr int64_t kColumns = Rows <= 2 ? 4 : 2;
  constexpr int64_t kLine = kCacheLine / sizeof(T);
  const FloatRows left = job.left;
  const int64_t depth = job.depth;
  const int64_t distance = prefetch_distance(job, kColumns);
  for (int64_t first = 0; first < job.columns; first += kColumns) {
    const auto columns = columns_from<kColumns>(first, job);
    const std::byte* right[kColumns];
    V sums[kColumns][Rows];
#pragma GCC unroll 4
    for (int64_t c = 0; c < kColumns; ++c) {
      right[c] = job.right + columns[c] * job.column_bytes;
#pragma GCC unroll 4
      for (int64_t r = 0; r < Rows; ++r) sums[c][r] = hn::Zero(kFloats);
    }
    const auto add_vector = [&](int64_t k) HWY_ATTR {
#pragma GCC unroll 4
      for (int64_t c = 0; c < kColumns; ++c) {
        const V weights = read<format_of(Type)>(right[c] + k * sizeof(T), 0);
#pragma GCC unroll 4
        for (int64_t r = 0; r < Rows; ++r)
          sums[c][r] = hn::MulAdd(hn::LoadU(kFloats, left.row(r) + k), weights, sums[c][r]);
      }
    };
    int64_t k = 0;
    for (; k + kLine <= depth; k += kLine) {
#pragma GCC unroll 4
      for (int64_t c = 0; c < kColumns; ++c) prefetch(right[c] + k * sizeof(T), distance);
#pragma GCC unroll 8
      for (int64_t v = 0; v < kLine; v += kWidth) add_vector(k + v);
    }
    for (; k + kWidth <= depth; k += kWidth) add_vector(k);
#pragma GCC unroll 4
    for (int64_t c = 0; c < kColumns; ++c) {
#pragma GCC unroll 4
      for (int64_t r = 0; r < Rows; ++r) deliver(job, r, first + c, sum_of(sums[c][r]));
    }
  }
  for (int64_t k = depth / kWidth * kWidth; k < depth; ++k) {
    for (int64_t c = 0; c < job.columns; ++c) {
      const auto weight = element::convert<float>(reinterpret_cast<const T*>(job.right + c * job.column_bytes)[k]);
      for (int64_t r = 0; r < Rows; ++r) job.sums.row(r)[c] += left.row(r)[k] * weight;
    }
  }
}

template <int64_t Bits>
void arrange(float* row, int64_t depth) {
  constexpr int64_t kPerWord = 32 / Bits;
  constexpr int64_t kPerVector = kPerWord * kWidth;
  constexpr float kFactor = 1.0F / (1U << (32 - Bits));
  std::fill(row + depth, row + (depth + kPerVector - 1) / kPerVector * kPerVector, 0.0F);
  for (float* part = row; part < row + depth; part += kPerVector) {
    std::array<float, kPerVector> plain;
    std::memcpy(plain.data(), part, sizeof plain);
    for (int64_t round = 0; round < kPerWord; ++round) {
      for (int64_t lane = 0; lane < kWidth; ++lane)
        part[round * kWidth + lane] = plain[lane * kPerWord + round] * kFactor;
    }
  }
}

// That byte of each word, as a signed number, times 2^24.
HWY_INLINE V top_byte(Words words, int64_t byte) {
  if (byte == 0) {
    words = hn::ShiftLeft<24>(words);
  } else if (byte == 3) {
    words = hn::And(words, hn::Set(kWords, 0xFF000000));
  } else {
    alignas(16) static constexpr uint32_t kPicks[2][4] = {{0x01808080, 0x05808080, 0x09808080, 0x0D808080},
                                                          {0x02808080, 0x06808080, 0x0A808080, 0x0E808080}};
    words = hn::TableLookupBytesOr0(words, hn::LoadDup128(kWords, kPicks[byte - 1]));
  }
  return hn::ConvertTo(kFloats, hn::BitCast(kIntegers, words));
}

// Adds the products of one vector of weights with each row.
template <int64_t Bits, int64_t Rows>
HWY_INLINE void add_words(Words words, V scales, FloatRows left, V* sums) {
  const Words upper_nibbles = hn::Set(kWords, 0xF0F0F0F0);
  const Words nibbles[2] = {hn::And(hn::ShiftLeft<4>(words), upper_nibbles), hn::And(words, upper_nibbles)};
  V parts[Rows];
#pragma GCC unroll 8
  for (int64_t round = 0; round < 32 / Bits; ++round) {
    const V weights = Bits == 8 ? top_byte(words, round) : top_byte(nibbles[round % 2], round / 2);
#pragma GCC unroll 4
    for (int64_t r = 0; r < Rows; ++r) {
      const V activations = hn::LoadU(kFloats, left.row(r) + round * kWidth);
      parts[r] = round == 0 ? hn::Mul(activations, weights) : hn::MulAdd(activations, weights, parts[r]);
    }
  }
#pragma GCC unroll 4
  for (int64_t r = 0; r < Rows; ++r) sums[r] = hn::MulAdd(parts[r], scales, sums[r]);
}

// For each word of a vector, the scale of its group.
template <int64_t Bits>
HWY_INLINE V scales_of_words(const float* scales) {
  if constexpr (kWidth <= Bits) return hn::Set(kFloats, *scales);
  const auto groups = hn::ShiftRight < Bits == 8 ? 3 : 2 > (hn::Iota(kIntegers, 0));
  return hn::TableLookupLanes(hn::LoadU(kFloats, scales), hn::IndicesFromVec(kFloats, groups));
}

template <int64_t Bits, int64_t Rows>
void integer_dots(const DotProducts& job) {
  constexpr int64_t kColumns = Rows <= 2 ? 2 : 1;
  constexpr int64_t kPerVector = 32 / Bits * kWidth;
  constexpr hn::Repartition<uint8_t, Floats> kBytes;
  const FloatRows left = job.left;
  const int64_t depth = job.depth;
  const int64_t distance = prefetch_distance(job, kColumns);
  for (int64_t first = 0; first < job.columns; first += kColumns) {
    const auto columns = columns_from<kColumns>(first, job);
    const std::byte* right[kColumns];
    const float* scales[kColumns];
    V sums[kColumns][Rows];
#pragma GCC unroll 4
    for (int64_t c = 0; c < kColumns; ++c) {
      right[c] = job.right + columns[c] * job.column_bytes;
      scales[c] = job.scales.row(columns[c]);
#pragma GCC unroll 4
      for (int64_t r = 0; r < Rows; ++r) sums[c][r] = hn::Zero(kFloats);
    }
    const size_t vectors = depth / kPerVector;
    for (size_t v = 0; v < vectors; ++v) {
#pragma GCC unroll 4
      for (int64_t c = 0; c < kColumns; ++c) {
        const std::byte* at = right[c] + v * sizeof(V);
        prefetch(at, distance);
        add_words<Bits, Rows>(hn::BitCast(kWords, hn::LoadU(kBytes, reinterpret_cast<const uint8_t*>(at))),
                              scales_of_words<Bits>(scales[c] + v * kPerVector / 32), left.from(0, v * kPerVector),
                              sums[c]);
      }
    }
    // Only x86 has vectors of several groups, and its masked loads touch nothing beyond the mask.
    if (const int64_t k = vectors * kPerVector; kPerVector > 32 && k < depth) {
      const auto inside = hn::FirstN(kWords, (depth - k) * Bits / 32);
#pragma GCC unroll 4
      for (int64_t c = 0; c < kColumns; ++c) {
        const std::byte* at = right[c] + vectors * sizeof(V);
        prefetch(at, distance);
        add_words<Bits, Rows>(
            hn::MaskedLoad(inside, kWords, reinterpret_cast<const uint32_t*>(at)),
            hn::IfThenElseZero(hn::RebindMask(kFloats, inside), scales_of_words<Bits>(scales[c] + k / 32)),
            left.from(0, k), sums[c]);
      }
    }
#pragma GCC unroll 4
    for (int64_t c = 0; c < kColumns; ++c) {
#pragma GCC unroll 4
      for (int64_t r = 0; r < Rows; ++r) deliver(job, r, first + c, sum_of(sums[c][r]));
    }
  }
}

template <DType Type>
constexpr DotRoutines kFloatDots{{float_dots<Type, 1>, float_dots<Type, 2>, float_dots<Type, 3>, float_dots<Type, 4>}};
template <int64_t Bits>
constexpr DotRoutines kIntegerDots{
    {integer_dots<Bits, 1>, integer_dots<Bits, 2>, integer_dots<Bits, 3>, integer_dots<Bits, 4>}, arrange<Bits>};

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_dot_routines<Simd::FOOTHILL_TARGET>(MatrixRoutines& routines) {
  using enum DType;
  routines.dots[index_of(kFloat)] = kFloatDots<kFloat>;
  routines.dots[index_of(kFloat16)] = kFloatDots<kFloat16>;
  routines.dots[index_of(kBFloat16)] = kFloatDots<kBFloat16>;
  routines.dots[index_of(kInt8)] = kIntegerDots<8>;
  routines.dots[index_of(kInt4)] = kIntegerDots<4>;
}

}  // namespace foothill::cpu
