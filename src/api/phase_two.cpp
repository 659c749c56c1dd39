#include "api/boundary.h"
#include "api/descriptors.h"
#include "api/operators.h"
#include "api/plan_pool.h"
#include "ops/bind.h"
#include "runtime/devices.h"
#include "runtime/memory/memory.h"
#include "runtime/stream/stream_handles.h"
#include "runtime/stream/submit.h"

namespace foothill::api {
namespace {

using check::Access;
using check::Action;

void check_workspace(const Executor& executor, const void* workspace, uint64_t size) {
  const uint64_t needed = executor.workspace_size;
  if (needed == 0) return;
  if (workspace == nullptr || size < needed) {
    throw Error(ACLNN_ERR_PARAM_INVALID,
                fmt::format("workspace is {} and workspaceSize is {}, but phase one asked for {} bytes", workspace,
                            size, needed),
                Mistake::kWorkspace);
  }
  const auto start = reinterpret_cast<uintptr_t>(workspace);
  if (!runtime::state().allocations.in_device_memory(start, needed)) {
    runtime::refuse_outside_device(start, needed, "workspace", ACLNN_ERR_PARAM_INVALID, Mistake::kWorkspace);
  }
}

void check_addresses(const ops::Plan& plan, runtime::Allocations& allocations) {
  for (const ops::Binding& binding : plan.bindings()) {
    if (binding.span == 0) continue;
    // Measured from the caller's address, so that an offset cannot carry a view into the next block.
    const auto address = reinterpret_cast<uintptr_t>(binding.address);
    const auto reach = static_cast<size_t>(binding.offset + binding.span);
    if (!allocations.in_device_memory(address, reach)) {
      runtime::refuse_outside_device(address, reach, plan.label(binding), ACLNN_ERR_PARAM_INVALID,
                                     Mistake::kOutOfBounds);
    }
    if ((address & (binding.alignment - 1U)) != 0) {
      throw Error(ACLNN_ERR_PARAM_INVALID,
                  fmt::format("{} is at {}, but its data type needs a multiple of {}", plan.label(binding),
                              binding.address, binding.alignment),
                  Mistake::kOutOfBounds, binding.address);
    }
  }
}

// Each task's reads come before its writes.
std::vector<Access> accesses_of(const ops::Plan& plan) {
  std::vector<Access> accesses;
  for (const ops::PlannedTask& planned : plan.tasks()) {
    std::array<std::byte*, kMaxOperands> addresses;
    const Task task = with_addresses(plan, planned, nullptr, addresses);
    for (const Action action : {Action::kRead, Action::kWrite}) {
      for (size_t i = 0; i < task.operand_count(); ++i) {
        const uint32_t binding = planned.places[i].binding;
        if (binding == ops::Place::kScratch ||
            !(action == Action::kRead ? task.operand(i).read : task.operand(i).written))
          continue;
        accesses.push_back({task.footprint(i), action, plan.label(plan.bindings()[binding]), task.operand(i).sparse});
      }
    }
  }
  return accesses;
}

std::vector<Access> check_launch(check::Checker& checker, const Executor& executor, size_t op, const void* workspace,
                                 const ops::Binding* staged) {
  const ops::Plan& plan = *executor.plan;
  if (&plan.op() != &ops::catalog()[op])
    checker.not_portable(fmt::format("executor is from {}GetWorkspaceSize", plan.op().function));
  if (staged != nullptr) checker.not_portable(fmt::format("{} partly overlaps an output", plan.label(*staged)));
  std::vector<Access> accesses = accesses_of(plan);
  if (executor.workspace_size > 0)
    accesses.push_back({Footprint::of(workspace, executor.workspace_size), Action::kWorkspace, "workspace"});
  return accesses;
}

void spend(void* handle, Executor& executor) {
  if (executor.repeatable) return;
  recycle(std::move(executor.plan));
  destroy(descriptors().executors, handle, "executor");
}

}  // namespace

aclnnStatus launch(const char* call, size_t op, void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                   aclrtStream stream) noexcept {
  return aclnn_call(call, [&] {
    if (executor == nullptr) throw Error(ACLNN_ERR_PARAM_NULLPTR, "executor is null", Mistake::kDeadHandle);
    Executor& launched = descriptors().executors.get(executor, "executor");
    const runtime::StreamPointer* target = nullptr;
    bool full = false;
    try {
      runtime::current_context();
      runtime::State& state = runtime::state();
      target = &runtime::target_stream(stream);
      check_workspace(launched, workspace, workspace_size);
      check_addresses(*launched.plan, state.allocations);
      // It has none if it was planned before the runtime last started.
      if (state.trace && launched.description.empty()) launched.description = call;
      const ops::Binding* staged = nullptr;
      full = runtime::submit_tasks(
          *target, launched.description, [&](TaskSink& sink) { staged = ops::bind(*launched.plan, sink); },
          [&] { return check_launch(*runtime::checker(), launched, op, workspace, staged); });
    } catch (...) {
      spend(executor, launched);
      throw;
    }
    spend(executor, launched);
    runtime::pace(*target, full);
  });
}

}  // namespace foothill::api
