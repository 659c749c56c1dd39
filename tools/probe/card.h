// One device of the loaded libraries, on which calls are tried.
#pragma once

#include <string>
#include <vector>

#include "acl/acl_rt.h"
#include "call.h"
#include "core/profile.h"
#include "libraries.h"

namespace foothill::probe {

struct Identity {
  std::string chip{};
  std::string toolkit{};
  bool is_foothill = false;
  std::vector<std::string> libraries{};
};

struct Attempt {
  Outcome outcome{};
  int code = 0;
  std::string message{};
  bool spoils_process = false;         // what it does afterwards cannot be trusted
  std::vector<std::string> outputs{};  // the bytes of each tensor that was written
};

// Each of its functions may throw RuntimeFailure.
class Card {
 public:
  explicit Card(int device);

  Identity identity() const;
  Attempt attempt(const Call& call) const;
  void finish() const;

 private:
  Libraries libraries_;
  int device_;
  aclrtStream stream_ = nullptr;
};

}  // namespace foothill::probe
