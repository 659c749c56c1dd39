#include "timing.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <thread>

namespace foothill::bench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Long enough for the other side's threads to stop spinning.
constexpr auto kPause = 6ms;
constexpr auto kTurn = 8ms;

// Seconds for one run. The first wakes the threads and fills the caches, so it counts only if it is too long to care.
double take_turn(const Work& work) {
  std::this_thread::sleep_for(kPause);
  auto start = Clock::now();
  work();
  int runs = 1;
  if (Clock::now() - start < kTurn) {
    start = Clock::now();
    for (runs = 0; runs == 0 || Clock::now() - start < kTurn; ++runs) work();
  }
  return std::chrono::duration<double>(Clock::now() - start).count() / runs;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace

bool Report::wants(const std::string& label) const {
  return std::ranges::all_of(filters_, [&](const std::string& word) { return label.find(word) != std::string::npos; });
}

void Report::measure(const std::string& label, Unit unit, const Work& ours, const Work& theirs) {
  if (!wants(label)) return;
  ours();  // may compile a kernel, or touch pages for the first time
  std::vector<double> our_times, their_times, ratios;
  for (int round = 0; round < rounds_; ++round) {
    our_times.push_back(take_turn(ours));
    if (!theirs) continue;
    their_times.push_back(take_turn(theirs));
    ratios.push_back(their_times.back() / our_times.back());
  }
  fmt::print("{:44} {:9.2f} {:4}", label, unit.of(median(our_times)), unit.name);
  if (theirs) {
    ratios_.emplace_back(label, median(ratios));
    fmt::print("   libtorch {:9.2f} {:4} {:6.2f}x", unit.of(median(their_times)), unit.name, ratios_.back().second);
  }
  fmt::print("\n");
  std::fflush(stdout);
}

void Report::summarize() {
  if (ratios_.size() > 1) {
    double logarithms = 0;
    for (const auto& [label, ratio] : ratios_) logarithms += std::log(ratio);
    fmt::print("geometric mean of {} ratios: {:.2f}x\n", ratios_.size(),
               std::exp(logarithms / static_cast<double>(ratios_.size())));
    for (const auto& [label, ratio] : ratios_) {
      if (ratio < 1) fmt::print("under 1.0: {} ({:.2f}x)\n", label, ratio);
    }
  }
  ratios_.clear();
}

}  // namespace foothill::bench
