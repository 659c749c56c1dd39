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

// Of a long run of frames in one library or package, the middle is left out.
std::string lines_of(std::vector<StackFrame> frames) {
  constexpr ptrdiff_t kShownAtEachEnd = 2;
  const auto library_of = [](const StackFrame& frame) {
    const size_t packages = frame.file.find("-packages/");
    if (packages != std::string::npos)
      return frame.file.substr(0, frame.file.find('/', frame.file.find('/', packages) + 1));
    return frame.file.empty() ? frame.module : "";
  };
  std::erase_if(frames, [](const StackFrame& frame) { return frame.folded; });
  std::string text;
  for (auto first = frames.begin(); first != frames.end();) {
    const std::string library = library_of(*first);
    const auto last =
        std::find_if(first, frames.end(), [&](const StackFrame& frame) { return library_of(frame) != library; });
    const ptrdiff_t spare = last - first - 2 * kShownAtEachEnd;
    for (ptrdiff_t i = 0; i < last - first; ++i) {
      if (i == kShownAtEachEnd && spare > 1 && !library.empty()) {
        text += fmt::format("    ({} more)\n", spare);
        i += spare;
      }
      text += fmt::format("    {}\n", first[i].to_text());
    }
    first = last;
  }
  return text;
}

}  // namespace

std::string error_destination() {
  std::error_code closed;
  return std::filesystem::read_symlink("/proc/self/fd/2", closed);
}

nlohmann::json json_of(const StackFrame& frame) {
  return {{"function", frame.function}, {"file", frame.file}, {"line", frame.line}, {"module", frame.module}};
}

Reporter::Reporter(Sites& sites)
    : sites_(sites),
      logs_repeats_(!environment(kRepeatsVariable).empty()),
      process_(fmt::format("{}@{}", getpid(), std::chrono::steady_clock::now().time_since_epoch().count())) {
  if (const std::string path(environment(kSuppressVariable)); !path.empty()) suppressions_ = read_suppressions(path);
  if (const std::string path(environment(kLogVariable)); !path.empty()) log_.open(path, std::ios::app);
  log(nlohmann::json::object());
}

void Reporter::log(nlohmann::json record) {
  record["process"] = process_;
  // One write for each line, so that those of several processes don't mix.
  log_ << json_text(record) + '\n' << std::flush;
}

bool Reporter::report(const Kind& kind, const std::string& message, const std::vector<Side>& sides,
                      const std::string& subject) {
  Finding*& finding = by_sites_[{&kind, sides, subject}];
  if (finding == nullptr) finding = &finding_for(kind, message, sides, subject);
  ++finding->count;
  // A process that is killed still leaves a count within a factor of two.
  const bool logs = std::has_single_bit(finding->count) || (logs_repeats_ && finding->kind->is_error);
  if (logs && finding->count > 1) log_count(*finding);
  return !finding->suppressed;
}

Reporter::Finding& Reporter::finding_for(const Kind& kind, const std::string& message, const std::vector<Side>& sides,
                                         const std::string& subject) {
  const bool suppressed = is_suppressed(kind, sides);
  std::string key = subject + (suppressed ? "suppressed" : "");
  for (const Side& side : sides) {
    key += side.site->call;
    for (const StackFrame& frame : sites_.frames(side.site)) key += frame.folded ? "" : frame.to_text();
  }
  Finding& finding = findings_[{&kind, key}];
  if (finding.kind != nullptr) return finding;
  finding = {.number = findings_.size(), .kind = &kind, .message = message, .suppressed = suppressed};
  announce(finding, sides);
  return finding;
}

bool Reporter::is_suppressed(const Kind& kind, const std::vector<Side>& sides) {
  bool suppressed = false;
  for (const Suppression& rule : suppressions_) {
    const auto matches = [&](const Side& side) { return rule.matches(side.site->call, sites_.frames(side.site)); };
    if (!rule.is_for(kind.name) || std::ranges::none_of(sides, matches)) continue;
    log({{"rule", rule.line}});
    suppressed = true;
  }
  return suppressed;
}

void Reporter::announce(const Finding& finding, const std::vector<Side>& sides) {
  std::string places;
  for (const Side& side : sides) {
    places += fmt::format("  {} {} {}\n{}", side.site->call, side.verb, side.site->near != nullptr ? "near" : "at",
                          lines_of(sites_.frames(side.site)));
  }
  const Kind& kind = *finding.kind;
  const std::string text =
      fmt::format("foothill: {} [{}] {}\n{}  fix: {}\n", severity(kind), kind.name, finding.message, places, kind.fix);
  if (!finding.suppressed) std::fputs(text.c_str(), stderr);
  nlohmann::json calls = nlohmann::json::array();
  for (const Side& side : sides) {
    nlohmann::json stack = nlohmann::json::array();
    for (const StackFrame& frame : sites_.frames(side.site)) {
      if (!frame.folded) stack.push_back(json_of(frame));
    }
    calls.push_back({{"call", side.site->call}, {"stack", stack}});
  }
  log({{"number", finding.number},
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

void Reporter::log_count(const Finding& finding) { log({{"number", finding.number}, {"count", finding.count}}); }

void Reporter::flush() {
  for (auto& [key, finding] : findings_) {
    if (finding.count <= finding.count_told) continue;
    finding.count_told = finding.count;
    if (!logs_repeats_) log_count(finding);
    if (finding.suppressed) continue;
    std::fputs(
        fmt::format("foothill: seen {} times: [{}] {}\n", finding.count, finding.kind->name, finding.message).c_str(),
        stderr);
  }
}

}  // namespace foothill::check
