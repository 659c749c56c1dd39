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
// Whether the target can leave lanes of that size alone, and not fault on them.
template <Format F>
constexpr bool kHasMasks = HWY_TARGET == HWY_AVX3 || (HWY_TARGET == HWY_AVX2 && F == Format::kFloat);
constexpr int64_t kAnyStep = 0;

// The other lanes are 0.
template <Format F>
HWY_INLINE V read_first(const std::byte* at, size_t count) {
  if constexpr (!kHasMasks<F>) {
    if (count == kLanes) return read<F>(at, 0);
    std::array<std::byte, kLanes * kSize<F>> staged{};
    std::memcpy(staged.data(), at, count * kSize<F>);
    return read<F>(staged.data(), 0);
  } else if constexpr (F == Format::kFloat) {
    return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, reinterpret_cast<const float*>(at));
  } else {
    return widened<F>(hn::MaskedLoad(hn::FirstN(kHalfBits, count), kHalfBits, reinterpret_cast<const uint16_t*>(at)));
  }
}

template <Format F, int64_t Step>
HWY_INLINE V read_stretch(const std::byte* at, size_t count, int64_t step) {
  if constexpr (Step == 1) {
    return read_first<F>(at, count);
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
  if constexpr (IsDense && HWY_TARGET == HWY_AVX3) return hn::BlendedStore(bits, hn::FirstN(kBits, count), kBits, to);
  if (IsDense && count == kLanes) return hn::StoreU(bits, kBits, to);
  std::array<Bits, kLanes> staged;
  hn::StoreU(bits, kBits, staged.data());
  for (size_t i = 0; i < count; ++i) to[static_cast<int64_t>(i) * step] = staged[i];
}

HWY_INLINE void write_first(V x, float* to, size_t count) {
  write_stretch<Format::kFloat, true>(x, reinterpret_cast<std::byte*>(to), count, 1);
}

template <Format F, int64_t Step>
struct Reader {
  static void gather(FloatRows to, const Patch& from) {
    const Patch patch = from;  // so that no store can change it
    for (const Stretch stretch : patch.stretches) {
      const std::byte* start = patch.start + stretch.offset * kSize<F>;
      float* row = to.start + stretch.place;
#pragma GCC unroll 2
      for (const int64_t line : patch.lines) {
        write_first(read_stretch<F, Step>(start + line * kSize<F>, stretch.count, patch.step), row, stretch.count);
        row += to.pitch;
      }
    }
  }

  // Several stretches go side by side, since one would wait for each of its additions.
  static void sum_lines(float* sums, const float* factors, const Patch& given, bool adds) {
    constexpr size_t kAtOnce = Step == 1 ? 6 : 3;
    const Patch patch = given;
    for (size_t first = 0; first < patch.stretches.size(); first += kAtOnce) {
      Stretch stretches[kAtOnce];
      const std::byte* starts[kAtOnce];
      V held[kAtOnce];
#pragma GCC unroll 6
      for (size_t s = 0; s < kAtOnce; ++s) {
        stretches[s] = patch.stretches[std::min(first + s, patch.stretches.size() - 1)];
        starts[s] = patch.start + stretches[s].offset * kSize<F>;
        held[s] = adds ? hn::LoadU(kFloats, sums + stretches[s].place) : hn::Zero(kFloats);
      }
      for (size_t line = 0; line < patch.lines.size(); ++line) {
        const V factor = hn::Set(kFloats, factors[line]);
#pragma GCC unroll 6
        for (size_t s = 0; s < kAtOnce; ++s) {
          const V terms =
              read_stretch<F, Step>(starts[s] + patch.lines[line] * kSize<F>, stretches[s].count, patch.step);
          held[s] = hn::MulAdd(factor, terms, held[s]);
        }
      }
#pragma GCC unroll 6
      for (size_t s = 0; s < kAtOnce; ++s) write_first(held[s], sums + stretches[s].place, stretches[s].count);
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
