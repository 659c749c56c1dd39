// A real bug: the host reads a result without waiting for the stream. On a card that works whenever the work happens
// to be done in time. `foothill check -- ./early_read` finds it on every run, and with --fixed finds nothing.
#include <cstring>

#include "aclnnop/aclnn_mul.h"
#include "device.h"

int main(int argc, char** argv) {
  const bool fixed = argc > 1 && std::strcmp(argv[1], "--fixed") == 0;
  const Device device;
  const Tensor loss({1}, {512});
  const Scalar unscale(1.0 / 1024);

  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  CHECK_ACL(aclnnInplaceMulsGetWorkspaceSize(loss, unscale, &size, &executor));
  const std::shared_ptr<void> workspace = size > 0 ? allocate(size) : nullptr;
  CHECK_ACL(aclnnInplaceMuls(workspace.get(), size, executor, device.stream()));

  if (fixed) CHECK_ACL(aclrtSynchronizeStream(device.stream()));
  float value = 0;
  CHECK_ACL(aclrtMemcpy(&value, sizeof value, loss.data(), sizeof value, ACL_MEMCPY_DEVICE_TO_HOST));
  std::printf("loss %g\n", value);
  device.synchronize();
}
