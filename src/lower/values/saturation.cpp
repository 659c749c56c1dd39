#include "lower/values/saturation.h"

#include <algorithm>
#include <limits>

#include "lower/planning/scheduler.h"
#include "lower/values/conditional.h"
#include "lower/values/effects.h"
#include "lower/values/math.h"
#include "lower/values/moves.h"

namespace foothill::lower {
namespace {

bool only_chooses(Primitive primitive) {
  return primitive == Primitive::kSelect || (primitive >= Primitive::kMin && primitive <= Primitive::kLe);
}

bool may_overflow(const Program& program) {
  if (program.kind == Kind::kContract || program.kind == Kind::kAttention) return true;
  const auto computes = [](const Instruction& step) {
    const bool combines = step.opcode == Opcode::kApply || step.opcode == Opcode::kReduce ||
                          step.opcode == Opcode::kScan || step.opcode == Opcode::kAccumulate ||
                          step.opcode == Opcode::kTotal;
    return combines && !is_integral(step.type) && !only_chooses(step.primitive);
  };
  // One-byte types are masks, or too small to overflow anything.
  const auto is_converted = [&](const Operand& input) {
    const auto differs = [&](const Operand& output) {
      return output.written && output.type != input.type && !is_integral(output.type);
    };
    return input.read && size_of(input.type) > 1 && std::ranges::any_of(program.operands, differs);
  };
  return std::ranges::any_of(program.code, computes) ||
         (program.plain && std::ranges::any_of(program.operands, is_converted));
}

double largest_finite(DType type) {
  if (type == DType::kFloat16) return 65504;
  return type == DType::kBFloat16 ? 0x1.FEp127 : std::numeric_limits<float>::max();
}

}  // namespace

Val overflow_flag() {
  const View view{.binding = Scheduler::current().plan().flag_binding()};
  return {make_node({.opcode = Opcode::kLoad, .type = DType::kInt32, .view = view}), {1}};
}

std::vector<bool> arithmetic_results() {
  const Plan& plan = Scheduler::current().plan().so_far();
  std::vector<bool> written(plan.bindings.size());
  if (std::ranges::none_of(plan.tasks, [](const PlannedTask& planned) { return may_overflow(*planned.task.program); }))
    return written;
  for (const PlannedTask& planned : plan.tasks) {
    for (size_t i = 0; i < planned.task.operand_count(); ++i) {
      if (planned.task.operand(i).written && planned.places[i].in_tensor()) written[planned.places[i].binding] = true;
    }
  }
  return written;
}

void saturate(const Val& tensor) {
  const Val x = tensor.widened();
  const Val found = scratch({1}, x.type());
  const double largest = largest_finite(tensor.type());
  store(tensor, select(is_nan(x), 0, clamp(x, -largest, largest)));
  store_total(found, Primitive::kMax, not_equal(x - x, 0), Order::kMemory);
  store(only_where(found, take(overflow_flag(), 0, positions(1))), constant(1, DType::kInt32));
}

}  // namespace foothill::lower
