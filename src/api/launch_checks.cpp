#include "api/launch_checks.h"

#include <unordered_map>
#include <utility>

#include "check/usage.h"
#include "runtime/calls/devices.h"

namespace foothill::api {
namespace {

using check::Access;
using check::Action;
using lower::Binding;
using lower::BoundPlan;

using Operands = std::array<std::byte*, kMaxOperands>;

Task task_to_check(const BoundPlan& bound, const lower::PlannedTask& planned, Operands& operands) {
  return bound.task(planned, reinterpret_cast<std::byte*>(check::kScratch.begin), operands);
}

check::CallUsage work_out_usage(const BoundPlan& bound) {
  const lower::Plan& plan = *bound.plan;
  std::vector<Operands> operands(plan.tasks.size());
  std::vector<Task> tasks(plan.tasks.size());
  check::CallUsage usage;
  // What a loop reads and writes differs from turn to turn, so no table is known across one.
  size_t first_earlier = 0;
  auto repeat = plan.repeats.begin();
  for (size_t t = 0; t < tasks.size(); ++t) {
    if (repeat != plan.repeats.end() && t >= repeat->tasks_begin) first_earlier = (repeat++)->tasks_end;
    tasks[t] = task_to_check(bound, plan.tasks[t], operands[t]);
    usage.add(tasks[t], std::span(tasks).first(t).subspan(std::min(first_earlier, t)));
  }
  return usage;
}

// Working out a task's indices can take longer than running it, so that is done once for each plan.
const check::CallUsage& usage_of(const BoundPlan& bound) {
  struct Known {
    std::weak_ptr<const lower::Plan> plan;
    std::vector<Value> arguments;
    check::CallUsage usage;
  };
  static auto& all = *new std::unordered_map<const lower::Plan*, Known>;
  static size_t most = 0;
  if (const auto found = all.find(bound.plan.get()); found != all.end() && !found->second.plan.expired()) {
    const Known& known = found->second;
    if (!known.usage.depends_on_arguments() || known.arguments == bound.arguments) return known.usage;
  }
  if (all.size() > most) {
    std::erase_if(all, [](const auto& entry) { return entry.second.plan.expired(); });
    most = 2 * all.size();
  }
  return all.insert_or_assign(bound.plan.get(), Known{bound.plan, bound.arguments, work_out_usage(bound)})
      .first->second.usage;
}

std::vector<Access> accesses_of(const BoundPlan& bound) {
  const check::CallUsage& usage = usage_of(bound);
  std::vector<Access> accesses;
  bool has_looped = false;
  bound.plan->for_each_task([&](const lower::PlannedTask& planned) {
    // Following scratch memory through a long loop would take gigabytes, so from there on it counts as written.
    if (&planned != &bound.plan->tasks[planned.position] && !std::exchange(has_looped, true))
      accesses.push_back({{check::kScratch.begin, check::kScratch.end - check::kScratch.begin}, Action::kWrite, ""});
    const auto label = [&](size_t slot) { return bound.plan->bindings[planned.places[slot].binding].label(); };
    Operands operands;
    const Task task = task_to_check(bound, planned, operands);
    if (!copies_onto_itself(task)) usage.add_accesses(planned.position, task, label, !has_looped, accesses);
  });
  return accesses;
}

void report_lenient_outputs(const BoundPlan& bound) {
  const std::vector<Binding>& bindings = bound.plan->bindings;
  for (size_t b = 0; b < bindings.size(); ++b) {
    if (!bindings[b].lenient || bindings[b].span == 0) continue;
    if (const std::string text = misalignment(bindings[b], bound.addresses[b]); !text.empty())
      runtime::observer::not_portable(text);
    for (size_t other = 0; other < b; ++other) {
      if (bindings[other].lenient && bound.range(other).meets(bound.range(b)))
        runtime::observer::not_portable(fmt::format("{} overlaps {}", bindings[b].label(), bindings[other].label()));
    }
  }
}

}  // namespace

void report_foreign_memory(const void* start, const std::string& label, const runtime::Stream& stream) {
  const std::vector<runtime::Device>& devices = runtime::state().devices;
  const runtime::Allocations::Pointer* block = runtime::state().allocations.find(reinterpret_cast<uintptr_t>(start));
  if (block == nullptr || (*block)->space() != Space::kDevice) return;
  const int ordinal = (*block)->ordinal();
  if (ordinal == stream.ordinal()) return;
  if (runtime::are_peers(ordinal, stream.ordinal()) && runtime::state().backend->reaches(stream.ordinal(), ordinal))
    return;
  const auto id_of = [&](int of) {
    return std::ranges::find(devices, of, &runtime::Device::ordinal) - devices.begin();
  };
  runtime::observer::wrong_device(
      fmt::format("{} is on device {}, but stream is of device {}", label, id_of(ordinal), id_of(stream.ordinal())),
      start);
}

std::string misalignment(const Binding& binding, const lower::Address& address) {
  if (reinterpret_cast<uintptr_t>(address.base) % binding.alignment == 0) return "";
  return fmt::format("{} is at {}, but its data type needs a multiple of {}", binding.label(), address.base,
                     binding.alignment);
}

std::vector<Access> check_launch(const Executor& executor, const void* workspace, const runtime::Stream& stream,
                                 const Binding* staged) {
  const BoundPlan& bound = *executor.bound;
  if (staged != nullptr) runtime::observer::not_portable(fmt::format("{} partly overlaps an output", staged->label()));
  report_lenient_outputs(bound);
  for (size_t b = 0; b < bound.addresses.size() && runtime::state().devices.size() > 1; ++b) {
    if (bound.plan->bindings[b].span > 0 && b != bound.plan->size_binding)
      report_foreign_memory(bound.addresses[b].base, bound.plan->bindings[b].label(), stream);
  }
  std::vector<Access> accesses = accesses_of(bound);
  // Every stream may set the overflow flag at any time.
  if (const uint32_t flag = bound.plan->flag_binding; flag != lower::Place::kNowhere)
    std::erase_if(accesses, [&](const Access& access) { return access.parameter == bound.plan->bindings[flag].name; });
  if (executor.workspace_size == 0) return accesses;
  report_foreign_memory(workspace, "workspace", stream);
  accesses.push_back({Footprint::of(workspace, executor.workspace_size), Action::kWorkspace, "workspace"});
  return accesses;
}

}  // namespace foothill::api
