// `foothill trace`: runs a program with a timeline, and sums up where its streams' time went.
#include "trace/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "commands.h"
#include "process.h"

namespace foothill::tools {
namespace {

struct Total {
  std::string name;
  size_t spans = 0;
  double microseconds = 0;
};

// The longest first. The file has an event on each line, so a long one needs little memory.
std::vector<Total> totals_in(const std::string& path, bool& has_spans) {
  std::map<std::string, Total> by_name;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with(',')) line.pop_back();
    const nlohmann::json event = nlohmann::json::parse(line, nullptr, false);
    if (!event.is_object() || !event.contains("dur")) continue;
    has_spans = true;
    if (const std::string category = event["cat"]; category == "wait" || category == "event" || category == "replay")
      continue;
    Total& total = by_name[event["name"]];
    total = {event["name"], total.spans + 1, total.microseconds + event["dur"].get<double>()};
  }
  std::vector<Total> totals;
  totals.reserve(by_name.size());
  for (const auto& [name, total] : by_name) totals.push_back(total);
  std::ranges::sort(totals, std::greater(), &Total::microseconds);
  return totals;
}

void print_totals(const std::vector<Total>& totals) {
  constexpr size_t kMostRows = 20;
  double all = 0;
  for (const Total& total : totals) all += total.microseconds;
  if (!totals.empty()) fmt::print(stderr, "{:>11} {:>6} {:>8}  operator\n", "ms", "share", "runs");
  for (const Total& total : std::span(totals).first(std::min(totals.size(), kMostRows))) {
    fmt::print(stderr, "{:11.3f} {:5.1f}% {:8}  {}\n", total.microseconds / 1000, 100 * total.microseconds / all,
               total.spans, total.name);
  }
  if (totals.size() > kMostRows) fmt::print(stderr, "{:29}and {} more\n", "", totals.size() - kMostRows);
}

}  // namespace

int trace_command(const std::string& output, const std::vector<std::string>& command) {
  require_command(command);
  Trace::create(output);
  setenv("FOOTHILL_TRACE", std::filesystem::absolute(output).c_str(), 1);
  setenv(kSharedTraceVariable, "1", 1);
  export_variables(variables_of({}));
  const int status = run_child(command);
  bool has_spans = false;
  print_totals(totals_in(output, has_spans));
  if (has_spans) {
    fmt::print(stderr, "foothill: the timeline is in {}; Perfetto (ui.perfetto.dev) opens it\n", output);
  } else {
    fmt::print(stderr, "foothill: nothing was traced, since no process gave Foothill's runtime any work\n");
  }
  return status;
}

}  // namespace foothill::tools
