#include "lower/planning/programs.h"

#include <array>
#include <atomic>

#include "core/hash.h"
#include "ir/dispatch.h"
#include "ir/verify.h"

namespace foothill::lower {
namespace {

uint64_t structure_hash(const Program& program) {
  uint64_t hash = index_of(program.kind);
  for (const Operand& operand : program.operands)
    hash = mixed(hash, index_of(operand.type) << 8 | index_of(operand.level));
  for (const Instruction& step : program.code)
    hash = mixed(hash, index_of(step.opcode) << 48 | index_of(step.primitive) << 40 | index_of(step.type) << 32 |
                           step.inputs[0]);
  return hash;
}

bool same_structure(const Program& a, const Program& b) {
  return a.kind == b.kind && a.code == b.code && a.operands == b.operands && a.arguments == b.arguments &&
         a.constants == b.constants;
}

struct Interned {
  std::unique_ptr<const Program> program;
  const Interned* next;
};

// A hash table that only grows. It has no lock, so a fork cannot leave one held. It is never destroyed, since streams
// may still be running these programs while the process exits.
constinit std::array<std::atomic<const Interned*>, 4093> chains{};

}  // namespace

const Program& interned(std::unique_ptr<const Program> program) {
  std::atomic<const Interned*>& chain = chains[structure_hash(*program) % chains.size()];
  const Interned* first = chain.load();
  while (true) {
    for (const Interned* known = first; known != nullptr; known = known->next) {
      if (same_structure(*known->program, *program)) return *known->program;
    }
    verify(*program);
    auto added = std::make_unique<Interned>(Interned{std::move(program), first});
    if (chain.compare_exchange_strong(first, added.get())) return *added.release()->program;
    program = std::move(added->program);
  }
}

const Program& copy_program(DType type) {
  static constinit std::array<std::atomic<const Program*>, kTypeCount> copies{};
  std::atomic<const Program*>& copy = copies[index_of(type)];
  if (copy == nullptr) {
    ProgramBuilder builder;
    const ValueId element = builder.load(builder.add_operand(type));
    builder.store(builder.add_operand(type), element);
    copy = &interned(builder.finish());
  }
  return *copy;
}

}  // namespace foothill::lower
