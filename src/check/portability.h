// Logs which operator calls are known to run on the chosen chip. The `foothill` command makes its report of that.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "check/reporter.h"
#include "core/evidence.h"

namespace foothill::check {

class Portability {
 public:
  Portability(Sites& sites, Reporter& reporter);

  // `note` says why this use of the call is not portable, or is empty. Returns whether that made an error.
  bool add(std::string_view chip, const Proof& proof, const std::string& note, const Site* site);

 private:
  // The operator's function, the evidence, the types and the chip.
  using Call = std::tuple<const void*, Evidence, std::string, std::string>;
  // Where a call was unproven, by the note's wording.
  using Doubts = std::set<std::pair<const Site*, std::string>>;

  void log_doubt(std::string_view chip, const Proof& proof, const std::string& note, const Site* site);

  Sites& sites_;
  Reporter& reporter_;
  bool requires_proof_;
  std::map<Call, Doubts, std::less<>> calls_;
  std::set<std::string> logged_;  // since many stacks come to one line of the user's
};

}  // namespace foothill::check
