#include "api/boundary.h"
#include "api/descriptors.h"
#include "api/operators.h"
#include "api/plan_pool.h"
#include "api/result_size.h"
#include "lower/scratch.h"
#include "runtime/devices.h"
#include "runtime/memory/memory.h"
#include "runtime/stream/stream_handles.h"
#include "runtime/stream/submit.h"

namespace foothill::api {
namespace {

using check::Access;
using check::Action;
using lower::Binding;
using lower::BoundPlan;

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

// Null if the stream has to provide the scratch memory. ggml may pass a workspace that overlaps an operand.
std::byte* scratch_in(void* workspace, const Executor& executor) {
  const BoundPlan& bound = *executor.bound;
  if (bound.plan->scratch_bytes == 0 || !executor.op->takes_workspace()) return nullptr;
  const ByteRange range = ByteRange::of(workspace, executor.workspace_size);
  if (range.begin % lower::kScratchAlignment != 0) return nullptr;
  for (size_t b = 0; b < bound.addresses.size(); ++b) {
    if (bound.plan->bindings[b].span > 0 && bound.range(b).meets(range)) return nullptr;
  }
  return static_cast<std::byte*>(workspace);
}

bool is_aligned(const Binding& binding, const lower::Address& address) {
  return (reinterpret_cast<uintptr_t>(address.base) & (binding.alignment - 1U)) == 0;
}

std::string misalignment(const Binding& binding, const lower::Address& address) {
  return fmt::format("{} is at {}, but its data type needs a multiple of {}", binding.label(), address.base,
                     binding.alignment);
}

void check_addresses(const BoundPlan& bound, runtime::Allocations& allocations) {
  for (size_t b = 0; b < bound.addresses.size(); ++b) {
    const Binding& binding = bound.plan->bindings[b];
    const lower::Address& address = bound.addresses[b];
    if (binding.span == 0) continue;
    // Measured from the caller's address, so that an offset cannot carry a view into the next block.
    const auto base = reinterpret_cast<uintptr_t>(address.base);
    const auto reach = static_cast<size_t>(address.offset + binding.span);
    if (!allocations.in_device_memory(base, reach))
      runtime::refuse_outside_device(base, reach, binding.label(), ACLNN_ERR_PARAM_INVALID, Mistake::kOutOfBounds);
    if (!is_aligned(binding, address) && !binding.lenient)
      throw Error(ACLNN_ERR_PARAM_INVALID, misalignment(binding, address), Mistake::kOutOfBounds, address.base);
  }
}

// Each task's reads come before its writes.
std::vector<Access> accesses_of(const BoundPlan& bound) {
  std::vector<Access> accesses;
  for (const lower::PlannedTask& planned : bound.plan->tasks) {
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
  }
  return accesses;
}

void report_lenient_outputs(check::Checker& checker, const BoundPlan& bound) {
  const std::vector<Binding>& bindings = bound.plan->bindings;
  for (size_t b = 0; b < bindings.size(); ++b) {
    if (!bindings[b].lenient || bindings[b].span == 0) continue;
    if (!is_aligned(bindings[b], bound.addresses[b]))
      checker.not_portable(misalignment(bindings[b], bound.addresses[b]));
    for (size_t other = 0; other < b; ++other) {
      if (bindings[other].lenient && bound.range(other).meets(bound.range(b)))
        checker.not_portable(fmt::format("{} overlaps {}", bindings[b].label(), bindings[other].label()));
    }
  }
}

std::vector<Access> check_launch(check::Checker& checker, const Executor& executor, size_t op, const void* workspace,
                                 const Binding* staged) {
  if (executor.op != &ops::catalog()[op])
    checker.not_portable(fmt::format("executor is from {}GetWorkspaceSize", executor.op->function));
  if (staged != nullptr) checker.not_portable(fmt::format("{} partly overlaps an output", staged->label()));
  report_lenient_outputs(checker, *executor.bound);
  std::vector<Access> accesses = accesses_of(*executor.bound);
  if (executor.workspace_size > 0)
    accesses.push_back({Footprint::of(workspace, executor.workspace_size), Action::kWorkspace, "workspace"});
  return accesses;
}

void spend(void* handle, Executor& executor) {
  if (executor.repeatable) return;
  recycle(std::move(executor.bound));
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
    std::optional<ResultSize> result_size;
    try {
      runtime::current_context();
      runtime::State& state = runtime::state();
      target = &runtime::target_stream(stream);
      check_workspace(launched, workspace, workspace_size);
      if (!launched.resized.empty())
        launched.bound->addresses.back().base = result_size.emplace(launched.resized).address();
      check_addresses(*launched.bound, state.allocations);
      // It has none if it was planned before the runtime last started.
      if (state.trace && launched.description.empty()) launched.description = call;
      std::byte* scratch = scratch_in(workspace, launched);
      const Binding* staged = nullptr;
      full = runtime::submit_tasks(
          *target, launched.description, [&](TaskSink& sink) { staged = lower::bind(*launched.bound, scratch, sink); },
          [&] { return check_launch(*runtime::checker(), launched, op, workspace, staged); });
    } catch (...) {
      spend(executor, launched);
      throw;
    }
    spend(executor, launched);
    if (result_size) return result_size->give_to_descriptors(stream);
    runtime::pace(*target, full);
  });
}

}  // namespace foothill::api
