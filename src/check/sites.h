// Where in the user's program a call was made.
#pragma once

#include <map>
#include <optional>

#include "check/python.h"
#include "check/symbols.h"

namespace foothill::check {

struct Site {
  const char* call;  // the acl function
  const NativeStack* native;
  const PythonStack* python;          // or null
  const PythonStack* near = nullptr;  // if that has no line of the user's: where some thread last called Foothill

  auto operator<=>(const Site&) const = default;
};

// The one frame of a stack that the user can best act on.
struct UsersLine {
  StackFrame frame{};
  std::optional<StackFrame> through{};  // where a library made the call on that line's behalf
};

// Taking a stack is cheap. Symbols are looked up only for a report.
class Sites {
 public:
  // The result lives as long as this does, and is the same object for the same place.
  //
  // A framework's own threads run no Python, or only the framework's. With none, the site takes its Python frames from
  // `origin`, if that is not null and has some. Failing that, it is near the latest call from the user's Python.
  const Site* here(const char* call, const NativeStack* native, const Site* origin);
  // Innermost first: the native frames, and then Python's.
  const std::vector<StackFrame>& frames(const Site* site);
  // Under Python it looks up no symbols.
  UsersLine users_line(const Site* site);

 private:
  std::map<Site, std::optional<std::vector<StackFrame>>> sites_;
  const PythonStack* latest_python_ = nullptr;  // once there has been one of the user's, only those count
  Symbols symbols_;
};

}  // namespace foothill::check
