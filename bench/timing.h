// Timing Foothill and its peer in turns, and printing the results.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "peer.h"

namespace foothill::bench {

// How seconds for one run become the figure that is printed.
struct Unit {
  const char* name;
  double amount;
  bool is_rate;

  static Unit gigabytes_per_second(double bytes) { return {"GB/s", bytes * 1e-9, true}; }
  static Unit nanoseconds_each(double items) { return {"ns", 1e9 / items, false}; }
  static Unit microseconds_each(double items) { return {"us", 1e6 / items, false}; }
  static Unit milliseconds() { return {"ms", 1e3, false}; }

  double of(double seconds) const { return is_rate ? amount / seconds : amount * seconds; }
};

class Report {
 public:
  static constexpr int64_t kSmallerBy = 32;

  // Only the cases with every one of `filters` in their labels run.
  Report(std::vector<std::string> filters, int rounds, bool is_small)
      : filters_(std::move(filters)), rounds_(rounds), is_small_(is_small) {}

  bool wants(const std::string& label) const;

  // What a large size becomes in this run.
  int64_t sized(int64_t full) const { return is_small_ ? full / kSmallerBy : full; }

  // Prints a line of medians, if the case is wanted. `theirs` may be empty.
  void measure(const std::string& label, Unit unit, const Work& ours, const Work& theirs = {});

  // Prints the geometric mean of the ratios since the last summary, and the cases under 1.
  void summarize();

 private:
  std::vector<std::string> filters_;
  int rounds_;
  bool is_small_;
  std::vector<std::pair<std::string, double>> ratios_;
};

}  // namespace foothill::bench
