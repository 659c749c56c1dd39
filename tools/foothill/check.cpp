// `foothill check`: runs a program in check mode, and sums up what its processes found.
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "check/reporter.h"
#include "commands.h"
#include "core/json_text.h"
#include "portability.h"
#include "process.h"

namespace foothill::tools {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// Every process below the command appends to it.
class Log {
 public:
  Log() {
    const int file = mkstemp(path_.data());
    if (file < 0) throw std::system_error(errno, std::generic_category(), "cannot create " + path_);
    close(file);
  }
  ~Log() { unlink(path_.c_str()); }
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_ = fs::absolute(fs::temp_directory_path() / "foothill-check-XXXXXX");
};

struct Outcome {
  json findings = json::array();
  std::string unseen;        // the text of findings that were printed elsewhere, as under a test runner
  std::set<int> used_rules;  // by line
  PortabilityReport portability;
  size_t processes = 0;
  size_t errors = 0;
  size_t warnings = 0;
  size_t suppressed = 0;
};

// A record announces a process, gives an operator's call or a finding, updates a finding's count, or names a
// suppression that matched.
void read_log(const std::string& path, Outcome& outcome) {
  std::map<json, size_t> positions;
  std::ifstream log(path);
  for (std::string line; std::getline(log, line);) {
    json record = json::parse(line, nullptr, false);
    if (!record.is_object()) continue;  // cut short by the end of its process
    if (outcome.portability.add(record)) continue;
    const json key = json::array({record["process"], record["number"]});
    if (record.contains("rule")) {
      outcome.used_rules.insert(record["rule"].get<int>());
    } else if (key[1].is_null()) {
      ++outcome.processes;
    } else if (!record.contains("kind")) {
      if (positions.contains(key)) outcome.findings[positions[key]]["count"] = record["count"];
    } else if (record["suppressed"] == true) {
      ++outcome.suppressed;
    } else {
      ++(record["severity"] == "error" ? outcome.errors : outcome.warnings);
      if (record["printed_to"] != check::error_destination()) outcome.unseen += record.value("text", "");
      for (const char* internal : {"process", "number", "suppressed", "text", "printed_to"}) record.erase(internal);
      positions[key] = outcome.findings.size();
      outcome.findings.push_back(std::move(record));
    }
  }
}

std::string counted(size_t count, const char* one, const char* many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

void print_summary(const Outcome& outcome, int status) {
  std::string text =
      fmt::format("foothill: summary: {}, {} and {} suppressed, in {}", counted(outcome.errors, "error", "errors"),
                  counted(outcome.warnings, "warning", "warnings"), outcome.suppressed,
                  counted(outcome.processes, "process", "processes"));
  if (outcome.processes == 0)
    text = "foothill: summary: nothing was checked, since no process started Foothill's runtime";
  if (status != 0) text += fmt::format("; the command failed with status {}", status);
  fmt::print(stderr, "{}{}{}\n", outcome.unseen, outcome.portability.text("--json"), text);
}

void write_report(const std::string& path, const json& report) {
  if (path.empty() || std::ofstream(path) << json_text(report, 2) << '\n' << std::flush) return;
  throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

}  // namespace

int check_command(const Machine& machine, const CheckOptions& options, const std::vector<std::string>& command) {
  // Mistakes in the options come out before the program has run.
  require_command(command);
  std::vector<check::Suppression> rules;
  if (!options.suppress.empty()) {
    rules = check::read_suppressions(options.suppress);
    setenv(check::kSuppressVariable, fs::absolute(options.suppress).c_str(), 1);
  }
  export_variables(variables_of(machine));
  write_report(options.json, json::object());

  const Log log;
  setenv("FOOTHILL_CHECK", "1", 1);
  if (options.stop_at_error) setenv("FOOTHILL_STOP_AT_ERROR", "1", 1);
  if (options.stop_at_nan) setenv("FOOTHILL_STOP_AT_NAN", "1", 1);
  if (options.require_proven) setenv(check::kRequireProvenVariable, "1", 1);
  // PyTorch's plug-in then makes each call on the thread that runs the Python line behind it.
  setenv("TASK_QUEUE_ENABLE", "0", 0);
  setenv(check::kLogVariable, log.path().c_str(), 1);
  const int status = run_child(command);
  Outcome outcome;
  read_log(log.path(), outcome);
  json unused = json::array();
  for (const check::Suppression& rule : rules) {
    if (outcome.used_rules.contains(rule.line)) continue;
    unused.push_back(fmt::format("{}:{}", rule.kind, rule.pattern));
    fmt::print(stderr, "foothill: {}:{}: this suppression matched nothing\n", options.suppress, rule.line);
  }
  print_summary(outcome, status);
  write_report(options.json, {{"command", command},
                              {"status", status},
                              {"processes", outcome.processes},
                              {"errors", outcome.errors},
                              {"warnings", outcome.warnings},
                              {"suppressed", outcome.suppressed},
                              {"unused_suppressions", unused},
                              {"findings", outcome.findings},
                              {"portability", outcome.portability.to_json()}});
  if (status != 0) return status;
  if (options.fail_if_unchecked && outcome.processes == 0) return 1;
  return outcome.errors > 0 || (options.warnings_as_errors && outcome.warnings > 0) ? 1 : 0;
}

int portability_command(const std::string& folder, const std::string& json_path) {
  Outcome outcome;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) read_log(entry.path(), outcome);
  }
  write_report(json_path, {{"portability", outcome.portability.to_json()}});
  fmt::print("{}", outcome.portability.text("--foothill-json"));
  return 0;
}

}  // namespace foothill::tools
