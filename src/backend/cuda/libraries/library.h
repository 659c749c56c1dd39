// Libraries that are loaded at run time, so that one binary serves machines with and without them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace foothill::cuda {

// Where a library of the toolkit may be, in the order to try, for a driver of this version: on the loader's path, in
// the toolkit's folder, and in NVIDIA's Python wheels. `name` is as in libNAME.so, and `wheel` is its folder there.
std::vector<std::string> toolkit_files(std::string_view name, std::string_view wheel, int driver_version);

// It is never unloaded: NVIDIA's libraries keep threads and exit handlers.
class Library {
 public:
  // Opens the first of `files` that loads. `what` and `remedy` are for messages.
  Library(std::span<const std::string> files, std::string_view what, std::string_view remedy);

  // `older` is a name that serves as well, or null.
  void* find(const char* name, const char* older) const;
  // The file that it was loaded from.
  std::filesystem::path file() const;

 private:
  void* handle_ = nullptr;
  std::string_view what_;
  std::string_view remedy_;
};

template <size_t Size>
struct Name {
  constexpr Name(const char (&name)[Size]) { std::copy_n(name, Size, text); }  // NOLINT(google-explicit-constructor)
  char text[Size]{};
};

// A function of a library whose calls return 0 for success. Its name and parameters are part of its type, so that the
// tests can compare them with the library's header at compile time.
template <Name Symbol, class... Parameters>
class Function {
 public:
  static constexpr std::string_view kName = Symbol.text;
  using Signature = int(Parameters...);

  // `Api` has a `library`, and a `fail(call, status)` that throws.
  template <class Api>
  Function(const Api* api, const char* older = nullptr)  // NOLINT(google-explicit-constructor)
      : function_(reinterpret_cast<Signature*>(api->library.find(Symbol.text, older))),
        api_(api),
        fail_([](const void* owner, int status) { static_cast<const Api*>(owner)->fail(kName, status); }) {}
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  void operator()(Parameters... arguments) const { check(attempt(arguments...)); }
  int attempt(Parameters... arguments) const noexcept { return function_(arguments...); }
  void check(int status) const {
    if (status != 0) fail_(api_, status);
  }

 private:
  Signature* function_;
  const void* api_;
  void (*fail_)(const void*, int);
};

}  // namespace foothill::cuda
