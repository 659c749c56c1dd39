// A graph: what a finished capture has stored. It never changes, so any number of streams may replay it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runtime/graph/recording.h"
#include "runtime/stream/sorted_batch.h"
#include "runtime/stream/stream.h"

namespace foothill::runtime {

// Queues a function of the user's on a stream. Returns whether the batch is now due.
using FunctionLaunch = std::function<bool(const StreamPointer&)>;

struct Graph {
  // The device's work up to the next function of the user's, which a stream has to run as a step of its own.
  struct Part {
    std::shared_ptr<Recording> recording;
    std::shared_ptr<const SortedBatch> work{};  // null until the capture ends
    FunctionLaunch then{};                      // empty in the last part
  };

  int ordinal = 0;
  std::vector<Part> parts;
};

}  // namespace foothill::runtime
