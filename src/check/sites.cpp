#include "check/sites.h"

#include <algorithm>
#include <array>

namespace foothill::check {
namespace {

bool has_unfolded(const PythonStack& stack) { return !std::ranges::all_of(stack, &StackFrame::folded); }

// An installed package, the standard library, a header's wrapper, or code without debug information.
bool is_library(const StackFrame& frame) {
  constexpr std::array kFolders{"-packages/", "/lib/python3", "/lib64/python3", "/include/c++/"};
  const std::string& file = frame.file;
  return file.empty() || file.ends_with(".h") || file.ends_with(".hpp") || frame.module.starts_with("libc.so") ||
         std::ranges::any_of(kFolders, [&](const char* folder) { return file.find(folder) != std::string::npos; });
}

UsersLine line_among(std::vector<StackFrame> frames) {
  if (!std::ranges::all_of(frames, &StackFrame::folded))
    std::erase_if(frames, [](const StackFrame& frame) { return frame.folded; });
  if (frames.empty()) return {};
  const auto own = std::ranges::find_if_not(frames, is_library);
  if (own == frames.begin() || own == frames.end()) return {.frame = frames.front()};
  return {.frame = *own, .through = frames.front()};
}

std::vector<StackFrame> python_frames(const Site& site) {
  std::vector<StackFrame> frames;
  for (const PythonStack* stack : {site.python, site.near}) {
    if (stack == nullptr) continue;
    for (const StackFrame* frame : *stack) frames.push_back(*frame);
  }
  return frames;
}

}  // namespace

const Site* Sites::here(const char* call, const NativeStack* native, const Site* origin) {
  Site site{call, native, python_stack()};
  if (site.python != nullptr) {
    if (!has_unfolded(*site.python) && latest_python_ != nullptr && has_unfolded(*latest_python_)) {
      site.near = latest_python_;
    } else {
      latest_python_ = site.python;
    }
  } else if (origin != nullptr && (origin->python != nullptr || origin->near != nullptr)) {
    site = {call, native, origin->python, origin->near};
  } else if (python_is_running()) {
    site.near = latest_python_;
  }
  return &sites_.try_emplace(site).first->first;
}

const std::vector<StackFrame>& Sites::frames(const Site* site) {
  std::optional<std::vector<StackFrame>>& frames = sites_.at(*site);
  if (frames) return *frames;
  frames = symbols_.frames_of(*site->native);
  if (const std::vector<StackFrame> python = python_frames(*site); !python.empty()) {
    // What starts a framework's thread.
    for (StackFrame& frame : *frames) frame.folded = frame.folded || frame.module.starts_with("libc.so");
    frames->insert(frames->end(), python.begin(), python.end());
  }
  if (std::ranges::all_of(*frames, &StackFrame::folded)) {
    for (StackFrame& frame : *frames) frame.folded = false;
  }
  return *frames;
}

UsersLine Sites::users_line(const Site* site) {
  const std::vector<StackFrame> python = python_frames(*site);
  return line_among(python.empty() ? frames(site) : python);
}

}  // namespace foothill::check
