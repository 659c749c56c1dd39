// Loops between FLOAT and the 16-bit floats, for the target that FOOTHILL_TARGET names. Kernels convert in the
// accumulator, so only kinds/ needs these.
#include <algorithm>
#include <cstring>

#include "backend/cpu/vector/floats.h"
#include "ir/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

template <DType Half>
void widen_halves(void* out, const void* in, const void* /*b*/, const void* /*c*/, size_t count) {
  auto* floats = static_cast<float*>(out);
#pragma GCC unroll 2
  for (size_t k = 0; k < count / kLanes; ++k)
    hn::StoreU(read<format_of(Half)>(static_cast<const std::byte*>(in), k), kFloats, floats + k * kLanes);
  for (size_t i = count / kLanes * kLanes; i < count; ++i)
    floats[i] = element::widen(static_cast<const ElementOf<Half>*>(in)[i]);
}

template <DType Half>
void narrow_to_halves(void* out, const void* in, const void* /*b*/, const void* /*c*/, size_t count) {
  const auto* floats = static_cast<const float*>(in);
  // A short row takes the same instructions, so that a NaN's bits don't depend on how a task was cut.
  if (count < 2 * kLanes) {
    std::array<float, 2 * kLanes> staged{};
    std::copy_n(floats, count, staged.begin());
    narrow_to_halves<Half>(staged.data(), staged.data(), nullptr, nullptr, staged.size());
    std::memcpy(out, staged.data(), count * sizeof(uint16_t));
    return;
  }
  // The last vector overlaps the one before.
  for (size_t next = 0; next < count; next += 2 * kLanes) {
    const size_t i = std::min(next, count - 2 * kLanes);
    const V both = pack<format_of(Half)>(hn::LoadU(kFloats, floats + i), hn::LoadU(kFloats, floats + i + kLanes));
    hn::StoreU(hn::BitCast(kPairedHalfBits, both), kPairedHalfBits, static_cast<uint16_t*>(out) + i);
  }
}

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_half_conversions<Simd::FOOTHILL_TARGET>(InstructionSet& set) {
  using enum DType;
  set.convert[index_of(kFloat16)][index_of(kFloat)] = widen_halves<kFloat16>;
  set.convert[index_of(kBFloat16)][index_of(kFloat)] = widen_halves<kBFloat16>;
  set.convert[index_of(kFloat)][index_of(kFloat16)] = narrow_to_halves<kFloat16>;
  set.convert[index_of(kFloat)][index_of(kBFloat16)] = narrow_to_halves<kBFloat16>;
}

}  // namespace foothill::cpu
