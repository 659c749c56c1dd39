#include "backend/cpu/map/total.h"

#include <algorithm>
#include <cstring>

#include "ir/dispatch.h"

namespace foothill::cpu {

RunTotal::RunTotal(const Instruction& total, const InstructionSet& set)
    : type_(total.type), combine_(set.apply[index_of(total.type)][index_of(total.primitive)]) {
  Value identity = identity_of(total.primitive, type_);
  set.copy_rows(size_of(type_), {lanes_.data()}, {identity.bytes.data(), 0}, 1, kReductionLanes);
}

void RunTotal::add(const std::byte* terms, int64_t count) {
  for (int64_t k = 0; k < count; k += kReductionLanes)
    combine_(lanes_.data(), lanes_.data(), terms + k * size_of(type_), nullptr, std::min(kReductionLanes, count - k));
}

Value RunTotal::fold() {
  for (int64_t half = kReductionLanes / 2; half > 0; half /= 2)
    combine_(lanes_.data(), lanes_.data(), lanes_.data() + half * size_of(type_), nullptr, half);
  return Value::at(lanes_.data(), type_);
}

void finish_total(const Work& work) {
  const Instruction& step = work.task->program->code.back();
  constexpr int64_t kRuns = kReductionGroup / kReductionRun;
  Value total;
  for (int64_t first = 0; first < work.pieces; first += kRuns) {
    Value group = work.partials[first];
    for (int64_t k = first + 1; k < std::min(first + kRuns, work.pieces); ++k)
      group = evaluate(step.primitive, step.type, group, work.partials[k]);
    total = first == 0 ? group : evaluate(step.primitive, step.type, total, group);
  }
  std::memcpy(work.task->addresses[step.slot], total.bytes.data(), size_of(step.type));
}

}  // namespace foothill::cpu
