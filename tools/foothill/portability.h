// The portability report: how many of a run's operator calls are known to run on the chosen chip, and which are not.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <tuple>

#include "core/evidence.h"

namespace foothill::tools {

// An operator with its tensors' types, and all that the processes have logged of it on one chip.
struct DistinctCall {
  // Whether it is suppressed, whether it has no note, the file, the line, the function, the library and the note's
  // wording. So the places that matter most come first.
  using PlaceKey = std::tuple<bool, bool, std::string, int, std::string, std::string, std::string>;

  Evidence evidence = Evidence::kProfile;     // the weakest that any use had
  std::map<PlaceKey, nlohmann::json> places;  // where it was unproven, and why
};

class PortabilityReport {
 public:
  // Takes a record of check mode's log. Returns false if it is about something else.
  bool add(const nlohmann::json& record);

  // A screenful at most for each chip, and empty if no operator was called. `json_option` is how the user gets the
  // rest.
  std::string text(std::string_view json_option) const;
  nlohmann::json to_json() const;

  using Calls = std::map<std::pair<std::string, std::string>, DistinctCall>;  // by operator and types

 private:
  std::map<std::string, Calls> chips_;
};

}  // namespace foothill::tools
