#include "core/table_text.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace foothill {

std::vector<std::string_view> lines_in(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t length = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, length));
    text.remove_prefix(length);
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

std::string_view trimmed(std::string_view text, std::string_view padding) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::optional<std::vector<std::string>> cells_in(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool in_quotes = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == separator && !in_quotes) {
      cells.emplace_back();
    } else if (line[i] != '"' || (!in_quotes && !trimmed(cells.back()).empty())) {
      cells.back() += line[i];
    } else if (in_quotes && line.substr(i).starts_with(R"("")")) {
      cells.back() += line[i++];
    } else {
      in_quotes = !in_quotes;
    }
  }
  if (in_quotes) return std::nullopt;
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  return cells;
}

std::string quoted_cell(std::string_view text) {
  std::string cell = "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::optional<int> integer_in(std::string_view cell) {
  for (const std::string_view no_fraction : {".0", ",0", ".00", ",00"}) {
    if (cell.ends_with(no_fraction)) cell.remove_suffix(no_fraction.size());
  }
  std::string digits(cell);
  for (const std::string_view mark : {",", ".", " ", "'", "\u00A0", "\u202F"}) {
    // A mark between thousands has three digits after it, and then a mark that was already taken out.
    for (size_t after = 3; digits.size() > after + mark.size(); after += 3) {
      const size_t place = digits.size() - after - mark.size();
      if (digits.compare(place, mark.size(), mark) != 0) break;
      digits.erase(place, mark.size());
    }
  }
  int number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(number) : std::nullopt;
}

}  // namespace foothill
