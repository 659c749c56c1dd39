#include "runtime/graph/capture.h"

namespace foothill::runtime {

void Capture::add_function(FunctionLaunch launch) {
  parts.push_back({std::make_shared<Recording>(processor)});
  parts[parts.size() - 2].then = std::move(launch);
}

std::shared_ptr<const Graph> Capture::to_graph(bool fuse) const {
  const auto made = std::make_shared<Graph>(Graph{processor.ordinal, parts});
  for (Graph::Part& part : made->parts) {
    // A replay that is queued keeps the whole recording in being, and so the memory that it uses.
    std::shared_ptr<const Batch> batch(part.recording, &part.recording->batch());
    part.work = std::make_shared<SortedBatch>(std::move(batch), fuse, processor.backend->fusion_grain());
  }
  return made;
}

}  // namespace foothill::runtime
