// Makes CALLS operator calls, with descriptors, memory, events and streams coming and going, and fails if the heap
// grows.
//   soak CALLS
#include <malloc.h>
#include <sys/resource.h>

#include "aclnnop/aclnn_ops_math.h"
#include "device.h"

namespace {

constexpr long kCallsPerRound = 1000;
constexpr long kAllowedGrowth = 1 << 20;

long heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<long>(heap.uordblks + heap.hblkhd);
}

// The heap is measured with this round's stream gone, so that the size its queue happened to reach does not count.
void one_round(long round) {
  const Tensor x({1024}, std::vector<float>(1024, 1));
  const Tensor workspace(ACL_FLOAT, {1024});
  aclrtStream stream = nullptr;
  aclrtEvent event = nullptr;
  CHECK_ACL(aclrtCreateStream(&stream));
  CHECK_ACL(aclrtCreateEvent(&event));
  for (long call = 0; call < kCallsPerRound; ++call) {
    const Tensor part = x.slice(0, (call + round) % 1000, 16);
    const Scalar factor(call % 2 == 0 ? 2.0 : 0.5);
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    CHECK_ACL(aclnnInplaceMulsGetWorkspaceSize(part, factor, &size, &executor));
    CHECK_ACL(aclnnInplaceMuls(workspace.data(), size, executor, stream));
    if (call % 250 == 0) CHECK_ACL(aclrtRecordEvent(event, stream));
  }
  CHECK_ACL(aclrtDestroyStream(stream));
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
    one_round(round);
    if (round == rounds / 10) warm = heap_in_use();
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const long growth = heap_in_use() - warm;
  std::printf("%ld calls: the heap grew by %ld bytes after the first tenth; peak resident memory %ld KiB\n",
              rounds * kCallsPerRound, growth, usage.ru_maxrss);
  return growth <= kAllowedGrowth ? 0 : 1;
}
