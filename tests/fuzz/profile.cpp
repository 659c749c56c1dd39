// Any text is refused with its line, or gives a profile that is written and read again unchanged.
#include "core/profile.h"

#include <cstdlib>

#include "core/error.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using foothill::Profile;
  const std::string head = foothill::head_of({.chip = "a chip"});
  for (const std::string& start : {std::string(), head, head + "aclnnAdd,FLOAT,refused,161002,unchecked,"}) {
    Profile profile;
    try {
      profile = Profile::parse(start + std::string(data, size), "file");
    } catch (const foothill::Error& error) {
      if (!std::string_view(error.what()).starts_with("file:")) std::abort();
      continue;
    }
    std::string again = head;
    for (const auto& [key, trial] : profile.trials) again += line_of(trial);
    if (Profile::parse(again, "file").trials != profile.trials) std::abort();
  }
  return 0;
}
