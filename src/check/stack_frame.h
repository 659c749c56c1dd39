#pragma once

#include <fmt/format.h>

#include <string>

namespace foothill::check {

struct StackFrame {
  std::string function{};  // empty without a symbol
  std::string file{};      // empty without debug information
  int line = 0;
  std::string module{};
  size_t offset = 0;
  bool folded = false;  // it belongs to Python or to PyTorch, and says nothing about the user's code

  std::string to_text() const {
    const std::string place = file.empty() ? fmt::format("{}+{:#x}", module, offset) : fmt::format("{}:{}", file, line);
    return function.empty() ? place : fmt::format("{} in {}", place, function);
  }
};

}  // namespace foothill::check
