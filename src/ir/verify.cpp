#include "ir/verify.h"

#include <algorithm>

#include "core/error.h"
#include "ir/dispatch.h"
#include "ir/segments.h"

namespace foothill {
namespace {

using enum DType;

constexpr TypeSet kProductTypes{kFloat, kFloat16, kBFloat16};
constexpr auto kHasPrimitive = tabulate<DType, kTypeCount>([]<DType Type>() { return &element::has<ElementOf<Type>>; });

void insist(const Program& program, bool holds, std::string_view rule) {
  if (!holds)
    fail(ACL_ERROR_RT_INTERNAL_ERROR, "Foothill built a {} task that breaks a rule: {}", name_of(program.kind), rule);
}

bool is_present(const Operand& operand) { return operand.read || operand.written; }

bool is_well_typed(const Program& program, const Instruction& step) {
  const auto input = [&](size_t k) { return program.code[step.inputs[k]].type; };
  const auto of_operand = [&] {
    return step.slot < program.operands.size() && program.operands[step.slot].type == step.type;
  };
  const auto computes = [&](Primitive primitive) { return kHasPrimitive[index_of(step.type)](primitive); };
  const bool combines = is_combiner(step.primitive) && computes(step.primitive);
  switch (step.opcode) {
    case Opcode::kLoad: return of_operand();
    case Opcode::kArgument: return step.slot < program.arguments.size() && program.arguments[step.slot] == step.type;
    case Opcode::kConstant: return step.slot < program.constants.size();
    case Opcode::kConvert:
      return !(is_half(step.type) || is_half(input(0))) || step.type == kFloat || input(0) == kFloat;
    case Opcode::kApply:
      return computes(step.primitive) &&
             std::ranges::all_of(step.used_inputs(), [&](ValueId id) { return program.code[id].type == step.type; });
    case Opcode::kPosition: return of_operand() && step.type == kInt64;
    case Opcode::kOffset: return step.slot < program.operands.size() && input(0) == kInt64 && input(1) == kInt64;
    case Opcode::kGather: return of_operand() && input(0) == kInt64;
    case Opcode::kReduce:
    case Opcode::kScan: return combines && input(0) == step.type;
    case Opcode::kStore: return of_operand() && input(0) == step.type;
    case Opcode::kScatter: return of_operand() && input(0) == step.type && input(1) == kInt64;
    case Opcode::kAccumulate: return of_operand() && input(0) == step.type && input(1) == kInt64 && combines;
    case Opcode::kTotal: return of_operand() && combines && input(0) == step.type;
  }
  return false;
}

void verify_code(const Program& program) {
  insist(program, !program.code.empty() && program.code.back().has_effect(), "code ends in an effect");
  for (size_t i = 0; i < program.code.size(); ++i) {
    const Instruction& step = program.code[i];
    for (const ValueId input : step.used_inputs()) {
      insist(program, input < i && !program.code[input].has_effect(), "an input is an earlier value");
      insist(program, step.opcode == Opcode::kReduce || program.code[input].level <= step.level,
             "a value changes no more often than its user");
    }
    insist(program, index_of(step.type) < kTypeCount && is_well_typed(program, step), "types agree");
    insist(program, step.opcode != Opcode::kTotal || (program.plain && i + 1 == program.code.size()),
           "a total ends a plain Map");
  }
  insist(program, program.kind != Kind::kScatter || program.outputs == 1, "there is one output");
}

void verify_contract(const Program& program) {
  using namespace contract;
  insist(program, program.operands.size() == kSlots && program.arguments == std::vector{kInt64}, "every slot is there");
  const std::vector<Operand>& operands = program.operands;
  constexpr TypeSet kSmallIntegers{kInt8, kInt4};
  const bool scaled = is_present(operands[kScale]);
  insist(program, scaled || !is_present(operands[kZeroPoint]), "zero points come with scales");
  if (operands[kResult].type == kInt32) {
    insist(program, !scaled && kSmallIntegers.has(operands[kLeft].type) && kSmallIntegers.has(operands[kRight].type),
           "types agree");
  } else {
    insist(program, (scaled ? kSmallIntegers : kProductTypes).has(operands[kRight].type), "just integers have scales");
    for (const Slot slot : {kLeft, kResult, kScale, kZeroPoint, kBias})
      insist(program, !is_present(operands[slot]) || kProductTypes.has(operands[slot].type), "types agree");
  }
  for (const Slot slot : {kRowEnds, kDepthEnds, kFirstRow})
    insist(program, !is_present(operands[slot]) || operands[slot].type == kInt64, "types agree");
  insist(program, !operands[kDepthEnds].read || !(scaled || operands[kRowEnds].read),
         "segments of the depth come with no others, and no scales");
  insist(program, !operands[kFirstRow].read || operands[kRowEnds].read, "a first row comes with segments of the rows");
  insist(program, !operands[kBias].read || (!has_segments(program) && operands[kResult].type != kInt32),
         "a bias comes with floats, and no segments");
}

void verify_taps(const Task& task) {
  using namespace contract;
  const Program& program = *task.program;
  insist(program, task.indexed_rank == kTapDims, "every dimension is there");
  insist(program, kProductTypes.has(task.operand(kRight).type) && !has_segments(program),
         "taps come with floats, and no segments");
  for (size_t d = task.rank; d < task.dims(); ++d)
    insist(program, task.stride(kResult, d) == 0 && task.stride(kBias, d) == 0, "only the factors move along taps");
}

void verify_segments(const Task& task) {
  using namespace contract;
  const Program& program = *task.program;
  insist(program, task.rank > kSegment, "every dimension is there");
  const Slot also_shared = task.operand(kRowEnds).read ? kResult : kRight;
  insist(program, task.stride(kLeft, kSegment) == 0 && task.stride(also_shared, kSegment) == 0,
         "segments share the operands that they cut");
}

void verify_sort(const Program& program) {
  using namespace sort;
  insist(program, program.operands.size() == kSlots && program.arguments == std::vector{kBool}, "every slot is there");
  insist(program, !is_complex(program.operands[kKeys].type) && program.operands[kPositions].type == kInt64,
         "types agree");
  insist(program, !is_present(program.operands[kSkipped]) || program.operands[kSkipped].type == kInt64, "types agree");
}

void verify_attention(const Program& program) {
  using namespace attention;
  insist(program, program.operands.size() == kSlots && program.arguments == std::vector{kFloat, kInt64, kInt64},
         "every slot is there");
  const auto has = [&](Slot slot) { return is_present(program.operands[slot]); };
  const auto require_type = [&](Slot slot, TypeSet types) {
    insist(program, !has(slot) || types.has(program.operands[slot].type), "types agree");
  };
  for (const Slot slot : {kQuery, kResult, kBias, kLargest, kTotal, kQueryPart, kKeyPart, kKeyScale, kKeyZeroPoint,
                          kValueScale, kValueZeroPoint})
    require_type(slot, kProductTypes);
  require_type(kKey, has(kKeyScale) ? TypeSet{kInt8, kInt4} : kProductTypes);
  require_type(kValue, has(kValueScale) ? TypeSet{kInt8, kInt4} : kProductTypes);
  require_type(kMask, {kBool, kInt8, kUInt8});
  require_type(kSequences, {kInt64});
  require_type(kPageTable, {kInt32});
  insist(program, (has(kKeyScale) || !has(kKeyZeroPoint)) && (has(kValueScale) || !has(kValueZeroPoint)),
         "zero points come with scales");
  insist(program, has(kQueryPart) == has(kKeyPart), "both parts are there, or neither");
  insist(program, has(kSequences) || !has(kPageTable), "pages come with sequences");
}

void verify_attention(const Task& task) {
  using namespace attention;
  const Program& program = *task.program;
  const bool has_sequences = task.operand(kSequences).read;
  insist(program,
         task.rank == kDims && task.dims() == (has_sequences || task.operand(kKeyPart).read ? kAllDims : kDims),
         "every dimension is there");
  insist(program, !has_sequences || task.extent(kBound) == kBounds, "a sequence has all its bounds");
  insist(
      program,
      !task.operand(kPageTable).read || (task.extent(kKeyRow) - 1) / task.extent(kPageRow) < task.extent(kTableColumn),
      "every key row has a column of the table");
}

void verify_operand(const Task& task, size_t i) {
  const Program& program = *task.program;
  const Operand& operand = task.operand(i);
  size_t moving = 0;
  for (size_t d = 0; d < task.dims(); ++d) {
    insist(program, task.stride(i, d) >= 0, "no stride is negative");
    if (task.stride(i, d) == 0 || task.extent(d) == 1) continue;
    ++moving;
    const Level least = d < task.row_rank ? Level::kElement : Level::kRow;
    insist(program, d >= task.rank ? operand.sparse || program.code.empty() : operand.level >= least,
           "an operand moves as its level says");
  }
  insist(program, moving <= kMaxRank, "an operand has at most 8 dimensions");
}

}  // namespace

void verify(const Program& program) {
  insist(program, program.operands.size() <= kMaxOperands, "there are at most 16 operands");
  switch (program.kind) {
    case Kind::kContract: return verify_contract(program);
    case Kind::kSort: return verify_sort(program);
    case Kind::kAttention: return verify_attention(program);
    default: return verify_code(program);
  }
}

void verify(const Task& task) {
  const Program& program = *task.program;
  insist(program, task.count > 0 && task.count == task.extent_of(0, task.rank), "the count is that of the extents");
  insist(program, task.row_rank <= task.rank, "rows lie within the walked dimensions");
  insist(program, program.plain ? task.rank <= kMaxRank : task.layout != nullptr, "the layout suits the kind");
  insist(program, program.kind != Kind::kContract || task.rank >= contract::kFirstBatch, "every dimension is there");
  if (has_segments(program)) verify_segments(task);
  if (program.kind == Kind::kContract && task.indexed_rank > 0) verify_taps(task);
  if (program.kind == Kind::kAttention) verify_attention(task);
  if (program.kind == Kind::kSort) {
    insist(program, task.indexed_rank == 1, "every dimension is there");
    const int64_t most_kept = task.operand(sort::kSkipped).read ? 1 : task.extent(sort::kAlong);
    insist(program, task.extent(task.rank) <= most_kept, "no more positions are kept than there are");
  }
  for (const Instruction& step : program.code)
    insist(program, step.opcode != Opcode::kOffset || step.dim < task.indexed_rank, "every dimension is there");
  for (size_t i = 0; i < task.operand_count(); ++i) verify_operand(task, i);
}

}  // namespace foothill
