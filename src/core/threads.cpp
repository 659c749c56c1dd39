#include "core/threads.h"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <exception>
#include <vector>

#include "core/settings.h"

namespace foothill {
namespace {

// OpenMP binds the main thread to its first place, and then only it knows what the process was given.
void add_openmp_places(cpu_set_t& processors) {
  constexpr std::array kBinders{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  if (std::ranges::all_of(kBinders, [](const char* name) { return environment(name).empty(); })) return;
  for (const char* name : {"libgomp.so.1", "libomp.so", "libomp.so.5", "libiomp5.so"}) {
    void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    const auto places = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
    const auto size_of_place = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
    const auto list_place = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
    for (int place = 0; list_place != nullptr && place < places(); ++place) {
      std::vector<int> ids(size_of_place(place));
      list_place(place, ids.data());
      for (const int id : ids) CPU_SET(id, &processors);
    }
    dlclose(library);
  }
}

// A new thread starts with its creator's mask.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    // These are about the thread itself.
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGPROF}) sigdelset(&blocked, signal);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t before_{};
};

uintptr_t lowest_stack_address() {
  pthread_attr_t attributes;
  void* lowest = nullptr;
  size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest);
}

}  // namespace

cpu_set_t usable_processors() {
  cpu_set_t of_thread{};
  cpu_set_t processors{};
  sched_getaffinity(0, sizeof of_thread, &of_thread);
  sched_getaffinity(getpid(), sizeof processors, &processors);
  CPU_OR(&processors, &processors, &of_thread);
  add_openmp_places(processors);
  return processors;
}

std::thread start_thread(std::function<void()> work) {
  const cpu_set_t processors = usable_processors();
  const SignalsBlocked blocked;
  return std::thread([processors, work = std::move(work)] {
    sched_setaffinity(0, sizeof processors, &processors);
    work();
  });
}

void run_on_own_thread(const std::function<void()>& work) {
  std::exception_ptr failure;
  const NoCancellation no_cancellation;
  start_thread([&] {
    try {
      work();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
  }).join();
  if (failure) std::rethrow_exception(failure);
}

bool has_ample_stack() {
  constexpr intptr_t kAmple = 512 << 10;
  // A coroutine's stack is somewhere else, and of unknown size.
  constexpr intptr_t kLargestStack = intptr_t{1} << 32;
  thread_local const uintptr_t kLowest = lowest_stack_address();
  const auto left = static_cast<intptr_t>(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - kLowest);
  return left >= kAmple && left < kLargestStack;
}

}  // namespace foothill
