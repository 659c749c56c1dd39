// PyTorch lets go of the interpreter's lock around an operator, and taking it back here could deadlock. A thread's own
// frames stand still while it is in a call, though. So they are read where they lie, as profilers do, with only those
// functions of the interpreter that change nothing.
#include "check/python.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <codecvt>
#include <cstdint>
#include <cstring>
#include <locale>
#include <map>
#include <set>

namespace foothill::check {
namespace {

constexpr int kAbsent = -1;
constexpr size_t kDeepestPython = 200;

// Offsets in CPython's structures on 64-bit Linux, from its headers.
struct Offsets {
  std::string_view version;
  int frame;        // in a thread's state
  int inner_frame;  // in what that points to
  int previous;     // these four in a frame
  int code;
  int instruction;
  int owner;
  int bytecode;  // these two in a code object, where the function's name follows the file's
  int file;
};

constexpr auto kOffsets = std::to_array<Offsets>({
    {"3.9.", 24, kAbsent, 24, 32, 104, kAbsent, kAbsent, 104},
    {"3.10.", 24, kAbsent, 24, 32, 96, kAbsent, kAbsent, 104},
    {"3.11.", 56, 8, 48, 32, 56, 69, 184, 112},
    {"3.12.", 56, 0, 8, 0, 56, 70, 192, 112},
    {"3.13.", 72, kAbsent, 8, 0, 56, 70, 200, 112},
    {"3.14.", 72, kAbsent, 8, 0, 56, 74, 208, 112},
});

using Object = const char*;

template <class T>
T field(Object object, int offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), object + offset, sizeof value);
  return value;
}

template <class Function>
Function* symbol(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

// Null for an unknown version, and for a free-threaded build, whose objects differ.
const Offsets* find_offsets() {
  const auto version = symbol<const char*()>("Py_GetVersion");
  if (version == nullptr || symbol<void()>("_Py_DecRefShared") != nullptr) return nullptr;
  const std::string_view text = version();
  const auto* found =
      std::ranges::find_if(kOffsets, [&](const Offsets& each) { return text.starts_with(each.version); });
  return found != kOffsets.end() ? found : nullptr;
}

struct Interpreter {
  int (*is_running)() = symbol<int()>("Py_IsInitialized");
  Object (*thread_state)() = symbol<Object()>("PyGILState_GetThisThreadState");
  int (*line_of_frame)(Object) = symbol<int(Object)>("PyFrame_GetLineNumber");
  int (*line_of_byte)(Object, int) = symbol<int(Object, int)>("PyCode_Addr2Line");
  ssize_t (*length_of)(Object) = symbol<ssize_t(Object)>("PyUnicode_GetLength");
  char32_t (*letter_of)(Object, ssize_t) = symbol<char32_t(Object, ssize_t)>("PyUnicode_ReadChar");
  const Offsets* offsets = find_offsets();
};

const Interpreter& interpreter() {
  static const Interpreter kFound;
  return kFound;
}

std::string text_of(Object string) {
  std::u32string letters;
  for (ssize_t i = 0; i < interpreter().length_of(string); ++i) letters += interpreter().letter_of(string, i);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  return std::wstring_convert<std::codecvt_utf8<char32_t>, char32_t>("?").to_bytes(letters);
#pragma GCC diagnostic pop
}

bool is_plumbing(std::string_view file) {
  constexpr std::array kPlaces{
      "-packages/torch/",   "-packages/torch_npu/", "-packages/triton/", "-packages/foothill_triton/",
      "-packages/_pytest/", "-packages/pytest/",    "-packages/pluggy/", "<frozen "};
  return std::ranges::any_of(kPlaces, [&](const char* place) { return file.find(place) != std::string_view::npos; });
}

// The first frame from this one outwards that has code, or null.
Object with_code(Object frame, const Offsets& at) {
  constexpr char kFirstOwnerWithoutCode = 3;
  while (frame != nullptr && at.owner != kAbsent && field<char>(frame, at.owner) >= kFirstOwnerWithoutCode)
    frame = field<Object>(frame, at.previous);
  return frame;
}

Object caller_of(Object frame, const Offsets& at) { return with_code(field<Object>(frame, at.previous), at); }

const StackFrame* describe(Object frame, const Offsets& at) {
  const auto* code = reinterpret_cast<Object>(field<uintptr_t>(frame, at.code) & ~uintptr_t{3});  // 3.14 tags it
  const auto* file = field<Object>(code, at.file);
  const auto* function = field<Object>(code, at.file + int{sizeof(Object)});
  const int instruction = at.bytecode == kAbsent
                              ? field<int>(frame, at.instruction)
                              : static_cast<int>(field<Object>(frame, at.instruction) - (code + at.bytecode));
  // The names are in the key since another code object may come to have the address of a dead one.
  static auto& by_address = *new std::map<std::tuple<Object, int, Object, Object>, const StackFrame*>;
  const StackFrame*& known = by_address[{code, instruction, file, function}];
  // What exec or an import runs dies at once, with its file's name, so the next often has all the same addresses.
  // The main script lasts.
  if (known != nullptr && (known->folded || known->function != "<module>" || caller_of(frame, at) == nullptr))
    return known;

  StackFrame described{.function = text_of(function), .file = text_of(file), .module = "python"};
  described.line =
      at.bytecode == kAbsent ? interpreter().line_of_frame(frame) : interpreter().line_of_byte(code, instruction);
  described.folded = is_plumbing(described.file);
  static auto& by_text = *new std::map<std::tuple<int, std::string, std::string>, StackFrame>;
  known = &by_text.try_emplace({described.line, described.function, described.file}, described).first->second;
  return known;
}

}  // namespace

bool python_is_running() { return interpreter().is_running != nullptr && interpreter().is_running() != 0; }

const void* python_code() { return reinterpret_cast<const void*>(interpreter().is_running); }

const PythonStack* python_stack() {
  const Object thread =
      python_is_running() && interpreter().offsets != nullptr ? interpreter().thread_state() : nullptr;
  if (thread == nullptr) return nullptr;
  const Offsets& at = *interpreter().offsets;
  const auto* frame = field<Object>(thread, at.frame);
  if (at.inner_frame != kAbsent) frame = field<Object>(frame, at.inner_frame);

  static auto& stack = *new PythonStack;
  stack.clear();
  for (frame = with_code(frame, at); frame != nullptr && stack.size() < kDeepestPython; frame = caller_of(frame, at))
    stack.push_back(describe(frame, at));
  static auto& all = *new std::set<PythonStack>;
  return stack.empty() ? nullptr : &*all.insert(stack).first;
}

}  // namespace foothill::check
