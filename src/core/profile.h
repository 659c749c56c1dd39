// What one card did with each operator in each data type, and the file that keeps it. docs/cards.md gives the format.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/dtype.h"

namespace foothill {

enum class Outcome : uint8_t {
  kRan,
  kRefused,  // in phase one
  kFailed,   // in phase two, or at the synchronise
  kMissing,  // the library has no such function
  kCrashed,
  kTimedOut,
};
// Beside Foothill's.
enum class Values : uint8_t { kUnchecked, kAgree, kDiffer };

std::string_view name_of(Outcome outcome);
std::string_view name_of(Values values);

struct Trial {
  std::string op{};  // "aclnnAdd"
  DType type{};      // of the operator's subject
  Outcome outcome{};
  int code = 0;  // not 0 if it was refused or failed
  Values values{};
  std::string message{};

  bool operator==(const Trial&) const = default;
};

// How a file's table is written. A spreadsheet may have saved it with another separator, and the user's own columns.
struct TableLayout {
  // `values` is never empty, so a line that was cut short in its code is noticed.
  std::vector<std::string> columns{"operator", "type", "outcome", "code", "values", "message"};
  char separator = ',';
  std::string line_end = "\n";
  bool lacks_last_line_end = false;
};

// All the text of one that was read is printable ASCII.
struct Profile {
  std::string chip{};
  std::string toolkit{};
  std::map<std::pair<std::string, DType>, Trial> trials{};
  TableLayout layout{};
  uint64_t digest = 0;  // of the file

  // These refuse a damaged or newer file, with the line. `origin` is for that message.
  static Profile read(const std::string& path);
  static Profile parse(std::string_view text, const std::string& origin);

  // Null if it was not tried.
  const Trial* find(const std::string& op, DType type) const;
};

// A file is the head, and then a line for each trial, in any order.
std::string head_of(const Profile& profile);
std::string line_of(const Trial& trial, const TableLayout& layout = {});
// As the file holds it: one line of printable ASCII and bounded length, which no spreadsheet takes for a formula.
std::string plain_text(std::string_view text);

}  // namespace foothill
