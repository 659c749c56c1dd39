#include "backend/cuda/compile/variant.h"

#include <algorithm>

#include "ir/segments.h"

namespace foothill::cuda {
namespace {

// Of one operand in one group. More would crowd the registers, so very unequal types get narrower vectors.
constexpr int kMostGroupBytes = 64;
// Likewise of all the operands together.
constexpr int kMostThreadBytes = 512;
// Loads that each thread should have in flight to cover the latency of memory.
constexpr int kBytesInFlight = 32;

}  // namespace

bool is_walked(const Program& program, size_t operand) {
  const Operand& view = program.operands[operand];
  if (program.has_total && program.code.back().slot == operand) return false;
  return view.written || (view.read && !view.single());
}

int widest_element(const Program& program) {
  int64_t widest = 1;
  for (size_t i = 0; i < program.operands.size(); ++i) {
    if (is_walked(program, i)) widest = std::max(widest, size_of(program.operands[i].type));
  }
  return static_cast<int>(widest);
}

Record record_of(const Program& program, Variant variant) {
  Record record{.operands = static_cast<int>(program.operands.size()), .dims = variant.rank};
  for (const Instruction& step : program.code) {
    if (step.opcode != Opcode::kOffset) continue;
    record.indexes = true;
    record.dims = std::max(record.dims, variant.rank + step.dim + 1);
  }
  if (program.kind == Kind::kSort) ++record.dims;
  if (variant.taps) record.dims += contract::kTapDims;
  if (has_segments(program)) record.indexes = true;
  if (program.kind == Kind::kAttention) {
    using namespace attention;
    if (program.operands[kSequences].read || program.operands[kKeyPart].read) record.dims = kAllDims;
    record.indexes = program.operands[kPageTable].read;
  }
  for (const DType type : program.arguments) record.argument_words += words_of(type);
  return record;
}

DenseShare dense_share(const Program& program) {
  int narrowest = kVectorBytes;
  int bytes = 0;
  int bytes_read = 0;
  for (size_t i = 0; i < program.operands.size(); ++i) {
    if (!is_walked(program, i)) continue;
    const auto size = static_cast<int>(size_of(program.operands[i].type));
    narrowest = std::min(narrowest, size);
    bytes += size;
    if (program.operands[i].read) bytes_read += size;
  }
  int width = std::min(kVectorBytes / narrowest, kMostGroupBytes / widest_element(program));
  while (bytes * width > kMostThreadBytes) width /= 2;
  // A division of INT64 is a call, around which more than one vector of them would be spilled.
  const bool calls = std::ranges::any_of(program.code, [](const Instruction& step) {
    return step.opcode == Opcode::kApply && step.type == DType::kInt64 &&
           (step.primitive == Primitive::kDiv || step.primitive == Primitive::kFmod);
  });
  if (calls) return {.width = std::min(width, 2), .groups = 1};
  return {.width = width, .groups = bytes_read > 0 && bytes_read * width < kBytesInFlight ? 2 : 1};
}

bool has_opcode(const Program& program, Opcode opcode) {
  return std::ranges::count(program.code, opcode, &Instruction::opcode) > 0;
}

bool stores_elements(const Program& program) {
  return std::ranges::any_of(program.operands,
                             [](const Operand& each) { return each.written && each.level == Level::kElement; });
}

bool stores_rows(const Program& program) {
  return std::ranges::any_of(program.operands,
                             [](const Operand& each) { return each.written && each.level != Level::kElement; });
}

std::vector<int> stages_of(const Program& program) {
  std::vector<int> stages(program.code.size() + 1);
  for (size_t i = 0; i < program.code.size(); ++i) {
    for (const ValueId input : program.code[i].used_inputs()) stages[i] = std::max(stages[i], stages[input]);
    if (program.code[i].opcode == Opcode::kReduce) ++stages[i];
    stages.back() = std::max(stages.back(), stages[i]);
  }
  return stages;
}

int64_t totals_bytes(const Program& program) {
  return std::ranges::count(program.code, Opcode::kReduce, &Instruction::opcode) * int64_t{sizeof(Value)};
}

}  // namespace foothill::cuda
