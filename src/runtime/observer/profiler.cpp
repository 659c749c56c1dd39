// The profiler's turns.
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "runtime/observer/listeners.h"
#include "runtime/observer/observer.h"
#include "runtime/state.h"

namespace foothill::runtime::observer {
namespace {

void require_open_profiler() {
  if (run == nullptr || !run->profiler_folder)
    fail(ACL_ERROR_UNINITIALIZE, "the profiler has not been initialised; call aclprofInit first");
}

void require_stopped_profiler() {
  require_open_profiler();
  if (run->collection) fail(ACL_ERROR_INVALID_PARAM, "the profiler is running; call aclprofStop first");
}

}  // namespace

void open_profiler(const std::string& folder) {
  state();
  if (run->profiler_folder)
    fail(ACL_ERROR_REPEAT_INITIALIZE, "the profiler is initialised already; call aclprofFinalize first");
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error || access(folder.c_str(), W_OK) != 0)
    fail(ACL_ERROR_INVALID_FILE, "cannot write in \"{}\": {}", folder, error ? error.message() : std::strerror(errno));
  run->profiler_folder = std::filesystem::absolute(folder);
}

void start_profiler(std::vector<int> devices, bool wants_tasks, bool wants_calls) {
  require_stopped_profiler();
  run->collection = {std::move(devices), wants_tasks, wants_calls};
  run->trace->start_collecting();
}

void stop_profiler() {
  require_open_profiler();
  if (!run->collection) fail(ACL_ERROR_INVALID_PARAM, "the profiler is not running; call aclprofStart first");
  const Collection collection = *std::exchange(run->collection, std::nullopt);
  const std::vector<Trace::Span> spans = run->trace->stop_collecting();
  const std::filesystem::path folder = *run->profiler_folder;
  const Unlocked unlocked;
  collection.write(folder, spans, Clocks::now());
}

void close_profiler() {
  require_stopped_profiler();
  run->profiler_folder.reset();
}

}  // namespace foothill::runtime::observer
