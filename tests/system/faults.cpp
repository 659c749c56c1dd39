// Fails each request for memory or a thread that a program makes, in turn. The call must return an error code, the
// same call must then work, the results must be right, and nothing may leak.
//   faults [STRIDE]   tries every STRIDE-th request of a first run, starting from SEED, and every one of a later run
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include "acl/acl.h"
#include "aclnnop/aclnn_argsort.h"
#include "aclnnop/aclnn_fused_infer_attention_score_v2.h"
#include "aclnnop/aclnn_index_copy.h"
#include "aclnnop/aclnn_matmul.h"
#include "aclnnop/aclnn_ops_math.h"
#include "aclnnop/aclnn_softmax.h"
#include "injection.h"

namespace foothill::test {
namespace {

constexpr int64_t kSide = 768;
constexpr size_t kBytes = (kSide * kSide + 1) * sizeof(float);
long request = -1;
void* workspace = nullptr;

[[noreturn]] void give_up(const char* what, long number) {
  fail_request(-1);
  std::fprintf(stderr, "with request %ld failing: %s %ld\n%s\n", request, what, number, aclGetRecentErrMsg());
  std::_Exit(1);
}

template <class Step>
void persist(Step step) {
  const int status = step();
  if (status == 0) return;
  if (!failure_happened() || (status != ACL_ERROR_RT_MEMORY_ALLOCATION && status != ACLNN_ERR_RUNTIME_ERROR))
    give_up("status", status);
  if (const int again = step()) give_up("status of the second try", again);
}

template <class Create>
auto made(Create create) {
  decltype(create()) handle = nullptr;
  persist([&] { return (handle = create()) != nullptr ? 0 : ACLNN_ERR_RUNTIME_ERROR; });
  return handle;
}

aclTensor* square(void* memory, int64_t offset = 0, bool transposed = false) {
  const int64_t shape[] = {kSide, kSide};
  const int64_t strides[] = {1, kSide};
  return made([&] {
    return aclCreateTensor(shape, 2, ACL_FLOAT, transposed ? strides : nullptr, offset, ACL_FORMAT_ND, nullptr, 0,
                           memory);
  });
}

template <class PhaseOne, class PhaseTwo, class... Arguments>
void run(aclrtStream stream, PhaseOne phase_one, PhaseTwo phase_two, Arguments... arguments) {
  persist([&] {
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    const int status = phase_one(arguments..., &size, &executor);
    return status != 0 ? status : phase_two(size > 0 ? workspace : nullptr, size, executor, stream);
  });
}

// Two blocks mapped end to end, and the first once more after them.
class MappedMemory {
 public:
  MappedMemory() {
    aclrtPhysicalMemProp properties{};
    properties.location = {0, ACL_MEM_LOCATION_TYPE_DEVICE};
    persist([&] { return aclrtReserveMemAddress(&start_, kMappings * kGranule, 0, nullptr, 0); });
    for (void*& block : blocks_) persist([&] { return aclrtMallocPhysical(&block, kGranule, &properties, 0); });
    for (size_t i = 0; i < kMappings; ++i) persist([&] { return aclrtMapMem(at(i), kGranule, 0, blocks_[i % 2], 0); });
  }
  ~MappedMemory() {
    for (size_t i = 0; i < kMappings; ++i) persist([&] { return aclrtUnmapMem(at(i)); });
    for (void* block : blocks_) persist([&] { return aclrtFreePhysical(block); });
    persist([&] { return aclrtReleaseMemAddress(start_); });
  }
  MappedMemory(const MappedMemory&) = delete;
  MappedMemory& operator=(const MappedMemory&) = delete;

  void* at(size_t mapping) const { return static_cast<char*>(start_) + mapping * kGranule; }

 private:
  static constexpr size_t kGranule = 2 << 20;
  static constexpr size_t kMappings = 3;

  void* start_ = nullptr;
  aclrtDrvMemHandle blocks_[2] = {};
};

// Captures work on mapped memory from two streams, with staging, and replays it after the memory is released.
void replay_a_graph(aclrtStream stream, aclrtEvent event, aclScalar* two, void* host) {
  aclrtStream side = nullptr;
  aclmdlRI graph = nullptr;
  persist([&] { return aclrtCreateStream(&side); });
  {
    const MappedMemory memory;
    aclTensor* x = square(memory.at(0));
    aclTensor* shifted = square(memory.at(0), 1);
    persist([&] { return aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL); });
    run(stream, aclnnInplaceFillScalarGetWorkspaceSize, aclnnInplaceFillScalar, x, two);
    run(stream, aclnnMulsGetWorkspaceSize, aclnnMuls, x, two, shifted);
    persist([&] { return aclrtRecordEvent(event, stream); });
    persist([&] { return aclrtStreamWaitEvent(side, event); });
    const float* second = static_cast<float*>(memory.at(2)) + 1;
    persist([&] { return aclrtMemcpyAsync(host, sizeof(float), second, sizeof(float), ACL_MEMCPY_DEFAULT, side); });
    persist([&] { return aclrtRecordEvent(event, side); });
    persist([&] { return aclrtStreamWaitEvent(stream, event); });
    persist([&] { return aclmdlRICaptureEnd(stream, &graph); });
    for (aclTensor* tensor : {x, shifted}) persist([&] { return aclDestroyTensor(tensor); });
  }
  persist([&] {
    persist([&] { return aclmdlRIExecuteAsync(graph, stream); });
    return aclrtSynchronizeStream(stream);
  });
  if (*static_cast<float*>(host) != 4) give_up("the replay gave", static_cast<long>(*static_cast<float*>(host)));
  persist([&] { return aclmdlRIDestroy(graph); });
  persist([&] { return aclrtDestroyStream(side); });
}

// One task of each kind that is no plain Map, with enough work for several threads.
void run_each_kind(aclrtStream stream, aclScalar* two, void* memory, void* host) {
  constexpr int64_t kRows = 128;
  const auto tensor = [&](int64_t place, aclDataType type, std::initializer_list<int64_t> shape) {
    void* start = static_cast<double*>(memory) + place * kRows * kRows;
    return made([&] {
      return aclCreateTensor(shape.begin(), shape.size(), type, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, start);
    });
  };
  aclTensor* x = tensor(0, ACL_FLOAT16, {1, kRows, kRows});
  aclTensor* weights = tensor(1, ACL_FLOAT16, {1, kRows, kRows});
  aclTensor* y = tensor(2, ACL_FLOAT16, {1, kRows, kRows});
  aclTensor* keys = tensor(2, ACL_FLOAT16, {kRows});
  aclTensor* order = tensor(3, ACL_INT64, {kRows});
  aclTensorList* cache = made([&] { return aclCreateTensorList(&y, 1); });
  char layout[] = "BSH";
  const auto null = nullptr;
  persist([&] {
    run(stream, aclnnInplaceFillScalarGetWorkspaceSize, aclnnInplaceFillScalar, x, two);
    run(stream, aclnnSoftmaxGetWorkspaceSize, aclnnSoftmax, x, 2, weights);
    run(stream, aclnnMatmulGetWorkspaceSize, aclnnMatmul, weights, x, y, int8_t{0});
    run(stream, aclnnArgsortGetWorkspaceSize, aclnnArgsort, keys, 0, false, order);
    run(stream, aclnnFusedInferAttentionScoreV2GetWorkspaceSize, aclnnFusedInferAttentionScoreV2, x, cache, cache, null,
        null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null,
        null, null, 4, 1.0, 0, 0, layout, 0, 0, 0, 0, 0, false, 0, 0, x, null);
    run(stream, aclnnInplaceIndexCopyGetWorkspaceSize, aclnnInplaceIndexCopy, weights, 1, order, x);
    const double* result = static_cast<double*>(memory) + kRows * kRows;
    persist([&] { return aclrtMemcpyAsync(host, 2, result, 2, ACL_MEMCPY_DEVICE_TO_HOST, stream); });
    return aclrtSynchronizeStream(stream);
  });
  constexpr uint16_t kTwoAsFloat16 = 0x4000;
  if (*static_cast<uint16_t*>(host) != kTwoAsFloat16) give_up("attention gave the bits", *static_cast<uint16_t*>(host));
  persist([&] { return aclDestroyTensorList(cache); });
  for (aclTensor* each : {x, weights, keys, order}) persist([&] { return aclDestroyTensor(each); });
}

// Starts the runtime, and goes through threads, fusion, staging, a transpose, a reduction, events, copies, a graph and
// each kind of task.
void program() {
  void* a = nullptr;
  void* b = nullptr;
  void* host = nullptr;
  aclrtStream stream = nullptr;
  aclrtEvent event = nullptr;
  persist([] { return aclInit(nullptr); });
  persist([] { return aclrtSetDevice(0); });
  persist([&] { return aclrtCreateStream(&stream); });
  persist([&] { return aclrtCreateEvent(&event); });
  for (void** block : {&a, &b, &workspace})
    persist([&] { return aclrtMalloc(block, kBytes, ACL_MEM_MALLOC_HUGE_FIRST); });
  persist([&] { return aclrtMallocHost(&host, sizeof(float)); });

  double two = 2;
  aclScalar* scalar = made([&] { return aclCreateScalar(&two, ACL_DOUBLE); });
  aclTensor* x = square(a);
  aclTensor* y = square(b);
  aclTensor* shifted = square(a, 1);
  aclTensor* turned = square(a, 0, true);
  aclTensorList* xs = made([&] { return aclCreateTensorList(&x, 1); });
  aclTensorList* ys = made([&] { return aclCreateTensorList(&y, 1); });

  // A failure in queued work comes out at the wait, so all of this is done again.
  persist([&] {
    run(stream, aclnnInplaceFillScalarGetWorkspaceSize, aclnnInplaceFillScalar, x, scalar);
    run(stream, aclnnInplaceDivsGetWorkspaceSize, aclnnInplaceDivs, x, scalar);
    run(stream, aclnnInplaceCopyGetWorkspaceSize, aclnnInplaceCopy, shifted, x);
    run(stream, aclnnMulsGetWorkspaceSize, aclnnMuls, turned, scalar, y);
    run(stream, aclnnForeachNormGetWorkspaceSize, aclnnForeachNorm, ys, scalar, xs);
    persist([&] { return aclrtRecordEvent(event, stream); });
    persist([&] { return aclrtStreamWaitEvent(nullptr, event); });
    persist(
        [&] { return aclrtMemcpyAsync(host, sizeof(float), a, sizeof(float), ACL_MEMCPY_DEVICE_TO_HOST, nullptr); });
    return aclrtSynchronizeDevice();
  });
  if (*static_cast<float*>(host) != 2 * kSide) give_up("the norm is", static_cast<long>(*static_cast<float*>(host)));
  replay_a_graph(stream, event, scalar, host);
  run_each_kind(stream, scalar, a, host);

  for (aclTensorList* list : {xs, ys}) persist([&] { return aclDestroyTensorList(list); });
  for (aclTensor* tensor : {shifted, turned}) persist([&] { return aclDestroyTensor(tensor); });
  persist([&] { return aclDestroyScalar(scalar); });
  for (void* block : {a, b, workspace}) persist([&] { return aclrtFree(block); });
  persist([&] { return aclrtFreeHost(host); });
  persist([&] { return aclrtDestroyEvent(event); });
  persist([&] { return aclrtDestroyStream(stream); });
  persist(aclFinalize);
}

// Returns whether the program made that many requests.
bool program_failing(long number) {
  fail_request(request = number);
  program();
  fail_request(-1);
  return failure_happened();
}

// What is built once for the process can fail only on a first run, so each of those has a process of its own.
long try_first_runs(long first, long stride) {
  constexpr int kNoSuchRequest = 3;
  for (long tried = 0;; ++tried) {
    const pid_t child = fork();
    if (child == 0) std::_Exit(program_failing(first + tried * stride) ? 0 : kNoSuchRequest);
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == kNoSuchRequest) return tried;
    request = first + tried * stride;
    if (status != 0) give_up("the first run ended with wait status", status);
  }
}

long try_later_runs() {
  // A second clean run lets the runtime's pools settle.
  const auto settled_blocks = [] {
    program();
    program();
    return live_blocks();
  };
  const long before = settled_blocks();
  long number = 0;
  for (; program_failing(number); ++number) {
    if (live_blocks() != before && settled_blocks() != before) give_up("leaked blocks:", live_blocks() - before);
  }
  return number;
}

// A model replays a graph of this size for each token, so a replay may not ask for memory task by task.
void require_frugal_replays() {
  constexpr int64_t kTasks = 1500;
  constexpr long kAllowedRequests = 4;
  void* block = nullptr;
  aclrtStream stream = nullptr;
  aclmdlRI graph = nullptr;
  persist([] { return aclInit(nullptr) | aclrtSetDevice(0); });
  persist([&] { return aclrtCreateStream(&stream) | aclrtMalloc(&block, kBytes, ACL_MEM_MALLOC_HUGE_FIRST); });
  persist([&] { return aclrtMemset(block, kBytes, 0, kBytes); });
  double two = 2;
  aclScalar* scalar = made([&] { return aclCreateScalar(&two, ACL_DOUBLE); });
  persist([&] { return aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL); });
  for (int64_t i = 0; i < kTasks; ++i) {
    // Each view overlaps the last, so that none can fuse.
    aclTensor* x =
        made([&] { return aclCreateTensor(&kSide, 1, ACL_FLOAT, nullptr, i, ACL_FORMAT_ND, nullptr, 0, block); });
    run(stream, aclnnInplaceMulsGetWorkspaceSize, aclnnInplaceMuls, x, scalar);
    persist([&] { return aclDestroyTensor(x); });
  }
  persist([&] { return aclmdlRICaptureEnd(stream, &graph) | aclDestroyScalar(scalar); });
  const auto replay = [&] { return aclmdlRIExecuteAsync(graph, stream) | aclrtSynchronizeStream(stream); };
  persist(replay);
  fail_request(request = kAllowedRequests);
  if (replay() != 0 || failure_happened()) give_up("a replay made more requests than", kAllowedRequests);
  fail_request(-1);
  persist(aclFinalize);
}

}  // namespace
}  // namespace foothill::test

int main(int argc, char** argv) {
  setenv("FOOTHILL_BACKEND", "cpu", 1);
  setenv("FOOTHILL_THREADS", "3", 1);
  const long stride = argc > 1 ? std::atol(argv[1]) : 1;
  const char* seed = std::getenv("SEED");
  const long first_runs = foothill::test::try_first_runs(seed != nullptr ? std::atol(seed) % stride : 0, stride);
  const long later_runs = foothill::test::try_later_runs();
  foothill::test::require_frugal_replays();
  std::printf("survived %ld failures in first runs and %ld in later ones\n", first_runs, later_runs);
  return first_runs > 0 && later_runs > 0 ? 0 : 1;
}
