#include "lower/planning/programs.h"

#include <unordered_set>

#include "core/hash.h"
#include "ir/dispatch.h"
#include "ir/verify.h"

namespace foothill::lower {
namespace {

using ProgramPointer = std::unique_ptr<const Program>;

struct ByStructure {
  size_t operator()(const ProgramPointer& program) const {
    uint64_t hash = index_of(program->kind);
    for (const Operand& operand : program->operands)
      hash = mixed(hash, index_of(operand.type) << 8 | index_of(operand.level));
    for (const Instruction& step : program->code)
      hash = mixed(hash, index_of(step.opcode) << 48 | index_of(step.primitive) << 40 | index_of(step.type) << 32 |
                             step.inputs[0]);
    return hash;
  }
  bool operator()(const ProgramPointer& a, const ProgramPointer& b) const {
    return a->kind == b->kind && a->code == b->code && a->operands == b->operands && a->arguments == b->arguments &&
           a->constants == b->constants;
  }
};

}  // namespace

const Program& interned(std::unique_ptr<const Program> program) {
  // Never destroyed: streams may still be running these programs while the process exits.
  static auto& programs = *new std::unordered_set<ProgramPointer, ByStructure, ByStructure>;
  if (const auto found = programs.find(program); found != programs.end()) return **found;
  verify(*program);
  return **programs.insert(std::move(program)).first;
}

const Program& copy_program(DType type) {
  static constinit std::array<const Program*, kTypeCount> copies{};
  const Program*& copy = copies[index_of(type)];
  if (copy == nullptr) {
    ProgramBuilder builder;
    const ValueId element = builder.load(builder.add_operand(type));
    builder.store(builder.add_operand(type), element);
    copy = &interned(builder.finish());
  }
  return *copy;
}

}  // namespace foothill::lower
