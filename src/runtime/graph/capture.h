// A capture in progress: the work that is stored and not run, and the order that events give its streams.
#pragma once

#include <memory>
#include <thread>

#include "acl/acl_mdl.h"
#include "check/order.h"
#include "check/uses.h"
#include "runtime/graph/graph.h"

namespace foothill::runtime {

struct Capture {
  Recording& recording() { return *parts.back().recording; }
  // After all that has been recorded. Stores nothing if it throws.
  void add_function(FunctionLaunch launch);
  std::shared_ptr<const Graph> to_graph(bool fuse) const;

  int origin = 0;  // the stream on which it began
  void* context = nullptr;
  aclmdlRICaptureMode mode{};
  Processor processor;
  void* graph = nullptr;  // the handle that the graph will have
  std::thread::id thread = std::this_thread::get_id();
  std::vector<Graph::Part> parts{{std::make_shared<Recording>(processor)}};
  check::Order order{};
  check::Uses uses{};                // in check mode
  const char* spoiled_by = nullptr;  // the first barred call
};

}  // namespace foothill::runtime
