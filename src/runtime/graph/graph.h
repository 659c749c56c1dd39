// A graph: what a finished capture has stored. Only its task groups ever change, so any number of streams may replay
// it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runtime/graph/recording.h"
#include "runtime/stream/replaceable_work.h"
#include "runtime/stream/stream.h"

namespace foothill::runtime {

// Calls of a graph that an update may replace.
struct TaskGroup {
  TaskGroup(const std::shared_ptr<const Recording>& captured, bool fuse)
      : work(sort_recording(captured, fuse)), latest(captured), checked(captured) {}

  ReplaceableWork work;
  std::shared_ptr<const Recording> latest;   // of the last update that was queued
  std::shared_ptr<const Recording> checked;  // of the last one that check mode has followed
  void* graph = nullptr;                     // the handles
  void* handle = nullptr;
  int stream = 0;       // on which it was captured
  uint64_t serial = 0;  // which no other group has had
};

// What cannot be stored in a batch, and is queued anew for each replay: a function of the user's, a collective, a wait
// for a value or its write, or a task group.
struct Interlude {
  const char* name = "";
  const char* category = "";                        // as in a trace
  std::function<bool(const StreamPointer&)> queue;  // returns whether the batch is now due
  std::function<void()> require_possible{};         // before anything of the replay is queued
  std::shared_ptr<const TaskGroup> group{};
};

struct Graph {
  // The device's work up to the next interlude.
  struct Part {
    std::shared_ptr<Recording> recording;
    std::shared_ptr<const SortedBatch> work{};  // null until the capture ends
    std::optional<Interlude> then{};            // none in the last part
  };

  int ordinal = 0;
  std::vector<Part> parts;
};

}  // namespace foothill::runtime
