// Distributions have fmt as a shared library alone, which a card's machine may lack. This file is compiled with fmt's
// definitions and without inlining, so it holds those that the rest of the program would take from that library.
#define FMT_HEADER_ONLY 1
#include <fmt/format.h>

namespace foothill::probe {

void use_fmt(std::FILE* file, fmt::string_view format, fmt::format_args arguments) {
  fmt::vprint(format, arguments);
  fmt::vprint(file, format, arguments);
  fmt::print(file, "{}", fmt::vformat(format, arguments));
}

}  // namespace foothill::probe
