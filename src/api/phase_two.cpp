#include "api/boundary.h"
#include "api/execution.h"
#include "api/finite_watch.h"
#include "api/host_inputs.h"
#include "api/launch_checks.h"
#include "api/named_groups.h"
#include "api/plan_pool.h"
#include "api/result_size.h"
#include "lower/planning/scratch.h"
#include "runtime/calls/captures.h"
#include "runtime/calls/devices.h"
#include "runtime/calls/memory.h"
#include "runtime/calls/stream_handles.h"
#include "runtime/calls/submit.h"

namespace foothill::api {
namespace {

using lower::Binding;
using lower::BoundPlan;

void check_operator(const Executor& executor, size_t op) {
  if (executor.op == &ops::catalog()[op]) return;
  throw Error(
      ACLNN_ERR_PARAM_INVALID,
      fmt::format("executor is from {}GetWorkspaceSize, but it must be this operator's own", executor.op->function),
      Mistake::kDeadHandle);
}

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
  if (bound.plan->scratch_bytes == 0 || workspace == nullptr) return nullptr;
  const ByteRange range = ByteRange::of(workspace, executor.workspace_size);
  if (range.begin % lower::kScratchAlignment != 0) return nullptr;
  for (size_t b = 0; b < bound.addresses.size(); ++b) {
    if (bound.plan->bindings[b].span > 0 && bound.range(b).meets(range)) return nullptr;
  }
  return static_cast<std::byte*>(workspace);
}

void check_addresses(const BoundPlan& bound, runtime::Allocations& allocations, HostInputs& host_inputs,
                     const runtime::StreamPointer& stream) {
  for (size_t b = 0; b < bound.addresses.size(); ++b) {
    const Binding& binding = bound.plan->bindings[b];
    const lower::Address& address = bound.addresses[b];
    if (binding.span == 0) continue;
    // Measured from the caller's address, so that an offset cannot carry a view into the next block.
    const auto base = reinterpret_cast<uintptr_t>(address.base);
    const auto reach = static_cast<size_t>(address.offset + binding.span);
    if (!allocations.in_device_memory(base, reach)) {
      if (!binding.may_be_on_host)
        runtime::refuse_outside_device(base, reach, binding.label(), ACLNN_ERR_PARAM_INVALID, Mistake::kOutOfBounds);
      host_inputs.upload(b, stream);
    } else if ((base & (binding.alignment - 1U)) != 0 && !binding.lenient) {
      throw Error(ACLNN_ERR_PARAM_INVALID, misalignment(binding, address), Mistake::kOutOfBounds, address.base);
    }
  }
}

// Returns whether the stream's batch is due. `handle` is the executor's, if it has one.
[[gnu::always_inline]] inline bool submit(Executor& launched, const void* handle, void* workspace,
                                          const runtime::StreamPointer& target,
                                          std::optional<ResultSize>& result_size) {
  runtime::State& state = runtime::state();
  const lower::Plan& plan = *launched.bound->plan;
  if (!launched.resized.empty())
    launched.bound->addresses[plan.size_binding].base = result_size.emplace(launched.resized).address();
  if (plan.flag_binding != lower::Place::kNowhere)
    launched.bound->addresses[plan.flag_binding].base = runtime::overflow_flag(target->ordinal());
  HostInputs host_inputs(*launched.bound);
  check_addresses(*launched.bound, state.allocations, host_inputs, target);
  // It has none if it was planned before the runtime last started.
  if (runtime::observer::wants_descriptions() && launched.description.empty())
    launched.description = runtime::current_call();
  std::byte* scratch = scratch_in(workspace, launched);
  if (!launched.bound->plan->collectives.empty()) [[unlikely]]
    return submit_with_collectives(launched, handle, workspace, scratch, target);
  const Binding* staged = nullptr;
  std::optional<FiniteWatch> watch;
  if (state.settings.stop_at_nan && !runtime::stores_work(*target)) watch.emplace(launched, target);
  const bool due = runtime::submit_tasks(
      target, launched.description, [&](TaskSink& sink) { staged = lower::bind(*launched.bound, scratch, sink); },
      [&] {
        std::vector<check::Access> accesses = check_launch(launched, workspace, *target, staged);
        // It has no proof if it was planned before check mode was turned on.
        if (launched.site != nullptr) runtime::observer::launched(handle, plan.proof);
        return accesses;
      });
  host_inputs.keep_until_used(target);
  if (watch) watch->look_at_outputs();
  return due;
}

void spend(void* handle, Executor& executor) {
  if (executor.repeatable) return;
  recycle(std::move(executor.bound));
  destroy(descriptors().executors, handle, "executor");
}

}  // namespace

std::optional<Sized> run(const ops::Call& call, std::span<const Passed> passed, aclrtStream stream) {
  runtime::current_context();
  Executor executor = find_or_make_executor(call, passed);
  executor.workspace_size = 0;
  const runtime::StreamPointer& target = runtime::target_stream(stream);
  std::optional<ResultSize> result_size;
  const bool due = submit(executor, nullptr, nullptr, target, result_size);
  recycle(std::move(executor.bound));
  if (result_size) return Sized{result_size->outputs(), result_size->wait(stream)};
  runtime::pace(target, due);
  return std::nullopt;
}

aclnnStatus launch(const char* call, size_t op, void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                   aclrtStream stream) noexcept {
  return aclnn_call(call, [&] {
    if (executor == nullptr) throw Error(ACLNN_ERR_PARAM_NULLPTR, "executor is null", Mistake::kDeadHandle);
    Executor& launched = descriptors().executors.get(executor, "executor");
    const runtime::StreamPointer* target = nullptr;
    bool due = false;
    std::optional<ResultSize> result_size;
    try {
      runtime::observer::continues_from(launched.site);
      runtime::current_context();
      target = &runtime::target_stream(stream);
      check_operator(launched, op);
      check_workspace(launched, workspace, workspace_size);
      due = submit(launched, executor, workspace, *target, result_size);
    } catch (...) {
      spend(executor, launched);
      throw;
    }
    // As in HCCL, ASCEND_LAUNCH_BLOCKING does not apply, since this thread may have another rank's call to make.
    const bool may_wait = due || launched.bound->plan->collectives.empty();
    spend(executor, launched);
    if (result_size) return give_to_descriptors(result_size->outputs(), result_size->wait(stream));
    if (may_wait) runtime::pace(*target, due);
  });
}

}  // namespace foothill::api
