#include "check/reporter.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdio>
#include <filesystem>

#include "core/json_text.h"
#include "core/settings.h"

namespace foothill::check {
namespace {

std::string_view severity(const Kind& kind) { return kind.is_error ? "error" : "warning"; }

// One write for each line, so that those of several processes don't mix.
void append(std::ofstream& log, const nlohmann::json& record) { log << json_text(record) + '\n' << std::flush; }

}  // namespace

std::string error_destination() {
  std::error_code closed;
  return std::filesystem::read_symlink("/proc/self/fd/2", closed);
}

Reporter::Reporter(Sites& sites)
    : sites_(sites),
      process_(fmt::format("{}@{}", getpid(), std::chrono::steady_clock::now().time_since_epoch().count())) {
  if (const std::string path(environment(kSuppressVariable)); !path.empty()) suppressions_ = read_suppressions(path);
  if (const std::string path(environment(kLogVariable)); !path.empty()) log_.open(path, std::ios::app);
  append(log_, {{"process", process_}});
}

void Reporter::report(Mistake mistake, const std::string& message, const std::vector<Side>& sides) {
  std::string places;
  for (const Side& side : sides) {
    places += fmt::format("  {} {} at\n", side.site->call, side.verb);
    for (const StackFrame& frame : sites_.frames(side.site)) places += fmt::format("    {}\n", frame.to_text());
  }
  Finding& finding = findings_[{mistake, places}];
  if (finding.kind == nullptr) {
    const Kind& kind = kind_of(mistake);
    const bool suppressed = std::ranges::any_of(suppressions_, [&](const Suppression& rule) {
      return std::ranges::any_of(
          sides, [&](const Side& side) { return rule.matches(kind.name, side.site->call, sites_.frames(side.site)); });
    });
    finding = {.number = findings_.size(), .kind = &kind, .message = message, .suppressed = suppressed};
    announce(finding, sides, places);
  }
  ++finding.count;
  // A process that is killed still leaves a count within a factor of two.
  if (std::has_single_bit(finding.count) && finding.count > 1) log_count(finding);
}

void Reporter::announce(const Finding& finding, const std::vector<Side>& sides, const std::string& places) {
  const Kind& kind = *finding.kind;
  const std::string text =
      fmt::format("foothill: {} [{}] {}\n{}  fix: {}\n", severity(kind), kind.name, finding.message, places, kind.fix);
  if (!finding.suppressed) std::fputs(text.c_str(), stderr);
  nlohmann::json calls = nlohmann::json::array();
  for (const Side& side : sides) {
    nlohmann::json stack = nlohmann::json::array();
    for (const StackFrame& frame : sites_.frames(side.site)) {
      stack.push_back(
          {{"function", frame.function}, {"file", frame.file}, {"line", frame.line}, {"module", frame.module}});
    }
    calls.push_back({{"call", side.site->call}, {"stack", stack}});
  }
  append(log_, {{"process", process_},
                {"number", finding.number},
                {"pid", getpid()},
                {"severity", severity(kind)},
                {"kind", kind.name},
                {"message", finding.message},
                {"fix", kind.fix},
                {"calls", calls},
                {"suppressed", finding.suppressed},
                {"text", text},
                {"printed_to", error_destination()},
                {"count", 1}});
}

void Reporter::log_count(const Finding& finding) {
  append(log_, {{"process", process_}, {"number", finding.number}, {"count", finding.count}});
}

void Reporter::flush() {
  for (auto& [key, finding] : findings_) {
    if (finding.count <= finding.count_told) continue;
    finding.count_told = finding.count;
    log_count(finding);
    if (finding.suppressed) continue;
    std::fputs(
        fmt::format("foothill: seen {} times: [{}] {}\n", finding.count, finding.kind->name, finding.message).c_str(),
        stderr);
  }
}

}  // namespace foothill::check
