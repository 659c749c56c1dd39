#include "schedule/joined_programs.h"

namespace foothill::schedule {

const Program& JoinedPrograms::join(std::span<const Part> parts) {
  static_assert(kMaxOperands <= 16, "a part's operands are packed in four bits each");
  key_.clear();
  for (const Part& part : parts) {
    uint64_t packed = 0;
    for (size_t i = 0; i < part.program->operands.size(); ++i) packed = packed << 4 | part.operands[i];
    key_.insert(key_.end(), {part.program->id, packed});
  }
  if (const auto found = programs_.find(key_); found != programs_.end()) return *found->second;

  ProgramBuilder builder;
  size_t operands = 0;
  for (const Part& part : parts) {
    for (size_t i = 0; i < part.program->operands.size(); ++i) {
      const Operand& operand = part.program->operands[i];
      if (part.operands[i] == operands) operands = builder.add_operand(operand.type, operand.level) + 1;
    }
    builder.append(*part.program, part.operands);
  }
  return *programs_.emplace(key_, builder.finish()).first->second;
}

void JoinedPrograms::trim() {
  constexpr size_t kMost = 1024;
  if (programs_.size() > kMost) programs_.clear();
}

}  // namespace foothill::schedule
