#include "api/atb/operation.h"

#include <algorithm>

#include "api/atb/arguments.h"
#include "api/atb/failures.h"
#include "api/atb/tables.h"
#include "api/execution.h"
#include "api/plan_pool.h"
#include "runtime/calls/devices.h"
#include "runtime/calls/stream_handles.h"

namespace foothill::api {
namespace {

thread_local std::string last_refusal;

// The plug-in asks for the name only after a Setup has failed, and its exception is that and " setup failed!". So the
// name carries the cause. The caller's C++ runtime frees the string, which works since each allocates with malloc.
std::string name_entry(const AtbOperation* /*operation*/) noexcept { return std::move(last_refusal); }

int setup_entry(AtbOperation* operation, const CallTensors& tensors, uint64_t& workspace_size,
                const AtbContext* context) noexcept {
  return operation->set_up(tensors, workspace_size, context);
}

int execute_entry(AtbOperation* operation, const CallTensors& tensors, void* /*workspace*/, uint64_t /*workspace_size*/,
                  const AtbContext* context) noexcept {
  return operation->execute(tensors, context);
}

struct OperationTable {
  UnknownEntries<2> first;
  decltype(&name_entry) name = name_entry;
  UnknownEntries<3> between;
  decltype(&setup_entry) setup = setup_entry;
  decltype(&execute_entry) execute = execute_entry;
  SpareEntries rest;
};
constexpr OperationTable kOperationTable;

}  // namespace

AtbOperation::AtbOperation(const ops::Operator& op, int64_t option)
    : table_(&kOperationTable), op_(&op), option_(option) {}

int AtbOperation::set_up(const CallTensors& tensors, uint64_t& workspace_size, const AtbContext* context) noexcept {
  return atb_call(op_->function.c_str(), last_refusal, [&] {
    const Pending made{std::this_thread::get_id(), context, stream_of(context)};
    runtime::current_context();
    runtime::find_stream(made.stream);
    AtbArguments arguments(*op_, tensors, option_);
    // Planning checks the rest, and leaves the plan in the cache for Execute.
    recycle(find_or_make_executor(arguments.call(), {}).bound);
    std::erase_if(pending_, [&](const Pending& earlier) { return earlier.thread == made.thread; });
    pending_.push_back(made);
    // The stream has the scratch memory.
    workspace_size = 0;
  });
}

int AtbOperation::execute(const CallTensors& tensors, const AtbContext* context) noexcept {
  return atb_call(op_->function.c_str(), [&] {
    aclrtStream stream = take_stream(context);
    AtbArguments arguments(*op_, tensors, option_);
    run(arguments.call(), {}, stream);
  });
}

// The threads of several devices may share an operation, and then each makes both calls. In a capture, one thread sets
// up an operation that is used once, and another executes it, by when the context may have been given another stream.
aclrtStream AtbOperation::take_stream(const AtbContext* context) {
  auto found = std::ranges::find(pending_, std::this_thread::get_id(), &Pending::thread);
  if (found == pending_.end() && pending_.size() == 1) found = pending_.begin();
  if (found == pending_.end() || found->context != context)
    fail(ACLNN_ERR_PARAM_INVALID, "Execute follows no Setup with the same context; {}", kUnknownLayout);
  aclrtStream stream = found->stream;
  pending_.erase(found);
  return stream;
}

}  // namespace foothill::api
