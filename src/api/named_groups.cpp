#include "api/named_groups.h"

#include "api/launch_checks.h"
#include "lower/planning/scratch.h"
#include "runtime/calls/barred_calls.h"
#include "runtime/calls/devices.h"
#include "runtime/calls/submit.h"

namespace foothill::api {
namespace {

constinit GroupService group_service;

int64_t ranks_on_device(std::string_view name, int ordinal) {
  const int64_t ranks = group_service.ranks_of != nullptr ? group_service.ranks_of(name, ordinal) : 0;
  if (ranks == 0) {
    fail(ACLNN_ERR_PARAM_INVALID,
         R"(group is "{}", but no communicator of this device has that name: it was destroyed, or never created)",
         name);
  }
  return ranks;
}

// All that may be refused is refused before anything is queued.
void require_can_communicate(const lower::Plan& plan, const std::byte* scratch, runtime::Stream& stream) {
  runtime::bar_in_group(stream);
  for (const lower::Collective& collective : plan.collectives) {
    const int64_t planned = std::max(std::ssize(collective.sent.counts), std::ssize(collective.received.counts));
    if (const int64_t ranks = ranks_on_device(collective.group, stream.ordinal()); ranks != planned) {
      fail(ACLNN_ERR_PARAM_INVALID, R"(the group "{}" has {} ranks, but it had {} in phase one)", collective.group,
           ranks, planned);
    }
  }
  // The stream's own scratch memory would not last from one batch to the next.
  if (scratch == nullptr && plan.scratch_bytes > 0) {
    throw Error(ACLNN_ERR_PARAM_INVALID,
                fmt::format("workspace must start at a multiple of {}, and lie apart from the tensors",
                            lower::kScratchAlignment),
                Mistake::kWorkspace);
  }
}

}  // namespace

void provide_groups(GroupService service) noexcept { group_service = service; }

int64_t ranks_of_group(std::string_view name) {
  return ranks_on_device(name, runtime::device_at(runtime::current_context().device).ordinal);
}

bool submit_with_collectives(const Executor& executor, const void* handle, const void* workspace, std::byte* scratch,
                             const runtime::StreamPointer& stream) {
  const lower::Plan& plan = *executor.bound->plan;
  require_can_communicate(plan, scratch, *stream);
  size_t next = 0;
  const lower::Binding* staged = nullptr;
  const auto submit_up_to = [&](size_t end, auto list_accesses) {
    const size_t first = std::exchange(next, end);
    const auto add_tasks = [&](TaskSink& sink) {
      const lower::Binding* copied = lower::bind_steps(*executor.bound, first, end, scratch, sink);
      if (staged == nullptr) staged = copied;
    };
    return runtime::submit_tasks(stream, executor.description, add_tasks, list_accesses);
  };
  bool due = false;
  for (const lower::Collective& collective : plan.collectives) {
    if (collective.steps_before > next)
      due |= submit_up_to(collective.steps_before, [] { return std::vector<check::Access>(); });
    due |= group_service.queue(collective, scratch, stream);
  }
  // Check mode hears of the whole call with its last steps.
  due |= submit_up_to(plan.steps.size(), [&] {
    std::vector<check::Access> accesses = check_launch(executor, workspace, *stream, staged);
    if (executor.site != nullptr) runtime::observer::launched(handle, plan.proof);
    return accesses;
  });
  return due;
}

}  // namespace foothill::api
