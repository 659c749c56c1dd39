#include "check/symbols.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>

#include "check/python.h"
#include "core/threads.h"

namespace foothill::check {
namespace {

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

bool is_own(std::string_view module) {
  constexpr std::array kOwn{"libfoothill_core.so", "libascendcl.so", "libnnopbase.so",
                            "libopapi.so",         "libhccl.so",     "libhcomm.so"};
  return std::ranges::find(kOwn, module) != kOwn.end();
}

bool is_framework(std::string_view module) {
  constexpr std::array kPrefixes{"libtorch", "libc10", "libop_plugin", "libffi", "_ctypes", "libstdc++"};
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return module.starts_with(prefix); });
}

Dl_info module_at(const void* address) {
  Dl_info info{.dli_fname = "", .dli_fbase = nullptr, .dli_sname = nullptr, .dli_saddr = nullptr};
  dladdr(address, &info);
  return info;
}

}  // namespace

std::string calling_module(const NativeStack& stack) {
  // dladdr searches all of a library's symbols.
  static auto& known = *new std::map<const void*, std::string>;
  for (const void* address : stack) {
    const auto [module, is_new] = known.try_emplace(address);
    if (is_new) module->second = std::filesystem::path(module_at(address).dli_fname).filename();
    if (!is_own(module->second)) return module->second;
  }
  return "";
}

const StackFrame& Symbols::frame_at(const void* return_address) {
  const auto [found, is_new] = known_.try_emplace(return_address);
  StackFrame& frame = found->second;
  const Dwarf_Addr address = reinterpret_cast<uintptr_t>(return_address) - 1;
  Dwfl_Module* module = is_new ? dwfl_addrmodule(modules_, address) : nullptr;
  if (module == nullptr) return frame;
  Dwarf_Addr start = 0;
  frame.module =
      std::filesystem::path(dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr))
          .filename();
  frame.offset = address - start;
  frame.folded = is_framework(frame.module);
  if (is_own(frame.module)) return frame;
  frame.function = demangled(dwfl_module_addrname(module, address));
  add_source_line(module, address, frame);
  return frame;
}

std::vector<StackFrame> Symbols::frames_of(const NativeStack& stack) {
  std::vector<StackFrame> frames;
  // Reading a table of lines takes 150 KiB of stack.
  run_on_own_thread([&] {
    if (modules_ == nullptr) modules_ = dwfl_begin(&kLocalFiles);
    if (modules_ == nullptr) throw std::bad_alloc();
    // Libraries may have come and gone since the last report.
    if (!std::ranges::all_of(stack, [&](const void* address) { return known_.contains(address); })) {
      dwfl_report_begin(modules_);
      dwfl_linux_proc_report(modules_, getpid());
      dwfl_report_end(modules_, nullptr, nullptr);
    }
    const Dwfl_Module* python = dwfl_addrmodule(modules_, reinterpret_cast<uintptr_t>(python_code()));
    for (const void* address : stack) {
      if (python != nullptr && dwfl_addrmodule(modules_, reinterpret_cast<uintptr_t>(address)) == python) break;
      const StackFrame& frame = frame_at(address);
      if (frame.module.empty() || is_own(frame.module)) continue;
      frames.push_back(frame);
      if (frame.function == "main") break;
    }
  });
  return frames;
}

}  // namespace foothill::check
