#include "check/sites.h"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <execinfo.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <memory>

namespace foothill::check {
namespace {

constexpr int kDeepest = 20;
constexpr size_t kMostShown = 8;
constexpr std::array kOwnLibraries{"libfoothill_core.so", "libascendcl.so", "libnnopbase.so", "libopapi.so"};

// The standard search may ask a debuginfod server. This one looks only at files.
constexpr Dwfl_Callbacks kLocalFiles{dwfl_linux_proc_find_elf, dwfl_build_id_find_debuginfo, nullptr, nullptr};

std::string demangled(const char* symbol) {
  if (symbol == nullptr) return "";
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

// Goes through the units one by one, since clang writes no index of their addresses.
void add_source_line(Dwfl_Module* module, Dwarf_Addr address, StackFrame& frame) {
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    Dwarf_Line* line = dwarf_haspc(unit, address - bias) == 1 ? dwarf_getsrc_die(unit, address - bias) : nullptr;
    const char* file = line != nullptr ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
    if (file == nullptr) continue;
    frame.file = file;
    dwarf_lineno(line, &frame.line);
    return;
  }
}

}  // namespace

std::string StackFrame::to_text() const {
  const std::string place = file.empty() ? fmt::format("{}+{:#x}", module, offset) : fmt::format("{}:{}", file, line);
  return function.empty() ? place : fmt::format("{} in {}", place, function);
}

const Site* Sites::here(const char* call) {
  std::vector<void*> stack(kDeepest);
  stack.resize(backtrace(stack.data(), kDeepest));
  return &sites_.try_emplace({call, std::move(stack)}).first->first;
}

const std::vector<StackFrame>& Sites::frames(const Site* site) {
  std::optional<std::vector<StackFrame>>& frames = sites_.at(*site);
  if (!frames) frames = resolve(*site);
  return *frames;
}

std::vector<StackFrame> Sites::resolve(const Site& site) {
  if (modules_ == nullptr) modules_ = dwfl_begin(&kLocalFiles);
  if (modules_ == nullptr) throw std::bad_alloc();
  // Libraries may have come and gone since the last report.
  dwfl_report_begin(modules_);
  dwfl_linux_proc_report(modules_, getpid());
  dwfl_report_end(modules_, nullptr, nullptr);

  std::vector<StackFrame> frames;
  for (const void* return_address : site.stack) {
    const Dwarf_Addr address = reinterpret_cast<uintptr_t>(return_address) - 1;
    Dwfl_Module* module = dwfl_addrmodule(modules_, address);
    if (module == nullptr) continue;
    Dwarf_Addr start = 0;
    const std::filesystem::path path =
        dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
    StackFrame frame{.function = {}, .file = {}, .module = path.filename(), .offset = address - start};
    if (std::ranges::find(kOwnLibraries, frame.module) != kOwnLibraries.end()) {
      frames.clear();
      continue;
    }
    frame.function = demangled(dwfl_module_addrname(module, address));
    add_source_line(module, address, frame);
    frames.push_back(std::move(frame));
    if (frames.back().function == "main" || frames.size() == kMostShown) break;
  }
  return frames;
}

}  // namespace foothill::check
