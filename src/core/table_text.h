// Tables in text, as spreadsheets and editors save them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace foothill {

inline constexpr std::string_view kCellSeparators = ",;\t|";

// They may end in LF, CR LF or CR.
std::vector<std::string_view> lines_in(std::string_view text);
std::string_view trimmed(std::string_view text, std::string_view padding = " \t");
std::string lower_case(std::string_view text);

// Without their quotes and padding. Empty if a quote is left open.
std::optional<std::vector<std::string>> cells_in(std::string_view line, char separator);
std::string quoted_cell(std::string_view text);
// Also as a spreadsheet shows it: "161,002", "161 002" or "161002.00".
std::optional<int> integer_in(std::string_view cell);

}  // namespace foothill
