#include "backend/cpu/map/prefetch.h"

#include <algorithm>

namespace foothill::cpu {
namespace {

// For each element of a block, since processors with wider vectors also keep more lines on their way.
constexpr size_t kBytesAhead = 16;

// Every line of a block that is still to come, of each operand that is read. They take turns as the block goes on.
std::vector<Ref> lines_ahead(const Program& program, size_t block) {
  std::vector<Ref> lines;
  for (size_t element = 0; element < block; element += kCacheLine / sizeof(Value)) {
    for (size_t i = 0; i < program.operands.size(); ++i) {
      const Operand& operand = program.operands[i];
      const auto size = static_cast<uint8_t>(size_of(operand.type));
      if (!operand.read || operand.single() || element * size % kCacheLine != 0) continue;
      lines.push_back({.base = static_cast<uint8_t>(i),
                       .scale = size,
                       .offset = static_cast<uint32_t>(element * size + block * kBytesAhead)});
    }
  }
  return lines;
}

}  // namespace

// In one burst, the prefetches would fill the processor's queue, and the arithmetic would wait behind them.
std::vector<Step> with_prefetches(std::span<const Step> steps, const Program& program, const InstructionSet& set) {
  const std::vector<Ref> lines = lines_ahead(program, set.block);
  std::vector<Step> mixed;
  size_t placed = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    const bool belongs_to_previous =
        steps[i].function == nullptr || (i > 0 && steps[i - 1].function == set.accumulator->call_loop_into_operand);
    while (!belongs_to_previous && placed < lines.size() && placed * (steps.size() - 1) <= i * lines.size()) {
      Step& step = mixed.emplace_back(Step{.function = set.accumulator->prefetch});
      for (Ref& line : step.in) line = lines[std::min(placed++, lines.size() - 1)];
    }
    mixed.push_back(steps[i]);
  }
  return mixed;
}

}  // namespace foothill::cpu
