#include "check/suppressions.h"

#include <fnmatch.h>

#include <algorithm>

#include "check/kinds.h"
#include "core/table_text.h"
#include "core/text_file.h"

namespace foothill::check {
namespace {

// A # starts a comment at the start of a line or after a blank. Elsewhere it is part of a name, as in {lambda()#1}.
std::string_view without_comment(std::string_view line) {
  return line.starts_with('#') ? "" : line.substr(0, std::min(line.find(" #"), line.find("\t#")));
}

Suppression parse_rule(std::string_view rule, std::string_view origin, int line) {
  const size_t colon = rule.find(':');
  const std::string_view kind = trimmed(rule.substr(0, colon));
  const std::string_view pattern = colon == std::string_view::npos ? "*" : trimmed(rule.substr(colon + 1));
  if (rule.find('\0') != std::string_view::npos)
    fail(ACL_ERROR_PARSE_FILE, "{}:{}: the line holds a zero byte; save the file as UTF-8", origin, line);
  if (kind != "*" && std::ranges::find(kKinds, kind, &Kind::name) == kKinds.end()) {
    std::string known;
    for (const Kind& each : kKinds) known.append(each.name).append(", ");
    fail(ACL_ERROR_PARSE_FILE, "{}:{}: \"{}\" is no kind of finding; write KIND or KIND:PATTERN, with one of {}or *",
         origin, line, kind, known);
  }
  if (pattern.empty()) fail(ACL_ERROR_PARSE_FILE, "{}:{}: no pattern follows the colon", origin, line);
  return {std::string(kind), std::string(pattern), line};
}

}  // namespace

bool Suppression::matches(const char* call, const std::vector<StackFrame>& frames) const {
  const auto fits = [&](const std::string& name) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; };
  // Any number of leading folders may be left out.
  const auto fits_path = [&](const std::string& path) {
    return fits(path) || fnmatch(("*/" + pattern).c_str(), path.c_str(), 0) == 0;
  };
  const auto fits_frame = [&](const StackFrame& frame) {
    return fits(frame.function) || fits(frame.function.substr(0, frame.function.rfind('('))) || fits(frame.module) ||
           fits_path(frame.file) || fits_path(fmt::format("{}:{}", frame.file, frame.line));
  };
  return fits(call) || std::ranges::any_of(frames, fits_frame);
}

std::vector<Suppression> parse_suppressions(std::string_view text, std::string_view origin) {
  std::vector<Suppression> rules;
  int number = 0;
  for (const std::string_view line : lines_in(text)) {
    ++number;
    if (const std::string_view rule = trimmed(without_comment(line)); !rule.empty())
      rules.push_back(parse_rule(rule, origin, number));
  }
  return rules;
}

std::vector<Suppression> read_suppressions(const std::string& path) {
  return parse_suppressions(read_text_file(path), path);
}

}  // namespace foothill::check
