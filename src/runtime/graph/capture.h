// A capture in progress: the work that is stored and not run, and the order that events give its streams.
#pragma once

#include <map>
#include <memory>
#include <thread>

#include "acl/acl_mdl.h"
#include "check/order.h"
#include "check/uses.h"
#include "runtime/graph/graph.h"
#include "runtime/stream/signals.h"

namespace foothill::runtime {

struct Capture {
  struct WrittenValue {
    uint64_t value = 0;
    check::Clock clock{};
  };
  struct ValueWait {
    const std::byte* address;
    Condition condition;
    check::Tick tick;
  };

  Recording& recording() { return *parts.back().recording; }
  // After all that has been recorded. Stores nothing if it throws.
  void add_interlude(Interlude interlude);
  std::shared_ptr<const Graph> to_graph(bool fuse) const;

  int origin = 0;  // the stream on which it began
  void* context = nullptr;
  aclmdlRICaptureMode mode{};
  Processor processor;
  void* graph = nullptr;  // the handle that the graph will have
  std::thread::id thread = std::this_thread::get_id();
  std::vector<Graph::Part> parts{{std::make_shared<Recording>(processor)}};
  check::Order order{};
  std::map<const std::byte*, WrittenValue> written_values{};
  std::vector<ValueWait> open_waits{};  // which no write of the capture ends
  check::Uses uses{};                   // in check mode
  const char* spoiled_by = nullptr;     // the first barred call
};

}  // namespace foothill::runtime
