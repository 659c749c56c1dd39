// The routines of patch_routines.h, for the target that FOOTHILL_TARGET names. Nothing is touched before a stretch's
// first element or past its last.
#include <algorithm>
#include <cstring>

#include "backend/cpu/patch_routines.h"
#include "backend/cpu/vector/floats.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

template <Format F>
constexpr int64_t kSize = F == Format::kFloat ? 4 : 2;
constexpr int64_t kAnyStep = 0;
constexpr bool kHasMaskedStores = HWY_TARGET == HWY_AVX3;  // AVX2's take dozens of cycles on AMD's processors

// The other lanes are 0. With a count of 0, the element before `at` may be read.
template <Format F>
HWY_INLINE V read_first(const std::byte* at, size_t count) {
  if constexpr (HWY_TARGET != HWY_AVX3 && HWY_TARGET != HWY_AVX2) {
    std::array<std::byte, kLanes * kSize<F>> staged{};
    std::memcpy(staged.data(), at, count * kSize<F>);
    return read<F>(staged.data(), 0);
  } else if constexpr (F == Format::kFloat) {
    return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, reinterpret_cast<const float*>(at));
  } else if constexpr (HWY_TARGET == HWY_AVX3) {
    return widened<F>(hn::MaskedLoad(hn::FirstN(kHalfBits, count), kHalfBits, reinterpret_cast<const uint16_t*>(at)));
  } else {
    // AVX2 masks only whole words, so the last element comes by itself.
    constexpr hn::Half<decltype(kWords)> kPairs;
    const auto pairs = hn::MaskedLoad(hn::FirstN(kPairs, count / 2), kPairs, reinterpret_cast<const uint32_t*>(at));
    const auto is_last = hn::Eq(hn::Iota(kHalfBits, 1), hn::Set(kHalfBits, static_cast<uint16_t>(count)));
    const auto last = hn::Set(kHalfBits, *(reinterpret_cast<const uint16_t*>(at) + count - 1));
    return widened<F>(hn::Or(hn::BitCast(kHalfBits, pairs), hn::IfThenElseZero(is_last, last)));
  }
}

template <Format F, int64_t Step, bool IsWhole = false>
HWY_INLINE V read_stretch(const std::byte* at, size_t count, int64_t step) {
  if constexpr (Step == 1) {
    return IsWhole ? read<F>(at, 0) : read_first<F>(at, count);
  } else if constexpr (Step == 2 && IsWhole) {
    const V high = read<F>(at + (kLanes - 1) * kSize<F>, 0);
    return hn::ConcatEven(kFloats, hn::Shuffle2301(high), read<F>(at, 0));
  } else if constexpr (Step == 2) {
    const size_t reach = 2 * count - 1;
    const size_t low = std::min(reach, kLanes);
    return hn::ConcatEven(kFloats, read_first<F>(at + low * kSize<F>, reach - low), read_first<F>(at, low));
  } else {
    std::array<std::byte, kLanes * kSize<F>> staged{};
    for (size_t i = 0; i < count; ++i, at += step * kSize<F>) std::memcpy(&staged[i * kSize<F>], at, kSize<F>);
    return read<F>(staged.data(), 0);
  }
}

template <Format F, bool IsDense>
HWY_INLINE void write_stretch(V x, std::byte* at, size_t count, int64_t step) {
  using Bits = std::conditional_t<F == Format::kFloat, float, uint16_t>;
  constexpr hn::Rebind<Bits, Floats> kBits;
  hn::Vec<decltype(kBits)> bits;
  if constexpr (F == Format::kFloat) {
    bits = x;
  } else {
    bits = hn::LowerHalf(kBits, hn::BitCast(kPairedHalfBits, pack<F>(x, x)));
  }
  auto* to = reinterpret_cast<Bits*>(at);
  if constexpr (IsDense && kHasMaskedStores) return hn::BlendedStore(bits, hn::FirstN(kBits, count), kBits, to);
  if (IsDense && count == kLanes) return hn::StoreU(bits, kBits, to);
  std::array<Bits, kLanes> staged;
  hn::StoreU(bits, kBits, staged.data());
#pragma GCC unroll 16
  for (size_t i = 0; i < kLanes; ++i) {
    if (i < count) to[static_cast<int64_t>(i) * (IsDense ? 1 : step)] = staged[i];
  }
}

// To a thread's own memory, where the rest of the vector may be written back as it was.
HWY_INLINE void write_first(V x, float* to, size_t count) {
  const auto first = hn::FirstN(kFloats, count);
  if constexpr (kHasMaskedStores) return hn::BlendedStore(x, first, kFloats, to);
  hn::StoreU(hn::IfThenElse(first, x, hn::LoadU(kFloats, to)), kFloats, to);
}

template <Format F, int64_t Step>
struct Reader {
  // Several stretches are summed side by side, since one would wait for each of its additions.
  static constexpr size_t kStretchesAtOnce = Step == 1 ? 6 : 3;

  template <bool IsWhole>
  static HWY_INLINE void gather_stretch(FloatRows to, const Patch& patch, Stretch stretch) {
    const std::byte* start = patch.start + stretch.offset * kSize<F>;
    float* row = to.start + stretch.place;
#pragma GCC unroll 2
    for (const int64_t line : patch.lines) {
      const V x = read_stretch<F, Step, IsWhole>(start + line * kSize<F>, stretch.count, patch.step);
      IsWhole ? hn::StoreU(x, kFloats, row) : write_first(x, row, stretch.count);
      row += to.pitch;
    }
  }

  static void gather(FloatRows to, const Patch& from) {
    const Patch patch = from;  // so that no store can change it
    for (const Stretch stretch : patch.stretches)
      stretch.count == kLanes ? gather_stretch<true>(to, patch, stretch) : gather_stretch<false>(to, patch, stretch);
  }

  // The last of `stretches` stands in for any that are missing.
  template <bool IsWhole>
  static HWY_INLINE void sum_stretches(float* sums, const float* factors, const Patch& patch,
                                       std::span<const Stretch> some, bool adds) {
    Stretch stretches[kStretchesAtOnce];
    const std::byte* starts[kStretchesAtOnce];
    V held[kStretchesAtOnce];
#pragma GCC unroll 6
    for (size_t s = 0; s < kStretchesAtOnce; ++s) {
      stretches[s] = some[std::min(s, some.size() - 1)];
      starts[s] = patch.start + stretches[s].offset * kSize<F>;
      held[s] = adds ? hn::LoadU(kFloats, sums + stretches[s].place) : hn::Zero(kFloats);
    }
    for (size_t line = 0; line < patch.lines.size(); ++line) {
      const V factor = hn::Set(kFloats, factors[line]);
#pragma GCC unroll 6
      for (size_t s = 0; s < kStretchesAtOnce; ++s) {
        const V terms =
            read_stretch<F, Step, IsWhole>(starts[s] + patch.lines[line] * kSize<F>, stretches[s].count, patch.step);
        held[s] = hn::MulAdd(factor, terms, held[s]);
      }
    }
    // Without `adds`, what follows a stretch is spare, or still to be written.
#pragma GCC unroll 6
    for (size_t s = 0; s < kStretchesAtOnce; ++s) {
      float* to = sums + stretches[s].place;
      adds ? write_first(held[s], to, stretches[s].count) : hn::StoreU(held[s], kFloats, to);
    }
  }

  static void sum_lines(float* sums, const float* factors, const Patch& given, bool adds) {
    const Patch patch = given;
    for (size_t first = 0; first < patch.stretches.size(); first += kStretchesAtOnce) {
      const auto some = patch.stretches.subspan(first, std::min(kStretchesAtOnce, patch.stretches.size() - first));
      if (Step == 1 && std::ranges::all_of(some, [](const Stretch& each) { return each.count == kLanes; })) {
        sum_stretches<true>(sums, factors, patch, some, adds);
      } else {
        sum_stretches<false>(sums, factors, patch, some, adds);
      }
    }
  }

  static void sum_places(float* sums, const float* factors, const Patch& patch, bool adds) {
    constexpr size_t kAtOnce = 5;
    for (size_t first = 0; first < patch.lines.size(); first += kAtOnce) {
      const std::byte* starts[kAtOnce];
      V held[kAtOnce];
#pragma GCC unroll 5
      for (size_t l = 0; l < kAtOnce; ++l) {
        starts[l] = patch.start + patch.lines[std::min(first + l, patch.lines.size() - 1)] * kSize<F>;
        held[l] = hn::Zero(kFloats);
      }
      for (const Stretch stretch : patch.stretches) {
        const V factor =
            hn::IfThenElseZero(hn::FirstN(kFloats, stretch.count), hn::LoadU(kFloats, factors + stretch.place));
#pragma GCC unroll 5
        for (size_t l = 0; l < kAtOnce; ++l) {
          const V terms = read_stretch<F, Step>(starts[l] + stretch.offset * kSize<F>, stretch.count, patch.step);
          held[l] = hn::MulAdd(factor, terms, held[l]);
        }
      }
#pragma GCC unroll 5
      for (size_t l = 0; l < kAtOnce; ++l) {
        if (first + l >= patch.lines.size()) break;
        sums[first + l] = (adds ? sums[first + l] : 0) + hn::GetLane(hn::SumOfLanes(kFloats, held[l]));
      }
    }
  }
};

template <Format F, bool IsDense>
void scatter_as(const Patch& to, FloatRows from, Shifts shifts) {
  const Patch patch = to;  // so that no store can change it
  // Adding -0 changes no number.
  const V nothing = hn::Set(kFloats, -0.0F);
  for (const Stretch stretch : patch.stretches) {
    std::byte* start = patch.start + stretch.offset * kSize<F>;
    const V shift = shifts.of_places != nullptr ? hn::LoadU(kFloats, shifts.of_places + stretch.place) : nothing;
    for (size_t line = 0; line < patch.lines.size(); ++line) {
      const V sums = hn::LoadU(kFloats, from.row(line) + stretch.place);
      write_stretch<F, IsDense>(
          hn::Add(sums, shifts.of_lines != nullptr ? hn::Set(kFloats, shifts.of_lines[line]) : shift),
          start + patch.lines[line] * kSize<F>, stretch.count, patch.step);
    }
  }
}

// Calls act() with the Reader for that step.
template <Format F, class Act>
void with_reader(int64_t step, Act act) {
  if (step == 1) return act(Reader<F, 1>());
  step == 2 ? act(Reader<F, 2>()) : act(Reader<F, kAnyStep>());
}

template <Format F>
constexpr PatchRoutines kPatches{
    [](FloatRows to, const Patch& from) { with_reader<F>(from.step, [&](auto reader) { reader.gather(to, from); }); },
    [](const Patch& to, FloatRows from, Shifts shifts) {
      (to.step == 1 ? scatter_as<F, true> : scatter_as<F, false>)(to, from, shifts);
    },
    [](float* sums, const float* factors, const Patch& patch, bool adds) {
      with_reader<F>(patch.step, [&](auto reader) { reader.sum_lines(sums, factors, patch, adds); });
    },
    [](float* sums, const float* factors, const Patch& patch, bool adds) {
      with_reader<F>(patch.step, [&](auto reader) { reader.sum_places(sums, factors, patch, adds); });
    }};

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
ByFormat<PatchRoutines> vector_patch_routines<Simd::FOOTHILL_TARGET>() {
  return {kPatches<Format::kFloat>, kPatches<Format::kFloat16>, kPatches<Format::kBFloat16>};
}

}  // namespace foothill::cpu
