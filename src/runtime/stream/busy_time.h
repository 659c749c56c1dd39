// How much of the last second a device has spent on work, on any of its streams.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>

namespace foothill::runtime {

// Any thread may call it. Times are in milliseconds.
class BusyTime {
 public:
  // This clock moves only every few milliseconds, but costs next to nothing. Short work counts for a whole tick when it
  // happens to span one, which comes out right on average.
  static int64_t now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  }

  void add(int64_t begin, int64_t end) {
    for (int64_t time = std::max(begin, end - kWindow); time < end; ++time)
      busy_[time % kWindow].store(time, std::memory_order_relaxed);
  }

  int percent() const {
    const auto is_recent = [first = std::max<int64_t>(now() - kWindow, 1)](const std::atomic<int64_t>& time) {
      return time >= first;
    };
    return static_cast<int>((std::ranges::count_if(busy_, is_recent) * 100 + kWindow / 2) / kWindow);
  }

 private:
  static constexpr int64_t kWindow = 1000;

  std::array<std::atomic<int64_t>, kWindow> busy_{};  // each holds the latest busy time that falls on it
};

}  // namespace foothill::runtime
