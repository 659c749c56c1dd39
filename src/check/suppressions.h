// Suppression files: a rule on each line, `KIND` or `KIND:PATTERN`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "check/sites.h"

namespace foothill::check {

struct Suppression {
  std::string kind;  // or "*"
  std::string pattern;
  int line = 0;

  bool is_for(std::string_view finding_kind) const { return kind == "*" || kind == finding_kind; }
  // The pattern is a shell wildcard for the acl call, or for a frame's function, file, file:line or library.
  bool matches(const char* call, const std::vector<StackFrame>& frames) const;
};

// Both refuse a bad line, naming it and the cause. `origin` is for those messages.
std::vector<Suppression> parse_suppressions(std::string_view text, std::string_view origin);
std::vector<Suppression> read_suppressions(const std::string& path);

}  // namespace foothill::check
