// Programs that treat the library roughly, and must end well all the same.
//   harsh_caller exit-in-handler | small-stack | divide DIVISOR | kill
#include <pthread.h>
#include <sys/time.h>

#include <csignal>
#include <string_view>

#include "aclnnop/aclnn_div.h"
#include "aclnnop/aclnn_matmul.h"
#include "device.h"

namespace {

void divide(const Device& device, const Tensor& x, const Tensor& workspace, double divisor) {
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  CHECK_ACL(aclnnInplaceDivsGetWorkspaceSize(x, Scalar(divisor), &size, &executor));
  CHECK_ACL(aclnnInplaceDivs(workspace.data(), size, executor, device.stream()));
  CHECK_ACL(aclrtSynchronizeStream(device.stream()));
}

// With a bug for check mode to look up the lines of.
void* multiply_and_read_early(void* /*argument*/) {
  const Device device;
  const Tensor x({64, 64}, std::vector<float>(4096, 1));
  const Tensor out(ACL_FLOAT, {64, 64});
  const Tensor workspace(ACL_FLOAT, {1024});
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  CHECK_ACL(aclnnMatmulGetWorkspaceSize(x, x, out, 0, &size, &executor));
  CHECK_ACL(aclnnMatmul(workspace.data(), size, executor, device.stream()));
  float value = 0;
  CHECK_ACL(aclrtMemcpy(&value, sizeof value, out.data(), sizeof value, ACL_MEMCPY_DEVICE_TO_HOST));
  CHECK_ACL(aclrtSynchronizeStream(device.stream()));
  std::printf("product %g\n", value);
  return nullptr;
}

int on_small_stack() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::max<size_t>(48 << 10, PTHREAD_STACK_MIN));
  pthread_t thread{};
  return pthread_create(&thread, &attributes, multiply_and_read_early, nullptr) != 0 ||
         pthread_join(thread, nullptr) != 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view what = argc > 1 ? argv[1] : "";
  if (what == "small-stack") return on_small_stack();
  const Device device;
  const Tensor x({4}, {1, 2, 3, 4});
  const Tensor workspace(ACL_FLOAT, {1024});
  divide(device, x, workspace, argc > 2 ? std::atof(argv[2]) : 1);
  if (what == "kill") std::raise(SIGKILL);
  if (what == "exit-in-handler") {
    std::signal(SIGALRM, [](int) { std::exit(0); });  // NOLINT(bugprone-signal-handler)
    const itimerval soon{{}, {0, 3000}};
    setitimer(ITIMER_REAL, &soon, nullptr);
    for (;;) divide(device, x, workspace, 1);
  }
  std::puts("finished");
}
