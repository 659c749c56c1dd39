#include "check/sites.h"

#include <algorithm>

namespace foothill::check {

const Site* Sites::here(const char* call, const NativeStack* native, const Site* origin) {
  Site site{call, native, python_stack()};
  if (site.python != nullptr) {
    latest_python_ = site.python;
  } else if (origin != nullptr && origin->python != nullptr) {
    site = {call, native, origin->python, origin->is_near};
  } else if (python_is_running()) {
    site = {call, native, latest_python_, latest_python_ != nullptr};
  }
  return &sites_.try_emplace(site).first->first;
}

const std::vector<StackFrame>& Sites::frames(const Site* site) {
  std::optional<std::vector<StackFrame>>& frames = sites_.at(*site);
  if (frames) return *frames;
  frames = symbols_.frames_of(*site->native);
  if (site->python != nullptr) {
    // What starts a framework's thread.
    for (StackFrame& frame : *frames) frame.folded = frame.folded || frame.module.starts_with("libc.so");
    for (const StackFrame* frame : *site->python) frames->push_back(*frame);
  }
  if (std::ranges::all_of(*frames, &StackFrame::folded)) {
    for (StackFrame& frame : *frames) frame.folded = false;
  }
  return *frames;
}

}  // namespace foothill::check
