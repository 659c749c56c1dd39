// Counts the GPUs. Only a started driver can, and once it has started no child of that process can use it. So a child
// that lives for nothing else does the counting.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <mutex>
#include <system_error>

#include "backend/backend.h"
#include "backend/cuda/libraries/driver.h"

namespace foothill {
namespace cuda {
namespace {

struct CountingCalls {
  [[noreturn]] static void fail(std::string_view call, int status) {
    foothill::fail(ACL_ERROR_RT_DRV_INTERNAL_ERROR, "the NVIDIA driver's {} failed with status {}", call, status);
  }

  Library library = load_driver();
  decltype(Driver::init) init{this};
  decltype(Driver::device_count) device_count{this};
};

// 0 if the driver does not start. The answer comes by a pipe, since the program may reap children by itself.
int count_in_child(const CountingCalls& driver) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) throw std::system_error(errno, std::system_category(), "pipe");
  int count = 0;
  const pid_t child = fork();
  if (child == 0) {
    if (driver.init.attempt(0) == 0) driver.device_count.attempt(&count);
    _exit(write(ends[1], &count, sizeof count) < 0 ? 1 : 0);
  }
  const int error = errno;
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  if (read(ends[0], &count, sizeof count) < 0) count = 0;
  for (const int end : ends) close(end);
  if (child < 0) throw std::system_error(error, std::system_category(), "fork");
  return count;
}

}  // namespace
}  // namespace cuda

int count_cuda_devices() {
  const cuda::CountingCalls driver;
  if (int count = 0; driver.device_count.attempt(&count) == 0 && count > 0) return count;  // It has started already.
  // Clients ask again and again, and the driver takes up to seconds to start.
  static constinit std::mutex mutex;
  static auto& counts = *new std::map<std::string, int>;
  const std::string visible(environment("CUDA_VISIBLE_DEVICES"));
  const std::lock_guard lock(mutex);
  if (counts[visible] == 0) counts[visible] = cuda::count_in_child(driver);
  // With no GPU a child has nothing to lose, and starting the driver here says what is wrong.
  return counts[visible] > 0 ? counts[visible] : cuda::Driver().devices;
}

}  // namespace foothill
