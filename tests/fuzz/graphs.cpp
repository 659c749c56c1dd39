// Plays arbitrary captures, replays, updates, mappings and frees, with work on that memory in between. No call may
// crash, hang or leak, each failure must leave a message, and the device must have all of its memory back at the end.
#include <cstdlib>

#include "acl/acl.h"
#include "aclnnop/aclnn_ops_math.h"
#include "choices.h"

namespace foothill::test {
namespace {

constexpr size_t kGranule = 2 << 20;
constexpr size_t kGranulesReserved = 4;
constexpr size_t kBlockBytes = 4096;
// So few freed blocks are all still known as such, and none can have become somebody's host memory.
constexpr int kMostSteps = 100;

int settle(int status) {
  if ((status == 0) != (*aclGetRecentErrMsg() == '\0') || status / 1000 == 507 || status == ACLNN_ERR_INNER)
    std::abort();
  return status;
}

void insist(int status) {
  if (settle(status) != 0) std::abort();
}

class GraphPlayer {
 public:
  explicit GraphPlayer(std::span<const uint8_t> bytes) : choose_(bytes) {}

  void play() {
    setenv("FOOTHILL_CHECK", choose_.below(4) == 3 ? "1" : "0", 1);
    insist(aclInit(nullptr) | aclrtCreateContext(&context_, 0));
    for (void*& stream : streams_) insist(aclrtCreateStream(&stream));
    for (void*& event : events_) insist(aclrtCreateEvent(&event));
    insist(aclrtMallocHost(&pinned_, kBlockBytes) | aclrtMalloc(&workspace_, 1 << 20, ACL_MEM_MALLOC_HUGE_FIRST));
    insist(reserve() | allocate_block());
    for (size_t i = 0; i < 2; ++i) {
      insist(allocate_physical(1));
      insist(aclrtMapMem(granule_of(reservations_[0], i), kGranule, 0, physical_[i], 0));
    }
    for (int step = 0; step < kMostSteps && !choose_.empty(); ++step) {
      const size_t family = choose_.below(3);
      settle(family == 0 ? work_call() : family == 1 ? graph_call() : memory_call());
    }
    release_everything();
    size_t free = 0;
    size_t total = 0;
    insist(aclrtSetDevice(0) | aclrtGetMemInfo(ACL_HBM_MEM, &free, &total));
    if (free != total) std::abort();
    insist(aclFinalize());
  }

 private:
  template <class Create>
  static int keep(std::vector<void*>& handles, Create create) {
    void* handle = nullptr;
    const int status = create(&handle);
    if (status == 0) handles.push_back(handle);
    return status;
  }

  static void* granule_of(void* reservation, size_t index) {
    return static_cast<char*>(reservation) + index * kGranule;
  }

  int reserve() {
    return keep(reservations_, [](void** start) {
      return aclrtReserveMemAddress(start, kGranulesReserved * kGranule, 0, nullptr, 0);
    });
  }

  int allocate_block() {
    return keep(blocks_, [](void** block) { return aclrtMalloc(block, kBlockBytes, ACL_MEM_MALLOC_HUGE_FIRST); });
  }

  int allocate_physical(size_t granules) {
    aclrtPhysicalMemProp properties{};
    properties.location = {0, ACL_MEM_LOCATION_TYPE_DEVICE};
    return keep(physical_,
                [&](void** block) { return aclrtMallocPhysical(block, granules * kGranule, &properties, 0); });
  }

  // A released reservation is forgotten here, since its addresses may become the host's own memory.
  int release(size_t reservation) {
    const int status = aclrtReleaseMemAddress(reservations_[reservation]);
    if (status == 0) reservations_.erase(reservations_.begin() + static_cast<ptrdiff_t>(reservation));
    return status;
  }

  aclrtStream stream() { return choose_.rarely() ? nullptr : streams_[choose_.among({0, 0, 0, 1})]; }
  aclrtEvent event() { return events_[choose_.below(events_.size())]; }

  void* granule() {
    if (reservations_.empty()) return nullptr;
    return granule_of(reservations_[choose_.below(reservations_.size())], choose_.below(kGranulesReserved));
  }

  // In a block, live or freed, or at either end of a granule.
  void* address() {
    if (choose_.below(2) == 0 || reservations_.empty())
      return static_cast<char*>(blocks_[choose_.below(blocks_.size())]) + choose_.among({0, 4, 64});
    return static_cast<char*>(granule()) + choose_.among<size_t>({0, 4, kGranule - 64});
  }

  int multiply() {
    const int64_t count = choose_.among({16, 17, 1000, 40'000});
    double two = 2;
    aclScalar* factor = aclCreateScalar(&two, ACL_DOUBLE);
    std::array<aclTensor*, 2> tensors{};
    for (aclTensor*& tensor : tensors)
      tensor = aclCreateTensor(&count, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, address());
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    insist(aclnnMulsGetWorkspaceSize(tensors[0], factor, tensors[1], &size, &executor));
    insist(aclDestroyTensor(tensors[0]) | aclDestroyTensor(tensors[1]) | aclDestroyScalar(factor));
    return aclnnMuls(workspace_, size, executor, stream());
  }

  int work_call() {
    const size_t bytes = choose_.among<size_t>({64, 128, kBlockBytes});
    const auto either = [&] { return choose_.below(4) == 3 ? pinned_ : address(); };
    switch (choose_.below(8)) {
      case 0: return aclrtMemcpyAsync(either(), bytes, either(), bytes, ACL_MEMCPY_DEFAULT, stream());
      case 1: return aclrtMemsetAsync(either(), bytes, 1, bytes, stream());
      case 2: return aclrtMemcpy(either(), bytes, either(), bytes, ACL_MEMCPY_DEFAULT);
      case 3: return choose_.rarely() ? aclrtSynchronizeEvent(event()) : aclrtSynchronizeStream(stream());
      default: return multiply();
    }
  }

  int end_capture(aclrtStream stream) {
    return keep(graphs_, [&](void** graph) { return aclmdlRICaptureEnd(stream, graph); });
  }

  int end_group(aclrtStream stream) {
    return keep(groups_, [&](void** group) { return aclmdlRICaptureTaskGrpEnd(stream, group); });
  }

  void some_work() {
    for (size_t calls = choose_.below(8); calls > 0; --calls)
      settle(choose_.below(4) == 3 ? memory_call() : work_call());
  }

  // Chance alone seldom gets from the start of a capture to its end.
  int capture_some_work() {
    settle(aclmdlRICaptureBegin(streams_[0], ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
    some_work();
    if (choose_.below(2) == 1) {
      settle(aclmdlRICaptureTaskGrpBegin(streams_[0]));
      some_work();
      settle(end_group(streams_[0]));
    }
    return end_capture(streams_[0]);
  }

  int update_with_some_work() {
    void* updating = stream();
    settle(aclmdlRICaptureTaskUpdateBegin(updating, choose_.from(groups_)));
    some_work();
    return aclmdlRICaptureTaskUpdateEnd(choose_.rarely() ? stream() : updating);
  }

  int graph_call() {
    switch (choose_.below(18)) {
      // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
      case 0: return aclmdlRICaptureBegin(stream(), static_cast<aclmdlRICaptureMode>(choose_.below(4)));
      case 1: return end_capture(stream());
      case 2: return aclmdlRIDestroy(choose_.from(graphs_));
      case 3: return aclrtRecordEvent(event(), stream());
      case 4: return aclrtStreamWaitEvent(stream(), event());
      case 5:
      case 6: return capture_some_work();
      case 7: return aclmdlRICaptureTaskGrpBegin(stream());
      case 8: return end_group(stream());
      case 9: return aclrtValueWrite(address(), choose_.below(3), 0, stream());
      // Every value ends this wait, but check mode knows that only of those which it saw written.
      case 10: return aclrtValueWait(address(), 0, ACL_STREAM_WAIT_VALUE_GEQ, stream());
      case 11:
      case 12: return update_with_some_work();
      default: return aclmdlRIExecuteAsync(choose_.from(graphs_), stream());
    }
  }

  int memory_call() {
    const size_t granules = choose_.among<size_t>({1, 1, 2});
    switch (choose_.below(10)) {
      case 0: return allocate_block();
      case 1: return aclrtFree(address());
      case 2: return allocate_physical(granules);
      case 3: return aclrtFreePhysical(choose_.from(physical_));
      case 4: return reserve();
      case 5: return reservations_.empty() ? 0 : release(choose_.below(reservations_.size()));
      case 6: return aclrtUnmapMem(granule());
      default: return aclrtMapMem(granule(), granules * kGranule, 0, choose_.from(physical_), 0);
    }
  }

  // Much of it is gone already, so most of these calls may fail.
  void release_everything() {
    for (void* stream : streams_) settle(end_capture(stream));
    for (void* stream : {streams_[0], streams_[1], static_cast<void*>(nullptr)})
      settle(aclmdlRICaptureTaskUpdateEnd(stream));
    for (void* graph : graphs_) settle(aclmdlRIDestroy(graph));
    for (void* stream : streams_) insist(aclrtDestroyStream(stream));
    for (void* reservation : reservations_) {
      for (size_t i = 0; i < kGranulesReserved; ++i) settle(aclrtUnmapMem(granule_of(reservation, i)));
      insist(aclrtReleaseMemAddress(reservation));
    }
    for (void* block : physical_) settle(aclrtFreePhysical(block));
    for (void* block : blocks_) settle(aclrtFree(block));
    // Its default stream may be keeping scratch memory.
    insist(aclrtFree(workspace_) | aclrtDestroyContext(context_));
  }

  Choices choose_;
  std::array<void*, 2> streams_{};
  std::array<void*, 2> events_{};
  void* context_ = nullptr;
  void* pinned_ = nullptr;
  void* workspace_ = nullptr;
  std::vector<void*> blocks_, reservations_, physical_, graphs_, groups_;
};

}  // namespace
}  // namespace foothill::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  setenv("FOOTHILL_BACKEND", "cpu", 1);
  setenv("FOOTHILL_MEMORY", "512M", 1);
  setenv("FOOTHILL_SUPPRESS", FOOTHILL_SUPPRESS_ALL, 1);
  foothill::test::GraphPlayer({data, size}).play();
  return 0;
}
