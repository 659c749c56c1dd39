// Runs each inexact function on all 2^32 FLOAT inputs, and prints its worst error.
#include <algorithm>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <thread>

#include "sweep/sweep.h"

namespace foothill::test {
namespace {

int usage() {
  std::fprintf(stderr,
               "usage: float_sweep [--stride N] [FUNCTION...]\n\n"
               "  --stride N  try only every Nth run of 256 neighbouring inputs\n\n"
               "The functions, which all run if none is named:\n ");
  for (const Function& function : swept_functions()) std::fprintf(stderr, " %s", function.name.c_str());
  std::fprintf(stderr, "\n");
  return 2;
}

void print(const Function& function, const Findings& found) {
  flockfile(stdout);
  std::printf("%-10s %10" PRIu64 " inputs  ", function.name.c_str(), found.inputs);
  if (const Miss& worst = found.worst; worst.ulps > 0) {
    std::printf("worst %7.3f ULP at %-15.9g (bound %.4g)", worst.ulps, worst.input, function.bound(worst.input));
  } else {
    std::printf("correctly rounded");
  }
  if (const Miss& first = found.first_over_bound; found.over_bound > 0) {
    std::printf("  FAILED on %" PRIu64 " inputs: %.9g gives %.9g, not %.9g", found.over_bound, first.input,
                first.result, function.exact(first.input));
  }
  std::printf("\n");
  std::fflush(stdout);
  funlockfile(stdout);
}

// Each CPU takes one function at a time. Returns whether all kept their bounds.
bool sweep_all(const std::vector<Function>& functions, uint64_t stride) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> passed = true;
  const auto work = [&] {
    for (size_t i = next++; i < functions.size(); i = next++) {
      const Findings found = sweep(functions[i], stride);
      print(functions[i], found);
      if (found.over_bound > 0) passed = false;
    }
  };
  std::vector<std::future<void>> workers(std::max(std::thread::hardware_concurrency(), 1U));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
  return passed;
}

int run(const std::vector<std::string>& words) {
  std::vector<Function> chosen;
  uint64_t stride = 1;
  for (size_t i = 0; i < words.size(); ++i) {
    if (const auto found = std::ranges::find(swept_functions(), words[i], &Function::name);
        found != swept_functions().end()) {
      chosen.push_back(*found);
    } else if (words[i] == "--stride" && i + 1 < words.size() && std::atoi(words[i + 1].c_str()) > 0) {
      stride = std::atoi(words[++i].c_str());
    } else {
      return usage();
    }
  }
  setenv("FOOTHILL_THREADS", "1", 0);  // the sweeps fill the CPUs themselves
  start_runtime();
  const bool passed = sweep_all(chosen.empty() ? swept_functions() : chosen, stride);
  stop_runtime();
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace foothill::test

int main(int argc, char** argv) { return foothill::test::run({argv + 1, argv + argc}); }
