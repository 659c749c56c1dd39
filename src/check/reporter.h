// Tells the user about findings: on standard error, and in a log that `foothill check` reads.
#pragma once

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "check/kinds.h"
#include "check/sites.h"
#include "check/suppressions.h"

namespace foothill::check {

// How the command hands its options to every process below it.
inline constexpr const char* kLogVariable = "FOOTHILL_CHECK_LOG";
// For the pytest plug-in, which has to know in which test each repeat of an error came.
inline constexpr const char* kRepeatsVariable = "FOOTHILL_CHECK_LOG_REPEATS";
inline constexpr const char* kSuppressVariable = "FOOTHILL_SUPPRESS";

// Names the file, pipe or terminal that this process's standard error leads to.
std::string error_destination();

struct Side {
  const Site* site;
  const char* verb;  // such as "was queued"

  auto operator<=>(const Side&) const = default;
};

class Reporter {
 public:
  explicit Reporter(Sites& sites);

  // A repeat from the same lines is only counted. Returns false if the finding is suppressed.
  bool report(Mistake mistake, const std::string& message, const std::vector<Side>& sides);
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

  Finding& finding_for(Mistake mistake, const std::string& message, const std::vector<Side>& sides);
  bool is_suppressed(const Kind& kind, const std::vector<Side>& sides);
  void announce(const Finding& finding, const std::vector<Side>& sides);
  void log_count(const Finding& finding);

  Sites& sites_;
  std::vector<Suppression> suppressions_;
  std::ofstream log_;
  bool logs_repeats_ = false;
  std::string process_;
  std::map<std::pair<Mistake, std::string>, Finding> findings_;  // by the text of their frames
  std::map<std::pair<Mistake, std::vector<Side>>, Finding*> by_sites_;
};

}  // namespace foothill::check
