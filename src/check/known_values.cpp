#include "check/known_values.h"

#include <algorithm>
#include <utility>

#include "check/access.h"

namespace foothill::check {

KnownValues::KnownValues(const Task& task, std::span<const Task> earlier)
    : task_(task), earlier_(earlier), entries_(task.program->code.size()) {}

std::optional<DimSet> KnownValues::dims_of(ValueId value) {
  Entry& entry = entries_[value];
  if (!std::exchange(entry.is_examined, true)) entry.dims = examine(value);
  return entry.dims;
}

std::optional<DimSet> KnownValues::examine(ValueId value) {
  const Instruction& step = task_.program->code[value];
  switch (step.opcode) {
    case Opcode::kArgument:
    case Opcode::kConstant: return 0;
    case Opcode::kPosition: return moving_dims(step.slot);
    case Opcode::kLoad:
      entries_[value].table = table_of(step.slot);
      return entries_[value].table.filler ? std::optional(moving_dims(step.slot)) : std::nullopt;
    case Opcode::kConvert:
    case Opcode::kApply: break;
    default: return std::nullopt;
  }
  DimSet all = 0;
  for (const ValueId input : step.used_inputs()) {
    const std::optional<DimSet> dims = dims_of(input);
    if (!dims) return std::nullopt;
    all |= *dims;
  }
  return all;
}

// It has no filler unless the last task to write those bytes wrote them all, in order, and with known values.
KnownValues::Table KnownValues::table_of(size_t slot) const {
  // A table is filled just before it is used, and a call may have very many tasks.
  constexpr size_t kFarthestBack = 64;
  const ByteRange read = task_.range(slot);
  if (!kScratch.meets(read)) return {};
  const DType type = task_.operand(slot).type;
  for (size_t back = 1; back <= std::min(earlier_.size(), kFarthestBack); ++back) {
    const Task& task = earlier_[earlier_.size() - back];
    for (size_t i = 0; i < task.operand_count(); ++i) {
      if (!task.operand(i).written || !task.range(i).meets(read)) continue;
      const ByteRange written = task.range(i);
      const auto store = std::ranges::find_if(task.program->code, [&](const Instruction& step) {
        return step.opcode == Opcode::kStore && step.slot == i && step.type == type;
      });
      if (store == task.program->code.end() || !task.is_dense(i) || read.begin < written.begin ||
          read.end > written.end)
        return {};
      auto filler = std::make_unique<KnownValues>(task, std::span<const Task>());
      if (!filler->dims_of(store->inputs[0])) return {};
      return {std::move(filler), store->inputs[0], static_cast<int64_t>(read.begin - written.begin) / size_of(type)};
    }
  }
  return {};
}

DimSet KnownValues::moving_dims(size_t slot) const {
  DimSet dims = 0;
  for (size_t d = 0; d < task_.rank; ++d) dims |= task_.stride(slot, d) != 0 ? DimSet{1} << d : 0;
  return dims;
}

Value KnownValues::at(ValueId value, int64_t n) {
  Entry& entry = entries_[value];
  const int64_t element = entry.dims == DimSet{0} ? 0 : n;
  if (std::exchange(entry.element, element) != element) entry.value = compute(value, element);
  return entry.value;
}

Value KnownValues::compute(ValueId value, int64_t n) {
  const Program& program = *task_.program;
  const Instruction& step = program.code[value];
  const auto input = [&](size_t k) { return k < arity(step.primitive) ? at(step.inputs[k], n) : Value(); };
  const auto offset = [&] { return task_.offset_of(step.slot, 0, task_.rank, n); };
  const Table& table = entries_[value].table;
  switch (step.opcode) {
    case Opcode::kArgument: return task_.arguments[step.slot];
    case Opcode::kConstant: return program.constants[step.slot];
    case Opcode::kPosition: return Value::of(offset());
    case Opcode::kLoad: return table.filler->at(table.value, table.first + offset());
    case Opcode::kConvert: return convert(at(step.inputs[0], n), program.code[step.inputs[0]].type, step.type);
    default: return evaluate(step.primitive, step.type, input(0), input(1), input(2));
  }
}

}  // namespace foothill::check
