// Logs which operator calls are known to run on the chosen chip. The `foothill` command makes its report of that.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "check/reporter.h"
#include "core/evidence.h"

namespace foothill::check {

// One way in which a call is not portable.
struct Note {
  explicit Note(std::string message);

  std::string text;
  std::string wording;  // the text without its sizes and addresses, which may differ at each turn of a loop
};

class Portability {
 public:
  Portability(Sites& sites, Reporter& reporter);

  // `notes` are those of this use of the call. Returns whether it made an error.
  bool add(std::string_view chip, const Proof& proof, const std::vector<Note>& notes, const Site* site);

 private:
  // The operator's function, the evidence, the types and the chip.
  using Call = std::tuple<const void*, Evidence, std::string, std::string>;
  // Where a call was unproven, by the note's wording.
  using Doubts = std::set<std::pair<const Site*, std::string>>;

  // The note is empty for a call that only lacks evidence.
  bool add_doubt(Doubts& doubts, std::string_view chip, const Proof& proof, const Note& note, const Site* site);
  void log_doubt(std::string_view chip, const Proof& proof, const Note& note, const Site* site);

  Sites& sites_;
  Reporter& reporter_;
  bool requires_proof_;
  std::map<Call, Doubts, std::less<>> calls_;
  std::set<std::string> logged_;  // since many stacks come to one line of the user's
};

}  // namespace foothill::check
