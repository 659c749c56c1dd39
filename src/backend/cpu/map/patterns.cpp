#include "backend/cpu/map/kernel.h"
#include "ir/dispatch.h"

namespace foothill::cpu {
namespace {

constexpr size_t kMostLeaves = 16;

// Reads a program's result as a tree whose tensors all have one type.
struct Reader {
  const std::vector<Instruction>& code;
  DType type;
  Pattern pattern{};
  std::vector<Step> steps{};
  size_t leaves = 0;

  bool add_leaf(char kind, Ref place) {
    if (leaves == kMostLeaves) return false;
    if (leaves % kStepInputs == 0) steps.emplace_back();
    pattern += kind;
    steps.back().in[leaves++ % kStepInputs] = place;
    return true;
  }

  bool read(ValueId value) {
    const Instruction& node = code[value];
    if (node.type != (is_half(type) ? DType::kFloat : type)) return false;
    if (node.uniform()) return add_leaf(kUniformLeaf, uniform_ref(value));
    const Instruction& load = node.opcode == Opcode::kConvert ? code[node.inputs[0]] : node;
    if (load.opcode == Opcode::kLoad) return load.type == type && add_leaf(kTensorLeaf, operand_ref(load));
    if (node.opcode != Opcode::kApply) return false;
    pattern += static_cast<char>(node.primitive);
    for (const ValueId input : node.used_inputs()) {
      if (!read(input)) return false;
    }
    return true;
  }
};

}  // namespace

bool use_direct_loop(const Program& program, const InstructionSet& set, Kernel& kernel) {
  const Instruction& store = program.code.back();
  const Instruction& stored = program.code[store.inputs[0]];
  if (program.outputs != 1 || (is_half(store.type) && stored.opcode != Opcode::kConvert)) return false;
  Reader reader{program.code, store.type};
  if (!reader.read(is_half(store.type) ? stored.inputs[0] : store.inputs[0])) return false;
  const auto found = set.direct.find(reader.pattern);
  if (found == set.direct.end() || found->second[index_of(store.type)] == nullptr) return false;
  reader.steps[0].out = operand_ref(store);
  kernel.steps = std::move(reader.steps);
  kernel.direct = true;
  kernel.run = found->second[index_of(store.type)];
  return true;
}

}  // namespace foothill::cpu
