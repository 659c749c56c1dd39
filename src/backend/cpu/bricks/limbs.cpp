// Which numbers limbs can stand for.
#include <atomic>
#include <bit>
#include <functional>

#include "backend/cpu/bricks/bricks.h"

namespace foothill::cpu {
namespace {

template <class Better>
void keep_better(uint32_t& shared, uint32_t own, Better better) {
  const std::atomic_ref kept(shared);
  for (uint32_t old = kept; better(own, old) && !kept.compare_exchange_weak(old, own);) {
  }
}

}  // namespace

void SharedMagnitudes::add(const std::array<Magnitudes, 2>& own) {
  for (size_t side = 0; side < own.size(); ++side) {
    keep_better(sides_[side].least, own[side].least, std::less());
    keep_better(sides_[side].most, own[side].most, std::greater());
  }
}

int64_t significant_bits(DType type) {
  switch (type) {
    case DType::kInt4: return 3;
    case DType::kInt8: return 7;
    case DType::kBFloat16: return 8;
    case DType::kFloat16: return 11;
    default: return 24;
  }
}

bool are_safe(const Magnitudes& left, const Magnitudes& right, int64_t depth) {
  const auto real = [](uint32_t bits) { return double{std::bit_cast<float>(bits)}; };
  const auto least = [&](const Magnitudes& side) { return side.most == 0 ? 1 : real(side.least); };
  // The last bit of a FLOAT this large is still a normal number.
  constexpr double kLeast = 0x1p-103;
  constexpr double kMost = 0x1p126;
  return std::min({least(left), least(right), least(left) * least(right)}) >= kLeast && real(left.most) < kMost &&
         real(right.most) < kMost && real(left.most) * real(right.most) * static_cast<double>(depth) < kMost;
}

}  // namespace foothill::cpu
