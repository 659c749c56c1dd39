// Makes CALLS operator calls, with descriptors, memory, events and streams coming and going, and fails if the heap
// grows.
//   soak CALLS
#include <malloc.h>
#include <sys/resource.h>
#include <array>

#include "aclnnop/aclnn_ops_math.h"
#include "device.h"

namespace {

constexpr long kCallsPerRound = 1000;
constexpr long kAllowedGrowth = 1 << 20;

long heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<long>(heap.uordblks + heap.hblkhd);
}

void scale(const Tensor& x, long call, const Tensor& workspace, aclrtStream stream) {
  const Scalar factor(call % 2 == 0 ? 2.0 : 0.5);
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  CHECK_ACL(aclnnInplaceMulsGetWorkspaceSize(x, factor, &size, &executor));
  CHECK_ACL(aclnnInplaceMuls(workspace.data(), size, executor, stream));
}

// Small calls go to a stream that comes and goes, and as many to one that lasts. That one also gets chains that fuse.
void one_round(long round, aclrtStream lasting) {
  constexpr int64_t kWorthFusing = 1 << 15;
  const Tensor x({3 * kWorthFusing}, std::vector<float>(3 * kWorthFusing, 1));
  const std::array workspaces{Tensor(ACL_FLOAT, {1024}), Tensor(ACL_FLOAT, {1024})};
  aclrtStream passing = nullptr;
  aclrtEvent event = nullptr;
  CHECK_ACL(aclrtCreateStream(&passing));
  CHECK_ACL(aclrtCreateEvent(&event));
  for (long call = 0; call < kCallsPerRound; ++call) {
    const long side = call % 2;
    scale(x.slice(0, side * 1024 + (call + round) % 1000, 16), call / 2, workspaces[side],
          side == 0 ? passing : lasting);
    if (call % 250 == 0) CHECK_ACL(aclrtRecordEvent(event, passing));
  }
  CHECK_ACL(aclrtSynchronizeStream(lasting));
  for (long call = 0; call < 2 + round % 7; ++call)
    scale(x.slice(0, kWorthFusing, kWorthFusing + round % 1000), call, workspaces[1], lasting);
  CHECK_ACL(aclrtSynchronizeStream(lasting));
  CHECK_ACL(aclrtDestroyStream(passing));
  CHECK_ACL(aclrtDestroyEvent(event));
}

}  // namespace

int main(int argc, char** argv) {
  const long rounds = (argc > 1 ? std::atol(argv[1]) : 10'000'000) / kCallsPerRound;
  const Device device;
  // This fills the runtime's short memory of freed blocks.
  for (int i = 0; i < 300; ++i) allocate(4096);
  long warm = 0;
  for (long round = 0; round < rounds; ++round) {
    one_round(round, device.stream());
    if (round == rounds / 10) warm = heap_in_use();
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const long growth = heap_in_use() - warm;
  std::printf("%ld calls: the heap grew by %ld bytes after the first tenth; peak resident memory %ld KiB\n",
              rounds * kCallsPerRound, growth, usage.ru_maxrss);
  return growth <= kAllowedGrowth ? 0 : 1;
}
