#include "collective/combine.h"

#include <algorithm>
#include <cstring>

#include "backend/cpu/instruction_set.h"
#include "core/float_mode.h"
#include "ir/dispatch.h"

namespace foothill::collective {

void combine(DType type, Primitive combiner, std::span<std::byte> result, std::span<const std::byte* const> terms) {
  static const auto& set = *new cpu::InstructionSet(cpu::best_instruction_set(Settings::from_environment().simd));
  constexpr size_t kBlock = 1024;
  const DType wide = compute_type(type);
  const auto size = static_cast<size_t>(size_of(type));
  const cpu::Loop apply = set.apply[index_of(wide)][index_of(combiner)];
  alignas(cpu::kCacheLine) std::array<std::array<std::byte, kBlock * sizeof(int64_t)>, 2> blocks;
  const DefaultFloatMode float_mode;

  for (size_t at = 0; at < result.size(); at += kBlock * size) {
    const size_t count = std::min(kBlock, (result.size() - at) / size);
    const auto widened = [&](size_t rank, std::byte* block) -> const std::byte* {
      if (wide == type) return terms[rank] + at;
      set.convert[index_of(type)][index_of(wide)](block, terms[rank] + at, nullptr, nullptr, count);
      return block;
    };
    const std::byte* total = widened(0, blocks[0].data());
    for (size_t rank = 1; rank < terms.size(); ++rank) {
      std::byte* next = wide == type && rank + 1 == terms.size() ? &result[at] : blocks[0].data();
      apply(next, total, widened(rank, blocks[1].data()), nullptr, count);
      total = next;
    }
    if (total != &result[at]) set.convert[index_of(wide)][index_of(type)](&result[at], total, nullptr, nullptr, count);
  }
}

}  // namespace foothill::collective
