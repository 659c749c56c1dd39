#include "runtime/graph/capture.h"

namespace foothill::runtime {

void Capture::add_interlude(Interlude interlude) {
  parts.push_back({std::make_shared<Recording>(processor)});
  parts[parts.size() - 2].then = std::move(interlude);
}

std::shared_ptr<const Graph> Capture::to_graph(bool fuse) const {
  const auto made = std::make_shared<Graph>(Graph{processor.ordinal, parts});
  for (Graph::Part& part : made->parts) part.work = sort_recording(part.recording, fuse);
  return made;
}

}  // namespace foothill::runtime
