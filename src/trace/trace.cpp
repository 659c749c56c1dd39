#include "trace/trace.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "core/error.h"
#include "core/json_text.h"
#include "core/settings.h"

namespace foothill {
namespace {

// The first event is there so that every later one can start with a comma.
constexpr std::string_view kStart =
    R"({"traceEvents": [{"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "Foothill"}})";
constexpr std::string_view kEnd = "\n]}\n";
constexpr int kFirstHostTrack = 100'000'000;  // past the streams

double microseconds(Trace::Time::duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

std::string process_name() {
  constexpr size_t kLongestName = 100;
  std::string words;
  std::getline(std::ifstream("/proc/self/cmdline"), words, '\n');
  words.erase(0, words.rfind('/', words.find('\0')) + 1);
  std::ranges::replace(words, '\0', ' ');
  const std::string_view rank = environment("RANK");
  return (rank.empty() ? "" : fmt::format("rank {}: ", rank)) +
         words.substr(0, std::min(words.find_last_not_of(' ') + 1, kLongestName));
}

[[noreturn]] void refuse(const std::string& path) {
  fail(ACL_ERROR_WRITE_FILE, "cannot write the trace to {}: {}", path, std::strerror(errno));
}

}  // namespace

void Trace::create(const std::string& path) {
  if (!(std::ofstream(path) << kStart << kEnd << std::flush)) refuse(path);
}

Trace::Origin Trace::Origin::here() {
  thread_local const auto kThread = static_cast<int>(syscall(SYS_gettid));  // glibc 2.28 has no gettid()
  return {now(), kThread};
}

Trace::Trace(const std::string& path) {
  if (path.empty()) return;
  // A runtime that starts again goes on with its timeline.
  static auto& created = *new std::string;
  if (environment(kSharedTraceVariable).empty() && created != path) create(path);
  created = path;
  file_ = OpenFile(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file_.is_open()) refuse(path);
  append(json_text({{"ph", "M"}, {"name", "process_name"}, {"pid", getpid()}, {"args", {{"name", process_name()}}}}));
}

std::vector<Trace::Span> Trace::stop_collecting() {
  const std::lock_guard lock(mutex_);
  is_collecting_ = false;
  return std::exchange(collected_, {});
}

void Trace::name_track(int track, const std::string& name) {
  if (!file_.is_open()) return;
  append(
      json_text({{"ph", "M"}, {"name", "thread_name"}, {"pid", getpid()}, {"tid", track}, {"args", {{"name", name}}}}));
}

int Trace::host_track() {
  thread_local const Trace* named_in = nullptr;
  const int track = kFirstHostTrack + Origin::here().thread;
  if (std::exchange(named_in, this) != this) name_track(track, "host thread");
  return track;
}

void Trace::add(Span span) {
  span.end = now();
  if (file_.is_open()) write_span(span);
  const std::lock_guard lock(mutex_);
  if (is_collecting()) collected_.push_back(std::move(span));
}

void Trace::write_span(const Span& span) {
  const double duration = microseconds(span.end - span.start);
  nlohmann::json details = nlohmann::json::object();
  if (span.bytes > 0)
    details.update({{"bytes", span.bytes}, {"GB/s", static_cast<double>(span.bytes) / 1e3 / duration}});
  if (span.tasks > 0)
    details.update({{"calls", span.calls}, {"kinds", span.kinds}, {"tasks", span.tasks}, {"passes", span.passes}});
  append(json_text({{"ph", "X"},
                    {"cat", span.category},
                    {"name", span.name},
                    {"pid", getpid()},
                    {"tid", span.track},
                    {"ts", microseconds(span.start.time_since_epoch())},
                    {"dur", duration},
                    {"args", details}}));
}

// One write, which leaves whole JSON, so that a program which is killed loses nothing.
void Trace::append(const std::string& event) {
  const std::string text = fmt::format(",\n{}{}", event, kEnd);
  const std::lock_guard lock(mutex_);
  const int file = file_.number();
  flock(file, LOCK_EX);
  if (lseek(file, -std::ssize(kEnd), SEEK_END) < 0 || write(file, text.data(), text.size()) != std::ssize(text))
    std::perror("foothill: cannot add to the trace");
  flock(file, LOCK_UN);
}

}  // namespace foothill
