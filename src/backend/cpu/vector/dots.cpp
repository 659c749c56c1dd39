// Dot products of a few rows with a weight that is read where it lies, for the target that FOOTHILL_TARGET names.
//
// Integer weights are never unpacked in their own order. A vector is read as 32-bit words, and each of a word's 4 bytes
// or 8 nibbles in turn is moved to the top of the word, where it has its sign, and converted. arrange() puts the
// activations in the same order, and divides them by the power of 2 that this adds.
//
// With INT4 and 8 lanes, a vector holds the weights 0 to 63. The first round gives the weights 0, 8, ..., 56, times
// 2^28, and the second 1, 9, ..., 57. Lanes 0 to 3 only ever meet the first 32 weights and lanes 4 to 7 the next 32, so
// after eight rounds one multiplication applies the scales of both groups.
#include <cmath>
#include <cstring>

#include "backend/cpu/matrix_routines.h"
#include "backend/cpu/vector/floats.h"
#include "ir/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

constexpr int64_t kWidth = kLanes;
// Into the second-level cache, which can have more lines on their way than the first.
constexpr int64_t kBytesAhead = 4096;
constexpr hn::RebindToSigned<Floats> kIntegers;
using Words = hn::Vec<decltype(kWords)>;

// The columns are cut into two halves, and each pass takes one column from each. So memory is read in two long forward
// streams. Neighbouring columns side by side would defeat the processor's prefetcher, and halve the bandwidth.
constexpr int64_t kStreams = 2;

HWY_INLINE int64_t passes_of(const DotProducts& job) { return (job.columns + kStreams - 1) / kStreams; }

// With an odd number of columns, the last pass has the last one twice.
HWY_INLINE int64_t column_of(const DotProducts& job, int64_t pass, int64_t stream) {
  return std::min(stream * passes_of(job) + pass, job.columns - 1);
}

// To the same place in a later column, since there may be gaps between them.
HWY_INLINE int64_t prefetch_distance(const DotProducts& job) {
  const int64_t bytes = std::max<int64_t>(job.column_bytes, 1);
  return (kBytesAhead + bytes - 1) / bytes * bytes;
}

HWY_INLINE void prefetch(const std::byte* at, int64_t distance) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(at) + distance), 0, 2);
}

template <class Tag>
HWY_INLINE hn::Vec128<float> folded_to_four(Tag /*tag*/, hn::Vec<Tag> lanes) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return lanes;
  } else {
    constexpr hn::Half<Tag> kHalf;
    return folded_to_four(kHalf, hn::Add(hn::LowerHalf(kHalf, lanes), hn::UpperHalf(kHalf, lanes)));
  }
}

// The lanes of both streams' sums are added up in one vector, with the first stream in the even lanes.
HWY_INLINE void deliver(const DotProducts& job, int64_t row, int64_t pass, V first, V second) {
  const V pairs = hn::Add(hn::InterleaveLower(kFloats, first, second), hn::InterleaveUpper(kFloats, first, second));
  const auto quad = folded_to_four(kFloats, pairs);
  std::array<float, 4> parts;
  hn::StoreU(hn::Add(quad, hn::Shuffle1032(quad)), hn::Full128<float>(), parts.data());
#pragma GCC unroll 2
  for (int64_t stream = 0; stream < kStreams; ++stream) {
    const int64_t column = stream * passes_of(job) + pass;
    if (column >= job.columns) return;
    const float sum = job.adds ? job.sums.row(row)[column] + parts[stream] : parts[stream];
    // Which of two NaNs survives may differ between the streams, and a column's stream depends on the threads.
    job.sums.row(row)[column] = std::isnan(sum) ? std::numeric_limits<float>::quiet_NaN() : sum;
  }
}

template <DType Type, int64_t Rows>
void float_dots(const DotProducts& given) {
  using T = ElementOf<Type>;
  const DotProducts job = given;  // so that no store to the sums can change it
  // Few rows would wait for each addition, so their vectors go to two sums in turn.
  constexpr int64_t kChains = Rows <= 2 ? 2 : 1;
  constexpr int64_t kLine = kCacheLine / sizeof(T);
  constexpr int64_t kStep = std::max(kLine, 2 * kWidth);
  const int64_t distance = prefetch_distance(job);
  for (int64_t pass = 0; pass < passes_of(job); ++pass) {
    const std::byte* right[kStreams];
    V sums[kChains][kStreams][Rows];
#pragma GCC unroll 2
    for (int64_t s = 0; s < kStreams; ++s) {
      right[s] = job.right + column_of(job, pass, s) * job.column_bytes;
#pragma GCC unroll 4
      for (int64_t r = 0; r < Rows; ++r) {
        sums[0][s][r] = hn::Zero(kFloats);
        sums[kChains - 1][s][r] = hn::Zero(kFloats);
      }
    }
    const auto add_vector = [&](int64_t k, int64_t chain, bool starts_line) HWY_ATTR {
#pragma GCC unroll 2
      for (int64_t s = 0; s < kStreams; ++s) {
        if (starts_line) prefetch(right[s] + k * sizeof(T), distance);
        const V weights = read<format_of(Type)>(right[s] + k * sizeof(T), 0);
#pragma GCC unroll 4
        for (int64_t r = 0; r < Rows; ++r)
          sums[chain][s][r] = hn::MulAdd(hn::LoadU(kFloats, job.left.row(r) + k), weights, sums[chain][s][r]);
      }
    };
    int64_t k = 0;
    for (; k + kStep <= job.depth; k += kStep) {
#pragma GCC unroll 8
      for (int64_t v = 0; v < kStep; v += kWidth) add_vector(k + v, v / kWidth % kChains, v % kLine == 0);
    }
    for (; k + kWidth <= job.depth; k += kWidth) add_vector(k, 0, false);
#pragma GCC unroll 4
    for (int64_t r = 0; r < Rows; ++r) {
      const auto total = [&](int64_t s) HWY_ATTR {
        return kChains == 1 ? sums[0][s][r] : hn::Add(sums[0][s][r], sums[kChains - 1][s][r]);
      };
      deliver(job, r, pass, total(0), total(1));
    }
  }
  for (int64_t k = job.depth / kWidth * kWidth; k < job.depth; ++k) {
    for (int64_t c = 0; c < job.columns; ++c) {
      const auto weight = element::convert<float>(reinterpret_cast<const T*>(job.right + c * job.column_bytes)[k]);
      for (int64_t r = 0; r < Rows; ++r) job.sums.row(r)[c] += job.left.row(r)[k] * weight;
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

// That nibble of each word, as a signed number, times 2^28. With `HasMore`, `memory` holds the words and 3 more bytes.
template <bool HasMore>
HWY_INLINE V top_nibble(Words words, int64_t nibble, [[maybe_unused]] const std::byte* memory) {
#if HWY_TARGET == HWY_AVX3
  // A permutation heeds only the lowest nibble of each word, and a load brings a byte there sooner than a shift.
  const V values = hn::ConvertTo(kFloats, hn::ShiftLeft<28>(hn::Iota(kIntegers, 0)));
  if (HasMore) words = Words{_mm512_loadu_si512(memory + nibble / 2)};
  const auto shift = static_cast<int>(4 * (HasMore ? nibble % 2 : nibble));
  return V{_mm512_permutexvar_ps((shift == 0 ? words : hn::ShiftRightSame(words, shift)).raw, values.raw)};
#else
  return top_byte(hn::And(nibble % 2 == 0 ? hn::ShiftLeft<4>(words) : words, hn::Set(kWords, 0xF0F0F0F0)), nibble / 2);
#endif
}

// Adds the products of one vector of weights with each row.
template <int64_t Bits, int64_t Rows, bool HasMore = false>
HWY_INLINE void add_words(Words words, const std::byte* memory, V scales, FloatRows left, V* sums) {
  V parts[Rows];
#pragma GCC unroll 8
  for (int64_t round = 0; round < 32 / Bits; ++round) {
    const V weights = Bits == 8 ? top_byte(words, round) : top_nibble<HasMore>(words, round, memory);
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
  if constexpr (kWidth <= Bits) {
    return hn::Set(kFloats, *scales);
  } else if constexpr (kWidth == 2 * Bits) {
    return hn::IfThenElse(hn::FirstN(kFloats, Bits), hn::Set(kFloats, scales[0]), hn::Set(kFloats, scales[1]));
  } else {
    const auto groups = hn::ShiftRight<2>(hn::Iota(kIntegers, 0));
    return hn::TableLookupLanes(hn::LoadU(kFloats, scales), hn::IndicesFromVec(kFloats, groups));
  }
}

template <int64_t Bits, int64_t Rows>
void integer_dots(const DotProducts& given) {
  const DotProducts job = given;  // so that no store to the sums can change it
  constexpr int64_t kPerVector = 32 / Bits * kWidth;
  constexpr hn::Repartition<uint8_t, Floats> kBytes;
  const int64_t distance = prefetch_distance(job);
  const size_t vectors = job.depth / kPerVector;
  const size_t followed = (job.depth - 1) / kPerVector;  // by more of their column
  Lookahead ahead = job.ahead;
  for (int64_t pass = 0; pass < passes_of(job); ++pass) {
    ahead.step();
    const std::byte* right[kStreams];
    const float* scales[kStreams];
    V sums[kStreams][Rows];
#pragma GCC unroll 2
    for (int64_t s = 0; s < kStreams; ++s) {
      right[s] = job.right + column_of(job, pass, s) * job.column_bytes;
      scales[s] = job.scales.row(column_of(job, pass, s));
#pragma GCC unroll 4
      for (int64_t r = 0; r < Rows; ++r) sums[s][r] = hn::Zero(kFloats);
    }
    const auto add_vector = [&](size_t v, auto has_more) HWY_ATTR {
#pragma GCC unroll 2
      for (int64_t s = 0; s < kStreams; ++s) {
        const std::byte* at = right[s] + v * sizeof(V);
        prefetch(at, distance);
        add_words<Bits, Rows, decltype(has_more)::value>(
            hn::BitCast(kWords, hn::LoadU(kBytes, reinterpret_cast<const uint8_t*>(at))), at,
            scales_of_words<Bits>(scales[s] + (kPerVector < 32 ? v / 2 : v * (kPerVector / 32))),
            job.left.from(0, v * kPerVector), sums[s]);
      }
    };
    for (size_t v = 0; v < followed; ++v) add_vector(v, std::true_type());
    if (followed < vectors) add_vector(followed, std::false_type());
    // Only x86 has vectors of several groups, and its masked loads touch nothing beyond the mask.
    if (const int64_t k = vectors * kPerVector; kPerVector > 32 && k < job.depth) {
      const auto inside = hn::FirstN(kWords, (job.depth - k) * Bits / 32);
#pragma GCC unroll 2
      for (int64_t s = 0; s < kStreams; ++s) {
        const std::byte* at = right[s] + vectors * sizeof(V);
        prefetch(at, distance);
        add_words<Bits, Rows>(
            hn::MaskedLoad(inside, kWords, reinterpret_cast<const uint32_t*>(at)), at,
            hn::IfThenElseZero(hn::RebindMask(kFloats, inside), scales_of_words<Bits>(scales[s] + k / 32)),
            job.left.from(0, k), sums[s]);
      }
    }
#pragma GCC unroll 4
    for (int64_t r = 0; r < Rows; ++r) deliver(job, r, pass, sums[0][r], sums[1][r]);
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
