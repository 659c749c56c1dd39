// Foothill's own threads, and care for the program's.
#pragma once

#include <pthread.h>

#include <functional>
#include <thread>

namespace foothill {

// The thread takes none of the signals that are sent to the process, since the program may have blocked them to wait
// for them. It may run on all of usable_processors(), even if its creator is bound to one.
std::thread start_thread(std::function<void()> work);
// For work that needs more stack than the caller may have. Passes on what it throws.
void run_on_own_thread(const std::function<void()>& work);

cpu_set_t usable_processors();

// Whether the calling thread has stack enough left to run tasks and compile kernels.
bool has_ample_stack();

// While it lives, a request to cancel this thread waits.
class NoCancellation {
 public:
  NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  ~NoCancellation() { pthread_setcancelstate(before_, nullptr); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace foothill
