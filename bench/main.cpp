#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "groups.h"

namespace foothill::bench {
namespace {

struct Group {
  std::string_view word;
  std::string_view about;
  void (*run)(Device&, Report&);
};

constexpr auto kGroups = std::to_array<Group>({
    {"cache", "each core operator and type on tensors of 256 KiB and 4 MiB, beside copies", core_in_cache},
    {"memory", "the same on tensors of 256 MiB", core_in_memory},
    {"functions", "each primitive and activation on 2^21 elements of FLOAT and BFLOAT16", functions},
    {"layouts", "Mul of FLOAT matrices of 4 and 64 MiB that are broadcast or sliced", layouts},
    {"call", "both phases of a small call, with one synchronise for each 1,000", small_calls},
    {"list", "one call on 1,000 small tensors", small_tensors},
    {"adamw", "one AdamW step on the 124 million parameters of GPT-2", adamw_step},
    {"model", "row norms, a large product and a replayed decoder layer, in sizes for a GPU", model_parts},
    {"chain", "a chain that can fuse, on 1,000 and 10,000 queued tensors of 16,384 elements", long_chains},
});

int usage() {
  fmt::print(stderr,
             "usage: foothill_bench [GROUP...] [--only TEXT]... [--rounds N] [--small]\n\n"
             "  --only TEXT  run only the cases with TEXT in their labels\n"
             "  --rounds N   take the median of N turns of each side (5)\n"
             "  --small      divide the large sizes by {}, to try out the benchmark itself\n\n"
             "The groups, which all run if none is named:\n",
             Report::kSmallerBy);
  for (const Group& group : kGroups) fmt::print(stderr, "  {:12} {}\n", group.word, group.about);
  return 2;
}

int thread_count() {
  const char* setting = std::getenv("FOOTHILL_THREADS");
  if (setting != nullptr && std::atoi(setting) > 0) return std::atoi(setting);
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

int run(const std::vector<std::string>& words) {
  std::vector<Group> chosen;
  std::vector<std::string> filters;
  int rounds = 5;
  bool is_small = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool has_value = i + 1 < words.size();
    if (const auto* group = std::ranges::find(kGroups, words[i], &Group::word); group != kGroups.end()) {
      chosen.push_back(*group);
    } else if (words[i] == "--only" && has_value) {
      filters.push_back(words[++i]);
    } else if (words[i] == "--rounds" && has_value && std::atoi(words[i + 1].c_str()) > 0) {
      rounds = std::atoi(words[++i].c_str());
    } else if (words[i] == "--small") {
      is_small = true;
    } else {
      return usage();
    }
  }
  if (chosen.empty()) chosen.assign(kGroups.begin(), kGroups.end());

  Device device;
  Report report(filters, rounds, is_small);
  fmt::print("{} threads, {}. Ratios above 1 favour Foothill.\n", thread_count(), peer::start(thread_count()));
  if (is_small)
    fmt::print("The large sizes are divided by {}, so the figures are not to be compared.\n", Report::kSmallerBy);
  for (const Group& group : chosen) {
    fmt::print("\n{}: {}\n", group.word, group.about);
    group.run(device, report);
    report.summarize();
  }
  return 0;
}

}  // namespace
}  // namespace foothill::bench

int main(int argc, char** argv) { return foothill::bench::run({argv + 1, argv + argc}); }
