#include "lower/binding/bind.h"

#include <algorithm>

#include "lower/binding/staging.h"

namespace foothill::lower {

void BoundPlan::set_arguments(std::span<const Scalar* const> scalars) {
  arguments.resize(plan->arguments.size());
  std::ranges::transform(plan->arguments, arguments.begin(), [&](const ArgumentSource& source) {
    if (source.scalar == ArgumentSource::kFixed) return source.fixed;
    const Scalar& scalar = *scalars[source.scalar];
    const Value value = convert(scalar.value, scalar.type(), source.via);
    return source.via == source.type ? value : convert(value, source.via, source.type);
  });
}

Task BoundPlan::task(const PlannedTask& planned, std::byte* scratch,
                     std::span<std::byte*, kMaxOperands> operands) const {
  Task task = planned.task;
  for (size_t i = 0; i < task.operand_count(); ++i) {
    const Place& place = planned.places[i];
    const uintptr_t base = place.in_tensor() ? addresses[place.binding].start() : reinterpret_cast<uintptr_t>(scratch);
    operands[i] = place.binding == Place::kNowhere
                      ? nullptr
                      : reinterpret_cast<std::byte*>(base + static_cast<uintptr_t>(place.offset));
  }
  task.addresses = operands.data();
  task.arguments = arguments.data() + planned.first_argument;
  return task;
}

const Binding* bind(const BoundPlan& bound, std::byte* scratch, TaskSink& sink) {
  const Plan& plan = *bound.plan;
  if (scratch == nullptr && plan.scratch_bytes > 0)
    scratch = sink.scratch(TaskSink::Area::kCall, static_cast<size_t>(plan.scratch_bytes));
  const auto is_real = [&](const Hazard& hazard) {
    const ByteRange written = bound.range(hazard.written);
    const ByteRange other = bound.range(hazard.other);
    return written.meets(other) && (!hazard.may_coincide || written.begin != other.begin);
  };

  const Binding* partly_overlapping = nullptr;
  Step before;
  for (const Step& step : plan.steps) {
    const auto tasks = std::span(plan.tasks).subspan(before.tasks_end, step.tasks_end - before.tasks_end);
    const auto hazards = std::span(plan.hazards).subspan(before.hazards_end, step.hazards_end - before.hazards_end);
    before = step;
    if (std::ranges::any_of(hazards, is_real)) {
      const Binding* staged = add_with_staging(bound, tasks, scratch, sink);
      if (partly_overlapping == nullptr) partly_overlapping = staged;
      continue;
    }
    std::array<std::byte*, kMaxOperands> operands;
    for (const PlannedTask& planned : tasks) sink.add(bound.task(planned, scratch, operands));
  }
  return partly_overlapping;
}

}  // namespace foothill::lower
