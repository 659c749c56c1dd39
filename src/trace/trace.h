// A timeline in Chrome's trace format, which Perfetto opens.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace foothill {

// Set by `foothill trace`, which has made the file, so that every process below it adds to the one timeline.
inline constexpr const char* kSharedTraceVariable = "FOOTHILL_TRACE_SHARED";

// Any thread may call it. The file is whole JSON at all times.
class Trace {
 public:
  using Time = std::chrono::steady_clock::time_point;
  static Time now() { return std::chrono::steady_clock::now(); }

  struct Span {
    int track = 0;
    const char* category = "";
    std::string name{};
    Time start{};
    int64_t bytes = 0;
    std::vector<std::string> calls{};
    std::vector<std::string_view> kinds{};  // of its tasks
    size_t tasks = 0;                       // that the calls queued
    size_t passes = 0;                      // that fusion left of them
  };

  // Replaces the file with an empty timeline.
  static void create(const std::string& path);

  explicit Trace(const std::string& path);
  ~Trace();

  void name_track(int track, const std::string& name);
  // The calling thread's track, for its waits.
  int host_track();
  // It ends now.
  void add(const Span& span);

 private:
  void append(const std::string& event);

  int file_;
  std::mutex mutex_;
};

}  // namespace foothill
