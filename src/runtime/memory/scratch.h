// The scratch memory of a stream or a graph. Its calls run in order, so they can all use the same bytes.
#pragma once

#include <array>
#include <memory>

#include "ir/task_sink.h"
#include "runtime/memory/allocations.h"

namespace foothill::runtime {

// Where a stream's work runs.
struct Processor {
  std::shared_ptr<Backend> backend;
  int ordinal = 0;
  Allocations* allocations = nullptr;  // only for the calls that queue work, which end before it does
};

class Scratch {
 public:
  explicit Scratch(Processor processor) : processor_(std::move(processor)) {}

  // A block of at least this size. One of a moderate size is kept and given out again, since fresh pages are slow.
  std::shared_ptr<Block> take(TaskSink::Area area, size_t bytes);
  const Processor& processor() const { return processor_; }
  void release() { kept_ = {}; }

 private:
  Processor processor_;
  std::array<std::shared_ptr<Block>, 2> kept_;  // by area
};

}  // namespace foothill::runtime
