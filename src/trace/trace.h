// The timeline. It goes to a file in Chrome's trace format, which Perfetto opens, and to a profiler that collects it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/open_file.h"

namespace foothill {

// Set by `foothill trace`, which has made the file, so that every process below it adds to the one timeline.
inline constexpr const char* kSharedTraceVariable = "FOOTHILL_TRACE_SHARED";

// Any thread may call it. The file is whole JSON at all times.
class Trace {
 public:
  using Time = std::chrono::steady_clock::time_point;
  static Time now() { return std::chrono::steady_clock::now(); }

  // When a call was made, and by which thread.
  struct Origin {
    static Origin here();

    Time time{};
    int thread = 0;  // 0 if that is not known
  };

  struct Span {
    int track = 0;
    int device = -1;  // for the host
    const char* category = "";
    std::string name{};
    Time start{};
    int64_t bytes = 0;
    std::vector<std::string> calls{};
    std::vector<std::string_view> kinds{};  // of its tasks
    size_t tasks = 0;                       // that the calls queued
    size_t passes = 0;                      // that fusion left of them
    Origin origin{};                        // of its first call
    Time end{};
  };

  // Replaces the file with an empty timeline.
  static void create(const std::string& path);

  // With no path there is no file.
  explicit Trace(const std::string& path);

  // Whether spans are wanted.
  bool is_on() const { return file_.is_open() || is_collecting(); }
  bool is_collecting() const { return is_collecting_.load(std::memory_order_relaxed); }
  void start_collecting() { is_collecting_ = true; }
  std::vector<Span> stop_collecting();

  void name_track(int track, const std::string& name);
  // The calling thread's track, for its waits.
  int host_track();
  // It ends now.
  void add(Span span);

 private:
  void write_span(const Span& span);
  void append(const std::string& event);

  OpenFile file_;
  std::atomic<bool> is_collecting_ = false;
  std::mutex mutex_;
  std::vector<Span> collected_;
};

}  // namespace foothill
