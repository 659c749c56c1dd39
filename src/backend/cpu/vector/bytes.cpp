// Products of bytes, for the target that FOOTHILL_TARGET names.
#include <array>
#include <cstring>
#include <utility>

#include "backend/cpu/byte_routines.h"
#include "backend/cpu/vector/floats.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

using Words = hn::Vec<decltype(kWords)>;
constexpr hn::Repartition<uint8_t, Floats> kBytes;
constexpr hn::Repartition<int16_t, Floats> kShorts;
constexpr int64_t kWidth = kLanes;
// A panel is four vectors wide, so it has a column for each byte of a vector.
constexpr int64_t kPanelWidth = 4 * kWidth;
constexpr int64_t kBytesAhead = 4096;
// The depths that are added to a few rows' sums while those are in registers.
constexpr int64_t kDepthAtOnce = 16;

// The even bytes and the odd ones, each as 16 bits, for processors that have no dot product of bytes.
struct Widening {
  static constexpr int64_t kRows = HWY_TARGET == HWY_AVX2 ? 2 : 4;

  static HWY_INLINE Words add_products(Words sums, Words right, Words left) {
    const auto rights = hn::BitCast(kPairedHalfBits, right);
    const auto lefts = hn::BitCast(kShorts, left);
    sums = add_pairs(sums, hn::BitCast(kShorts, hn::And(rights, hn::Set(kPairedHalfBits, 0xFF))),
                     hn::ShiftRight<8>(hn::ShiftLeft<8>(lefts)));
    return add_pairs(sums, hn::BitCast(kShorts, hn::ShiftRight<8>(rights)), hn::ShiftRight<8>(lefts));
  }

  static HWY_INLINE Words add_pairs(Words sums, hn::Vec<decltype(kShorts)> a, hn::Vec<decltype(kShorts)> b) {
#if HWY_TARGET == HWY_AVX3
    return hn::Add(sums, Words{_mm512_madd_epi16(a.raw, b.raw)});
#elif HWY_TARGET == HWY_AVX2
    return hn::Add(sums, Words{_mm256_madd_epi16(a.raw, b.raw)});
#else
    // A product of two bytes fits 16 bits.
    return hn::Add(sums, Words(vreinterpretq_u32_s32(vpaddlq_s16(hn::Mul(a, b).raw))));
#endif
  }
};

#if HWY_TARGET == HWY_AVX3
struct Vnni {
  static constexpr int64_t kRows = 6;

  // The intrinsic would need a target attribute of its own on every caller.
  static HWY_INLINE Words add_products(Words sums, Words right, Words left) {
    __m512i raw = sums.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(right.raw), "v"(left.raw));
    return Words{raw};
  }
};
#endif

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_bytes(Tag tag, const int8_t* at) {
  return hn::LoadU(tag, reinterpret_cast<const uint8_t*>(at));
}

HWY_INLINE Words words_at(const int8_t* at) { return hn::BitCast(kWords, load_bytes(kBytes, at)); }

HWY_INLINE Words shifted(Words bytes) { return hn::Xor(bytes, hn::Set(kWords, 0x01010101 * kByteShift)); }

HWY_INLINE Words four_everywhere(const int8_t* at) {
  uint32_t four = 0;
  std::memcpy(&four, at, sizeof four);
  return hn::Set(kWords, four);
}

HWY_INLINE void prefetch(const int8_t* at, int64_t distance) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(at) + distance), 0, 2);
}

// 16 bytes from each of the places that are `step` apart.
template <class Tag>
HWY_INLINE hn::Vec<Tag> blocks_at(Tag tag, const int8_t* at, int64_t step) {
  if constexpr (hn::MaxLanes(Tag()) == 16) {
    return load_bytes(tag, at);
  } else {
    constexpr hn::Half<Tag> kHalf;
    constexpr auto kBlocks = static_cast<int64_t>(hn::MaxLanes(kHalf) / 16);
    return hn::Combine(tag, blocks_at(kHalf, at + kBlocks * step, step), blocks_at(kHalf, at, step));
  }
}

// A panel's width of one row. Interleaving stays within blocks of 16 bytes, so block b gets the words b, b + blocks...
HWY_INLINE hn::Vec<decltype(kBytes)> dealt_row(const int8_t* at, [[maybe_unused]] int64_t strip_stride) {
#if HWY_TARGET == HWY_AVX3
  constexpr hn::Half<decltype(kBytes)> kHalf;
  const auto row = hn::Combine(kBytes, load_bytes(kHalf, at + strip_stride), load_bytes(kHalf, at));
  alignas(64) static constexpr int32_t kOrder[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
#elif HWY_TARGET == HWY_AVX2
  const auto row = load_bytes(kBytes, at);
  alignas(32) static constexpr int32_t kOrder[] = {0, 2, 4, 6, 1, 3, 5, 7};
#else
  const auto row = load_bytes(kBytes, at);
  alignas(16) static constexpr int32_t kOrder[] = {0, 1, 2, 3};
#endif
  return hn::BitCast(kBytes, hn::TableLookupLanes(hn::BitCast(kWords, row), hn::SetTableIndices(kWords, kOrder)));
}

// Four rows of `right` as one row of a panel.
HWY_INLINE void interleave(Words* panel, const int8_t* at, const ByteRows& right, int64_t ahead) {
  hn::Vec<decltype(kBytes)> in[4];
#pragma GCC unroll 4
  for (int64_t k = 0; k < 4; ++k) {
    // Two rows of a strip share a cache line, so the rows take turns at fetching for a panel's two strips.
    prefetch(at + k * right.pitch, ahead + (kPanelWidth > kStripColumns ? k % 2 * right.strip_stride : 0));
    in[k] = dealt_row(at + k * right.pitch, right.strip_stride);
  }
  const auto low01 = hn::BitCast(kShorts, hn::InterleaveLower(kBytes, in[0], in[1]));
  const auto low23 = hn::BitCast(kShorts, hn::InterleaveLower(kBytes, in[2], in[3]));
  const auto high01 = hn::BitCast(kShorts, hn::InterleaveUpper(kBytes, in[0], in[1]));
  const auto high23 = hn::BitCast(kShorts, hn::InterleaveUpper(kBytes, in[2], in[3]));
  panel[0] = shifted(hn::BitCast(kWords, hn::InterleaveLower(kShorts, low01, low23)));
  panel[1] = shifted(hn::BitCast(kWords, hn::InterleaveUpper(kShorts, low01, low23)));
  panel[2] = shifted(hn::BitCast(kWords, hn::InterleaveLower(kShorts, high01, high23)));
  panel[3] = shifted(hn::BitCast(kWords, hn::InterleaveUpper(kShorts, high01, high23)));
}

void pack_rows(uint32_t* panel, ByteRows right, int64_t depth) {
  for (int64_t k = 0; k < depth; k += 4, panel += kPanelWidth) {
    Words words[4];
    interleave(words, right.row(k), right, kByteUnit / kStripColumns * right.strip_stride);
#pragma GCC unroll 4
    for (int64_t v = 0; v < 4; ++v) hn::StoreU(words[v], kWords, panel + v * kWidth);
  }
}

// Squares of 4 by 4 words turn side by side.
void pack_columns(uint32_t* panel, ByteRows right, int64_t depth) {
  for (int64_t c = 0; c < kPanelWidth; c += kWidth) {
    for (int64_t k = 0; k < depth; k += 16) {
      Words in[4];
#pragma GCC unroll 4
      for (int64_t i = 0; i < 4; ++i)
        in[i] = shifted(hn::BitCast(kWords, blocks_at(kBytes, right.row(c + i) + k, 4 * right.pitch)));
      const Words low02 = hn::InterleaveLower(kWords, in[0], in[2]);
      const Words low13 = hn::InterleaveLower(kWords, in[1], in[3]);
      const Words high02 = hn::InterleaveUpper(kWords, in[0], in[2]);
      const Words high13 = hn::InterleaveUpper(kWords, in[1], in[3]);
      uint32_t* to = panel + k / 4 * kPanelWidth + c;
      hn::StoreU(hn::InterleaveLower(kWords, low02, low13), kWords, to);
      hn::StoreU(hn::InterleaveUpper(kWords, low02, low13), kWords, to + kPanelWidth);
      hn::StoreU(hn::InterleaveLower(kWords, high02, high13), kWords, to + 2 * kPanelWidth);
      hn::StoreU(hn::InterleaveUpper(kWords, high02, high13), kWords, to + 3 * kPanelWidth);
    }
  }
}

// Adds to a panel's width of sums. `fetch(words, k)` gives the panel's row that has depth k.
template <class Dot, int64_t Rows, class Fetch>
HWY_INLINE void add_panel(SumRows sums, ByteRows left, int64_t depth, Fetch fetch) {
  Words held[Rows][4];
#pragma GCC unroll 8
  for (int64_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int64_t v = 0; v < 4; ++v) held[r][v] = hn::LoadU(kWords, sums.row(r) + v * kWidth);
  }
  int64_t k = 0;
  do {
    Words right[4];
    fetch(right, k);
#pragma GCC unroll 8
    for (int64_t r = 0; r < Rows; ++r) {
      const Words four = four_everywhere(left.row(r) + k);
#pragma GCC unroll 4
      for (int64_t v = 0; v < 4; ++v) held[r][v] = Dot::add_products(held[r][v], right[v], four);
    }
    k += 4;
  } while (k < depth);
#pragma GCC unroll 8
  for (int64_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int64_t v = 0; v < 4; ++v) hn::StoreU(held[r][v], kWords, sums.row(r) + v * kWidth);
  }
}

// Calls act(first row, how many as a constant) for as few runs of at most `Most` rows as can be.
template <int64_t Most, class Act>
HWY_INLINE void in_runs_of(int64_t first, int64_t rows, Act act) {
  for (; first + Most <= rows; first += Most) act(first, std::integral_constant<int64_t, Most>());
  if constexpr (Most > 1) in_runs_of<Most - 1>(first, rows, act);
}

template <class Dot, int64_t Rows>
HWY_NOINLINE void add_packed(SumRows sums, ByteRows left, const uint32_t* panel, int64_t depth) {
  add_panel<Dot, Rows>(sums, left, depth, [panel](Words* right, int64_t k) HWY_ATTR {
#pragma GCC unroll 4
    for (int64_t v = 0; v < 4; ++v) right[v] = hn::LoadU(kWords, panel + (k + v) * kWidth);
  });
}

template <class Dot>
void multiply(SumRows sums, ByteRows left, const uint32_t* panel, int64_t rows, int64_t depth) {
  in_runs_of<Dot::kRows>(0, rows, [&](int64_t r, auto count) HWY_ATTR {
    add_packed<Dot, decltype(count)::value>(sums.from(r, 0), left.from(r, 0), panel, depth);
  });
}

template <class Dot, int64_t Rows>
HWY_NOINLINE void add_rows(SumRows sums, ByteRows left, ByteRows right, int64_t columns) {
  const int64_t ahead = right.pitch * std::max(kDepthAtOnce, kBytesAhead / std::max<int64_t>(right.pitch, 1) / 2);
  for (int64_t c = 0; c < columns; c += kPanelWidth) {
    const int8_t* start = right.at(0, c);
    add_panel<Dot, Rows>(sums.from(0, c), left, kDepthAtOnce, [=](Words* words, int64_t k) HWY_ATTR {
      interleave(words, start + k * right.pitch, right, ahead);
    });
  }
}

template <class Dot>
void multiply_by_rows(const ByteProducts& job) {
  for (int64_t k = 0; k < job.depth; k += kDepthAtOnce) {
    in_runs_of<std::min<int64_t>(Dot::kRows, 4)>(0, job.rows, [&](int64_t r, auto count) HWY_ATTR {
      add_rows<Dot, decltype(count)::value>(job.sums.from(r, 0), job.left.from(r, k), job.right.from(k, 0),
                                            job.columns);
    });
  }
}

// As in dots.cpp, each pass takes a column from each half, so that memory is read in two long streams.
template <class Dot, int64_t Rows>
HWY_NOINLINE void add_dots(SumRows sums, ByteRows left, ByteRows right, int64_t columns, int64_t depth) {
  const int64_t passes = (columns + 1) / 2;
  const int64_t ahead = right.pitch * (kBytesAhead / std::max<int64_t>(right.pitch, 1) + 1);
  for (int64_t pass = 0; pass < passes; ++pass) {
    const int8_t* streams[] = {right.row(pass), right.row(std::min(passes + pass, columns - 1))};
    Words held[Rows][2];
#pragma GCC unroll 4
    for (int64_t r = 0; r < Rows; ++r) held[r][0] = held[r][1] = hn::Zero(kWords);
    for (int64_t k = 0; k < depth; k += kPanelWidth) {
#pragma GCC unroll 2
      for (int64_t s = 0; s < 2; ++s) {
        prefetch(streams[s] + k, ahead);
        const Words weights = shifted(words_at(streams[s] + k));
#pragma GCC unroll 4
        for (int64_t r = 0; r < Rows; ++r)
          held[r][s] = Dot::add_products(held[r][s], weights, words_at(left.row(r) + k));
      }
    }
#pragma GCC unroll 4
    for (int64_t r = 0; r < Rows; ++r) {
      sums.row(r)[pass] += hn::GetLane(hn::SumOfLanes(kWords, held[r][0]));
      if (passes + pass < columns) sums.row(r)[passes + pass] += hn::GetLane(hn::SumOfLanes(kWords, held[r][1]));
    }
  }
}

template <class Dot>
void multiply_by_columns(const ByteProducts& job) {
  in_runs_of<4>(0, job.rows, [&](int64_t r, auto count) HWY_ATTR {
    add_dots<Dot, decltype(count)::value>(job.sums.from(r, 0), job.left.from(r, 0), job.right, job.columns, job.depth);
  });
}

template <class Dot>
uint32_t total(const int8_t* row, int64_t depth) {
  Words sums = hn::Zero(kWords);
  for (int64_t k = 0; k < depth; k += kPanelWidth)
    sums = Dot::add_products(sums, hn::Set(kWords, 0x01010101), words_at(row + k));
  return hn::GetLane(hn::SumOfLanes(kWords, sums));
}

template <class Dot>
constexpr ByteRoutines kByteRoutines{.panel_width = kPanelWidth,
                                     .pack_rows = pack_rows,
                                     .pack_columns = pack_columns,
                                     .multiply = multiply<Dot>,
                                     .total = total<Dot>,
                                     .multiply_by_rows = multiply_by_rows<Dot>,
                                     .multiply_by_columns = multiply_by_columns<Dot>};

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
ByteRoutines vector_byte_routines<Simd::FOOTHILL_TARGET>() {
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni")) return kByteRoutines<Vnni>;
#endif
  return kByteRoutines<Widening>;
}

}  // namespace foothill::cpu
