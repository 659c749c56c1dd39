// What a profiler has collected between its start and its stop, as a folder that `msprof` exports. PyTorch's plug-in
// finds the folder by its name, and reads the clocks there to line its own times up with these.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "trace/trace.h"

namespace foothill {

// One moment, by each of the system's clocks.
struct Clocks {
  static Clocks now();

  Trace::Time steady;
  int64_t raw_nanoseconds = 0;  // which no time service adjusts
  int64_t wall_microseconds = 0;
};

struct Collection {
  // Makes a new folder in `parent`.
  void write(const std::filesystem::path& parent, std::span<const Trace::Span> spans, const Clocks& end) const;

  std::vector<int> devices;
  bool wants_tasks = false;
  bool wants_calls = false;
  Clocks start = Clocks::now();
};

}  // namespace foothill
