// Any text gives rules that can be matched, or is refused with its line.
#include "check/suppressions.h"

#include "core/error.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
  static const std::vector<foothill::check::StackFrame> frames{{"step(int)", "/src/main.cpp", 12, "app"}};
  for (const auto& rule : foothill::check::parse_suppressions({data, size}, "input")) {
    if (rule.kind.empty() || rule.pattern.empty()) std::abort();
    rule.matches("aclrtMalloc", frames);
  }
  return 0;
} catch (const foothill::Error& error) {
  if (!std::string_view(error.what()).starts_with("input:")) std::abort();
  return 0;
}
