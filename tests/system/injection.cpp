#include "injection.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

namespace foothill::test {
namespace {

std::atomic<long> countdown = -1;
std::atomic<bool> happened = false;
std::atomic<long> blocks = 0;

bool should_fail() {
  if (countdown-- != 0) return false;
  happened = true;
  return true;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

void* counted(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  ++blocks;
  return block;
}

}  // namespace

void fail_request(long number) {
  if (number >= 0) happened = false;
  countdown = number;
}
bool failure_happened() { return happened; }
long live_blocks() { return blocks; }

}  // namespace foothill::test

using namespace foothill::test;

void* operator new(size_t size) { return counted(should_fail() ? nullptr : std::malloc(size)); }
void* operator new(size_t size, std::align_val_t alignment) {
  return counted(aligned_alloc(static_cast<size_t>(alignment), size));
}

void operator delete(void* block) noexcept {
  if (block != nullptr) --blocks;
  std::free(block);
}
void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { operator delete(block); }
void operator delete(void* block, size_t /*size*/, std::align_val_t /*alignment*/) noexcept { operator delete(block); }

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return should_fail() ? nullptr : real<void*(size_t, size_t)>(__func__)(alignment, size);
}

int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  return should_fail() ? ENOMEM : real<int(void**, size_t, size_t)>(__func__)(block, alignment, size);
}

void* mmap(void* hint, size_t size, int protection, int flags, int file, off_t offset) noexcept {
  return should_fail()
             ? MAP_FAILED
             : real<void*(void*, size_t, int, int, int, off_t)>(__func__)(hint, size, protection, flags, file, offset);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
                   void* argument) noexcept {
  using Create = int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
  return should_fail() ? EAGAIN : real<Create>(__func__)(thread, attributes, start, argument);
}
