#include "api/launch_checks.h"

#include "runtime/calls/devices.h"

namespace foothill::api {
namespace {

using check::Access;
using check::Action;
using lower::Binding;
using lower::BoundPlan;

// Each task's reads come before its writes.
std::vector<Access> accesses_of(const BoundPlan& bound) {
  std::vector<Access> accesses;
  bound.plan->for_each_task([&](const lower::PlannedTask& planned) {
    std::array<std::byte*, kMaxOperands> addresses;
    const Task task = bound.task(planned, nullptr, addresses);
    for (const Action action : {Action::kRead, Action::kWrite}) {
      for (size_t i = 0; i < task.operand_count(); ++i) {
        const lower::Place& place = planned.places[i];
        if (!place.in_tensor() || !(action == Action::kRead ? task.operand(i).read : task.operand(i).written)) continue;
        accesses.push_back(
            {task.footprint(i), action, bound.plan->bindings[place.binding].label(), task.operand(i).sparse});
      }
    }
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

}  // namespace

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
  // The last binding of a result whose size depends on data is the runtime's own.
  const size_t given = bound.addresses.size() - (executor.resized.empty() ? 0 : 1);
  for (size_t b = 0; b < given && runtime::state().devices.size() > 1; ++b) {
    if (bound.plan->bindings[b].span > 0)
      report_foreign_memory(bound.addresses[b].base, bound.plan->bindings[b].label(), stream);
  }
  std::vector<Access> accesses = accesses_of(bound);
  if (executor.workspace_size == 0) return accesses;
  report_foreign_memory(workspace, "workspace", stream);
  accesses.push_back({Footprint::of(workspace, executor.workspace_size), Action::kWorkspace, "workspace"});
  return accesses;
}

}  // namespace foothill::api
