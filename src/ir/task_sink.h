#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/task.h"

namespace foothill {

// Where the tasks of one call go.
class TaskSink {
 public:
  // Two areas, so that inputs can be staged while the call's own intermediates are live.
  enum class Area : uint8_t { kCall, kStaging };

  // Copies the task.
  virtual void add(const Task& task) = 0;
  // Device memory that stays valid until the tasks have run. Later requests for the area may return the same bytes.
  virtual std::byte* scratch(Area area, size_t bytes) = 0;

 protected:
  ~TaskSink() = default;
};

}  // namespace foothill
