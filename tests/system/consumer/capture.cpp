// The program around the example in docs/graphs.md, which docs.sh extracts to capture.inc.
#include "aclnnop/aclnn_mul.h"
#include "device.h"

int main() {
  const Device device;
  const Tensor x({1}, {1});
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  CHECK_ACL(aclnnInplaceMulsGetWorkspaceSize(x, Scalar(2.0), &size, &executor));
  const std::shared_ptr<void> memory = size > 0 ? allocate(size) : nullptr;
  void* workspace = memory.get();
  aclrtStream stream = device.stream();
  const int steps = 3;
#include "capture.inc"
  std::printf("replayed %g\n", x.read(device)[0]);
}
