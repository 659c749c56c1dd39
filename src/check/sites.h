// Where in the user's program a call was made.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

struct Dwfl;

namespace foothill::check {

struct StackFrame {
  std::string function;  // empty without a symbol
  std::string file;      // empty without debug information
  int line = 0;
  std::string module;
  size_t offset = 0;

  std::string to_text() const;
};

struct Site {
  const char* call;  // the acl function
  std::vector<void*> stack;
  auto operator<=>(const Site&) const = default;
};

// Taking a stack is cheap. Symbols are looked up only for a report.
class Sites {
 public:
  // The result lives as long as this does, and is the same object for the same place.
  const Site* here(const char* call);
  // From the user's innermost frame out to main.
  const std::vector<StackFrame>& frames(const Site* site);

 private:
  std::vector<StackFrame> resolve(const Site& site);

  std::map<Site, std::optional<std::vector<StackFrame>>> sites_;
  Dwfl* modules_ = nullptr;
};

}  // namespace foothill::check
