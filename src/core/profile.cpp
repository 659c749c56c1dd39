#include "core/profile.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "core/error.h"
#include "core/table_text.h"
#include "core/text_file.h"

namespace foothill {
namespace {

constexpr int kProfileFormat = 1;
constexpr std::string_view kFormatKey = "foothill-profile";
constexpr size_t kLargestProfileMebibytes = 32;
constexpr size_t kLongestPlainText = 600;
constexpr size_t kMostLinesInACell = 100;

constexpr auto kOutcomeNames =
    std::to_array<std::string_view>({"ran", "refused", "failed", "missing", "crashed", "timed-out"});
constexpr auto kValuesNames = std::to_array<std::string_view>({"unchecked", "agree", "differ"});

class ProfileReader {
 public:
  ProfileReader(std::string_view text, std::string origin) : lines_(lines_in(text)), origin_(std::move(origin)) {
    if (text.find("\r\n") != std::string::npos) profile_.layout.line_end = "\r\n";
    profile_.layout.lacks_last_line_end = !text.ends_with('\n') && !text.ends_with('\r');
    profile_.digest = std::hash<std::string_view>()(text);
  }

  Profile read() {
    read_head();
    while (++line_ < lines_.size()) {
      read_row();
      if (!std::ranges::all_of(cells_, &std::string::empty)) add(trial());
    }
    return std::move(profile_);
  }

 private:
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    fail(ACL_ERROR_INVALID_FILE, "{}:{}: {}", origin_, line_ + 1, fmt::format(format, std::forward<Args>(args)...));
  }

  // Each fact is one cell, "key: value", so that a spreadsheet takes none for a date. Other lines are the user's.
  void read_head() {
    bool has_format = false;
    for (; line_ < lines_.size(); ++line_) {
      const std::string_view line = trimmed(lines_[line_], std::string(kCellSeparators) + "\" ");
      const size_t colon = std::min(line.find(':'), line.size());
      const std::string key = lower_case(trimmed(line.substr(0, colon)));
      const std::string_view value = trimmed(line.substr(std::min(colon + 1, line.size())));
      if (key == kFormatKey) {
        require_format(value);
        has_format = true;
      } else if (key == "chip" || key == "toolkit") {
        (key == "chip" ? profile_.chip : profile_.toolkit) = plain_text(value);
      } else if (has_format && find_columns()) {
        if (profile_.chip.empty()) refuse("the table starts here, but no line before it gives \"chip: NAME\"");
        return;
      }
    }
    line_ = has_format ? line_ - 1 : 0;
    if (has_format)
      refuse("the file ends with no line that names the columns {}", fmt::join(TableLayout().columns, ", "));
    refuse("this is no profile, which is UTF-8 text that starts with \"{}: {}\"", kFormatKey, kProfileFormat);
  }

  void require_format(std::string_view value) const {
    const int format = integer_in(value).value_or(0);
    if (format < 1) refuse("the format is \"{}\", but it must be a number such as 1", plain_text(value));
    if (format > kProfileFormat)
      refuse("the format is {}, but this Foothill reads only {}; use a newer one", format, kProfileFormat);
  }

  // False if this line does not name the columns.
  bool find_columns() {
    const std::vector<std::string> wanted = TableLayout().columns;
    for (const char separator : kCellSeparators) {
      const std::vector<std::string> names =
          cells_in(lower_case(lines_[line_]), separator).value_or(std::vector<std::string>());
      const auto is_absent = [&](const std::string& column) { return std::ranges::count(names, column) == 0; };
      if (std::ranges::count_if(wanted, is_absent) > std::ssize(wanted) / 2) continue;
      if (const auto absent = std::ranges::find_if(wanted, is_absent); absent != wanted.end())
        refuse("the column \"{}\" is missing", *absent);
      profile_.layout.columns = names;
      profile_.layout.separator = separator;
      return true;
    }
    return false;
  }

  // A cell in quotes may go on over lines, but not into an operator's: a lost quote would then hide that trial.
  void read_row() {
    std::string row(lines_[line_]);
    for (size_t last = line_;; row.append(" ").append(lines_[last])) {
      if (std::optional<std::vector<std::string>> cells = cells_in(row, profile_.layout.separator)) {
        cells_ = std::move(*cells);
        line_ = last;
        return;
      }
      ++last;
      if (last == lines_.size() || last - line_ == kMostLinesInACell || lines_[last].find("aclnn") != std::string::npos)
        refuse("a quote is not closed");
    }
  }

  std::string_view cell(std::string_view column) const {
    const std::vector<std::string>& columns = profile_.layout.columns;
    const auto place = static_cast<size_t>(std::ranges::find(columns, column) - columns.begin());
    return place < cells_.size() ? std::string_view(cells_[place]) : "";
  }

  [[noreturn]] void refuse_cell(std::string_view column, std::string_view wanted) const {
    refuse("{} is \"{}\", but it must be {}", column, plain_text(cell(column)), wanted);
  }

  template <class T>
  T choice(std::string_view column, std::span<const std::string_view> names) const {
    const auto found = std::ranges::find_if(names, [given = cell(column)](std::string_view name) {
      return std::ranges::equal(name, given,
                                [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
    });
    if (found == names.end()) refuse_cell(column, fmt::format("one of {}", fmt::join(names, ", ")));
    return static_cast<T>(found - names.begin());
  }

  Trial trial() const {
    std::array<std::string_view, kTypeCount> type_names;
    for (size_t t = 0; t < kTypeCount; ++t) type_names[t] = name_of(static_cast<DType>(t));
    const std::string_view op = cell("operator");
    const auto is_in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    if (!op.starts_with("acl") || !std::ranges::all_of(op, is_in_name))
      refuse_cell("operator", "a name such as aclnnAdd");
    const auto type = choice<DType>("type", type_names);
    const auto outcome = choice<Outcome>("outcome", kOutcomeNames);
    const std::optional<int> code = integer_in(cell("code"));
    if (!code) refuse_cell("code", "a whole number");
    if (*code == 0 && (outcome == Outcome::kRefused || outcome == Outcome::kFailed))
      refuse_cell("code", "the status of a call that did not run");
    return {std::string(op), type, outcome, *code, choice<Values>("values", kValuesNames), plain_text(cell("message"))};
  }

  void add(const Trial& trial) {
    const Trial& kept = profile_.trials.try_emplace({trial.op, trial.type}, trial).first->second;
    if (kept != trial) refuse("an earlier line says something else of {} in {}", trial.op, name_of(trial.type));
  }

  std::vector<std::string_view> lines_;
  std::string origin_;
  size_t line_ = 0;
  std::vector<std::string> cells_;
  Profile profile_;
};

}  // namespace

std::string_view name_of(Outcome outcome) { return kOutcomeNames[static_cast<size_t>(outcome)]; }
std::string_view name_of(Values values) { return kValuesNames[static_cast<size_t>(values)]; }

Profile Profile::read(const std::string& path) { return parse(read_text_file(path, kLargestProfileMebibytes), path); }

Profile Profile::parse(std::string_view text, const std::string& origin) { return ProfileReader(text, origin).read(); }

const Trial* Profile::find(const std::string& op, DType type) const {
  const auto found = trials.find({op, type});
  return found != trials.end() ? &found->second : nullptr;
}

std::string head_of(const Profile& profile) {
  // A spreadsheet would make a second cell of what follows a separator.
  const auto one_cell = [](std::string text) {
    const auto splits = [](char letter) { return letter == '"' || kCellSeparators.find(letter) != std::string::npos; };
    std::ranges::replace_if(text, splits, ' ');
    return plain_text(text);
  };
  return fmt::format("{}: {}\nchip: {}\ntoolkit: {}\n{}\n", kFormatKey, kProfileFormat, one_cell(profile.chip),
                     one_cell(profile.toolkit), fmt::join(TableLayout().columns, ","));
}

std::string line_of(const Trial& trial, const TableLayout& layout) {
  const std::string message = plain_text(trial.message);
  std::map<std::string, std::string> cells{{"operator", trial.op},
                                           {"type", std::string(name_of(trial.type))},
                                           {"outcome", std::string(name_of(trial.outcome))},
                                           {"code", fmt::to_string(trial.code)},
                                           {"values", std::string(name_of(trial.values))},
                                           {"message", message.empty() ? "" : quoted_cell(message)}};
  std::string line;
  for (const std::string& column : layout.columns) line += cells[column] + layout.separator;
  line.pop_back();
  return line + layout.line_end;
}

std::string plain_text(std::string_view text) {
  std::string plain;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte == ' ' || (byte >= '\t' && byte <= '\r')) {
      if (!plain.empty() && plain.back() != ' ') plain += ' ';
    } else if (byte < ' ' || byte > '~') {
      plain += fmt::format("\\x{:02x}", byte);
    } else {
      if (plain.empty() && std::string_view("=+-@").find(letter) != std::string::npos) plain += '\'';
      plain += letter;
    }
  }
  return std::string(trimmed(std::string_view(plain).substr(0, kLongestPlainText)));
}

}  // namespace foothill
