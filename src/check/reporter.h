// Tells the user about findings: on standard error, and in a log that `foothill check` reads.
#pragma once

#include <fstream>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <tuple>
#include <vector>

#include "check/kinds.h"
#include "check/sites.h"
#include "check/suppressions.h"

namespace foothill::check {

// How the command hands its options to every process below it.
inline constexpr const char* kLogVariable = "FOOTHILL_CHECK_LOG";
// For the pytest plug-in, which has to know in which test each repeat of an error came.
inline constexpr const char* kRepeatsVariable = "FOOTHILL_CHECK_LOG_REPEATS";
inline constexpr const char* kRequireProvenVariable = "FOOTHILL_CHECK_REQUIRE_PROVEN";
inline constexpr const char* kSuppressVariable = "FOOTHILL_SUPPRESS";

// Names the file, pipe or terminal that this process's standard error leads to.
std::string error_destination();

nlohmann::json json_of(const StackFrame& frame);

struct Side {
  const Site* site;
  const char* verb;  // such as "was queued"

  auto operator<=>(const Side&) const = default;
};

class Reporter {
 public:
  explicit Reporter(Sites& sites);

  // A repeat from the same lines is only counted, unless it has another `subject`. Returns false if the finding is
  // suppressed.
  bool report(const Kind& kind, const std::string& message, const std::vector<Side>& sides,
              const std::string& subject = "");
  bool is_suppressed(const Kind& kind, const std::vector<Side>& sides);
  bool has_log() const { return log_.is_open(); }
  // It is in the file when this returns, so a process that is killed loses nothing.
  void log(nlohmann::json record);
  // Tells of the repeats so far.
  void flush();

 private:
  struct Finding {
    size_t number = 0;
    const Kind* kind = nullptr;
    std::string message;
    bool suppressed = false;
    size_t count = 0;
    size_t count_told = 1;
  };

  Finding& finding_for(const Kind& kind, const std::string& message, const std::vector<Side>& sides,
                       const std::string& subject);
  void announce(const Finding& finding, const std::vector<Side>& sides);
  void log_count(const Finding& finding);

  Sites& sites_;
  std::vector<Suppression> suppressions_;
  std::ofstream log_;
  bool logs_repeats_ = false;
  std::string process_;
  std::map<std::pair<const Kind*, std::string>, Finding> findings_;  // by their subject and the text of their frames
  std::map<std::tuple<const Kind*, std::vector<Side>, std::string>, Finding*> by_sites_;
};

}  // namespace foothill::check
