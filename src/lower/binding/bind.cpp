#include "lower/binding/bind.h"

#include <algorithm>

#include "lower/binding/staging.h"

namespace foothill::lower {
namespace {

// Whether a member that is written meets another.
bool has_collision(const BoundPlan& bound, std::span<const CrowdMember> crowd) {
  std::vector<CrowdMember> by_address(crowd.begin(), crowd.end());
  std::ranges::sort(by_address, {}, [&](const CrowdMember& member) { return bound.range(member.binding).begin; });
  uintptr_t end_of_all = 0;
  uintptr_t end_of_written = 0;
  for (const auto [binding, written] : by_address) {
    const ByteRange range = bound.range(binding);
    if (range.begin < (written ? end_of_all : end_of_written)) return true;
    end_of_all = std::max(end_of_all, range.end);
    if (written) end_of_written = std::max(end_of_written, range.end);
  }
  return false;
}

}  // namespace

void BoundPlan::set_plan(const std::shared_ptr<const Plan>& its_plan, std::span<const Scalar* const> scalars) {
  plan = its_plan;
  addresses.resize(plan->bindings.size());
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
  return bind_steps(bound, 0, plan.steps.size(), scratch, sink);
}

const Binding* bind_steps(const BoundPlan& bound, size_t first, size_t end, std::byte* scratch, TaskSink& sink) {
  const Plan& plan = *bound.plan;
  const auto is_real = [&](const Hazard& hazard) {
    const ByteRange written = bound.range(hazard.written);
    const ByteRange other = bound.range(hazard.other);
    return written.meets(other) && (!hazard.may_coincide || written.begin != other.begin);
  };

  const Binding* partly_overlapping = nullptr;
  Step before = first == 0 ? Step{} : plan.steps[first - 1];
  for (const Step& step : std::span(plan.steps).subspan(first, end - first)) {
    const auto hazards = std::span(plan.hazards).subspan(before.hazards_end, step.hazards_end - before.hazards_end);
    const auto crowd = std::span(plan.crowds).subspan(before.crowd_end, step.crowd_end - before.crowd_end);
    if (std::ranges::any_of(hazards, is_real) || (!crowd.empty() && has_collision(bound, crowd))) {
      const Binding* staged = add_with_staging(bound, before, step, scratch, sink);
      if (partly_overlapping == nullptr) partly_overlapping = staged;
    } else {
      std::array<std::byte*, kMaxOperands> operands;
      plan.for_each_task(before, step, [&](const PlannedTask& planned) {
        if (const Task task = bound.task(planned, scratch, operands); !copies_onto_itself(task)) sink.add(task);
      });
    }
    before = step;
  }
  return partly_overlapping;
}

}  // namespace foothill::lower
