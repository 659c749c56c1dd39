#include "backend/cpu/byte_routines.h"

#include <numeric>

namespace foothill::cpu {
namespace {

constexpr int64_t kScalarByteWidth = 16;

template <bool ByColumns>
void pack_bytes_plainly(uint32_t* panel, ByteRows right, int64_t depth) {
  auto* bytes = reinterpret_cast<uint8_t*>(panel);
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t c = 0; c < kScalarByteWidth; ++c) {
      const auto bits = static_cast<uint8_t>(ByColumns ? right.row(c)[k] : right.row(k)[c]);
      bytes[(k / 4 * kScalarByteWidth + c) * 4 + k % 4] = static_cast<uint8_t>(bits ^ kByteShift);
    }
  }
}

void multiply_bytes_plainly(SumRows sums, ByteRows left, const uint32_t* panel, int64_t rows, int64_t depth) {
  for (int64_t r = 0; r < rows; ++r) {
    const auto* right = reinterpret_cast<const uint8_t*>(panel);
    for (const int8_t* four = left.row(r); four < left.row(r) + depth; four += 4) {
      for (int64_t c = 0; c < kScalarByteWidth; ++c, right += 4)
        sums.row(r)[c] += static_cast<uint32_t>(std::inner_product(four, four + 4, right, 0));
    }
  }
}

uint32_t total_plainly(const int8_t* row, int64_t depth) {
  return static_cast<uint32_t>(std::accumulate(row, row + depth, int64_t{0}));
}

}  // namespace

ByteRoutines byte_routines(Simd simd) {
#ifdef __x86_64__
  if (simd >= Simd::kAvx512) return vector_byte_routines<Simd::kAvx512>();
  if (simd >= Simd::kAvx2) return vector_byte_routines<Simd::kAvx2>();
#else
  if (simd >= Simd::kNeon) return vector_byte_routines<Simd::kNeon>();
#endif
  return {.panel_width = kScalarByteWidth,
          .pack_rows = pack_bytes_plainly<false>,
          .pack_columns = pack_bytes_plainly<true>,
          .multiply = multiply_bytes_plainly,
          .total = total_plainly};
}

}  // namespace foothill::cpu
