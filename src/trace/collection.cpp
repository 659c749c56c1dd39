#include "trace/collection.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <fstream>

#include "core/error.h"
#include "core/json_text.h"

namespace foothill {
namespace {

namespace fs = std::filesystem;

int64_t nanoseconds_by(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// Since 1970, reckoned as the plug-in does: by the raw clock, from the start. The steady clock drifts from that one.
int64_t wall_nanoseconds(Trace::Time time, const Clocks& start, const Clocks& end) {
  const std::chrono::duration<double> whole = end.steady - start.steady;
  const auto raw = static_cast<double>(end.raw_nanoseconds - start.raw_nanoseconds);
  return start.wall_microseconds * 1000 + static_cast<int64_t>((time - start.steady) / whole * raw);
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail(ACL_ERROR_WRITE_FILE, "cannot make {}: {}", folder.string(), error.message());
}

void finish_file(std::ofstream& file, const fs::path& path) {
  if (!file.flush()) fail(ACL_ERROR_WRITE_FILE, "cannot write {}: {}", path.string(), std::strerror(errno));
}

}  // namespace

Clocks Clocks::now() {
  return {Trace::now(), nanoseconds_by(CLOCK_MONOTONIC_RAW), nanoseconds_by(CLOCK_REALTIME) / 1000};
}

void Collection::write(const fs::path& parent, std::span<const Trace::Span> spans, const Clocks& end) const {
  static std::atomic<int> count = 0;
  const fs::path folder = parent / fmt::format("PROF_{:06}_{}_{}", ++count, start.wall_microseconds / 1000, getpid());
  make_folder(folder / "host/data");
  for (const int device : devices) make_folder(folder / fmt::format("device_{}", device));

  const fs::path info_path = folder / "host/start_info";
  std::ofstream info(info_path);
  info << json_text({{"collectionTimeBegin", std::to_string(start.wall_microseconds)},
                     {"clockMonotonicRaw", std::to_string(start.raw_nanoseconds)},
                     {"pid", getpid()}});
  finish_file(info, info_path);

  const fs::path spans_path = folder / "host/data/spans.jsonl";
  std::ofstream lines(spans_path);
  for (const Trace::Span& span : spans) {
    const bool is_wanted = span.device < 0 ? wants_calls : wants_tasks && std::ranges::count(devices, span.device) > 0;
    if (!is_wanted) continue;
    const auto wall = [&](Trace::Time time) { return wall_nanoseconds(time, start, end); };
    lines << json_text({{"name", span.name},
                        {"category", span.category},
                        {"device", span.device},
                        {"stream", span.track},
                        {"start", wall(span.start)},
                        {"end", wall(span.end)},
                        {"thread", span.origin.thread},
                        {"queued", span.origin.thread != 0 ? wall(span.origin.time) : 0},
                        {"bytes", span.bytes},
                        {"calls", span.calls},
                        {"kinds", span.kinds}})
          << '\n';
  }
  finish_file(lines, spans_path);
}

}  // namespace foothill
