// The one way onto a stream for work that touches memory: operators, copies, fills, kernels, interludes and replays.
// Here a capture or an update diverts it, and the observer is told of it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/calls/waits.h"
#include "runtime/graph/graph.h"

namespace foothill::runtime {

// Queues the tasks that add_tasks(TaskSink&) gives, or nothing if that throws. `description` is for the trace.
// In check mode alone, list_accesses() is then called for a std::vector<check::Access> in the order of the accesses.
// Returns whether the batch is now due, for pace().
template <class AddTasks, class ListAccesses>
[[nodiscard]] bool submit_tasks(const StreamPointer& stream, const std::string& description, AddTasks add_tasks,
                                ListAccesses list_accesses);

// These queue a copy or a fill, an interlude, and a replay, under the name of the current call. They return as
// submit_tasks() does.
[[nodiscard]] bool submit_transfer(const StreamPointer& stream, Command command);
[[nodiscard]] bool submit_interlude(const StreamPointer& stream, Interlude interlude, const check::Work& work = {});
[[nodiscard]] bool submit_replay(const StreamPointer& stream, const Graph& graph);
// Likewise. `bounds` is for observer::watch(). In check mode it releases the lock.
[[nodiscard]] bool submit_launch(const StreamPointer& stream, const std::shared_ptr<KernelLaunch>& launch,
                                 std::vector<ByteRange> bounds);

// The slow path of submit_tasks().
bool submit_observed_tasks(const StreamPointer& stream, const std::string& description,
                           const std::function<void(TaskSink&)>& add_tasks,
                           const std::function<std::vector<check::Access>()>& list_accesses);

template <class AddTasks, class ListAccesses>
bool submit_tasks(const StreamPointer& stream, const std::string& description, AddTasks add_tasks,
                  ListAccesses list_accesses) {
  if (!state().is_observed()) return stream->submit(add_tasks, description);
  return submit_observed_tasks(stream, description, std::ref(add_tasks), std::ref(list_accesses));
}

}  // namespace foothill::runtime
