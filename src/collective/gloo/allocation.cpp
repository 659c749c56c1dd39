// With RTLD_DEEPBIND, Gloo would find the C library's allocator although the process uses another, such as tcmalloc,
// and free what that one gave. It finds these first, which go to the process's. Otherwise nothing reaches them.
#include <dlfcn.h>

#include <cstddef>
#include <cstdlib>

namespace {

template <class Function>
Function* of_process(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(nullptr, RTLD_LAZY), name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" void* malloc(size_t bytes) noexcept {
  static auto* const kReal = of_process<void*(size_t)>("malloc");
  return kReal(bytes);
}

extern "C" void* calloc(size_t count, size_t bytes) noexcept {
  static auto* const kReal = of_process<void*(size_t, size_t)>("calloc");
  return kReal(count, bytes);
}

extern "C" void* realloc(void* block, size_t bytes) noexcept {
  static auto* const kReal = of_process<void*(void*, size_t)>("realloc");
  return kReal(block, bytes);
}

extern "C" void free(void* block) noexcept {
  static auto* const kReal = of_process<void(void*)>("free");
  kReal(block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
