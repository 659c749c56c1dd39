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

UsersLine line_among(std::vector<StackFrame> frames, bool is_near) {
  if (!std::ranges::all_of(frames, &StackFrame::folded))
    std::erase_if(frames, [](const StackFrame& frame) { return frame.folded; });
  if (frames.empty()) return {};
  const auto own = std::ranges::find_if_not(frames, is_library);
  if (own == frames.begin() || own == frames.end()) return {.frame = frames.front(), .is_near = is_near};
  return {.frame = *own, .through = frames.front(), .is_near = is_near};
}

}  // namespace

const Site* Sites::here(const char* call, const NativeStack* native, const Site* origin) {
  Site site{call, native, python_stack()};
  if (site.python != nullptr) {
    latest_python_ = site.python;
    if (has_unfolded(*site.python)) latest_unfolded_ = site.python;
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

UsersLine Sites::users_line(const Site* site) {
  if (site->python == nullptr) return line_among(frames(site), false);
  // A framework's own thread may run Python too, such as the backward half of a function that the framework defines.
  const bool borrows = !has_unfolded(*site->python) && latest_unfolded_ != nullptr;
  std::vector<StackFrame> python;
  for (const StackFrame* frame : *(borrows ? latest_unfolded_ : site->python)) python.push_back(*frame);
  return line_among(std::move(python), site->is_near || borrows);
}

}  // namespace foothill::check
