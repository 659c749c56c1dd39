// Whom the observer tells, and what it keeps for them. Only the files of this folder see it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "check/checker.h"
#include "runtime/observer/late_copies.h"
#include "runtime/observer/observer.h"
#include "trace/collection.h"
#include "trace/trace.h"

namespace foothill::runtime::observer {

// What lasts from the start of the runtime to aclFinalize.
struct Run {
  std::shared_ptr<Trace> trace;
  bool searches_for_nan = false;
  std::optional<std::filesystem::path> profiler_folder{};  // from aclprofInit to aclprofFinalize
  std::optional<Collection> collection{};                  // from aclprofStart to aclprofStop
  // The rest serve check mode.
  LateCopies late_copies{};
  std::shared_ptr<LateCopy> to_guard{};          // that of the transfer which is being queued
  std::map<int, check::Clock> closed_streams{};  // by ordinal: their work that the host has not waited for
  std::vector<ByteRange> exposed{};              // device memory that the host has been let into
};

// Neither has a destructor to run, since threads and the user's own destructors may use them during exit.
// Null unless the runtime is running.
extern constinit Run* run;
// Null unless the runtime last started in check mode. Descriptors outlast the runtime, so this does too.
extern constinit check::Checker* checker;

// These are for check mode.

void report_freed_memory(const Recording& recording);
// Sees to it that no late copy is in the way of the stored work.
void prepare_replay(Stream& stream, const Recording& recording);

}  // namespace foothill::runtime::observer
