// Fails each request for memory or a thread that a program makes, in turn. The call must return an error code, the
// same call must then work, the results must be right, and nothing may leak.
//   faults [STRIDE]   tries every STRIDE-th request of a first run, starting from SEED, and every one of a later run
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include "acl/acl.h"
#include "aclnnop/aclnn_ops_math.h"
#include "injection.h"

namespace foothill::test {
namespace {

constexpr int64_t kSide = 768;
constexpr size_t kBytes = (kSide * kSide + 1) * sizeof(float);
long request = -1;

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
    return status != 0 ? status : phase_two(nullptr, size, executor, stream);
  });
}

// Starts the runtime, and goes through threads, fusion, staging, a transpose, a reduction, events and copies.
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
  for (void** block : {&a, &b}) persist([&] { return aclrtMalloc(block, kBytes, ACL_MEM_MALLOC_HUGE_FIRST); });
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

  for (aclTensorList* list : {xs, ys}) persist([&] { return aclDestroyTensorList(list); });
  for (aclTensor* tensor : {shifted, turned}) persist([&] { return aclDestroyTensor(tensor); });
  persist([&] { return aclDestroyScalar(scalar); });
  for (void* block : {a, b}) persist([&] { return aclrtFree(block); });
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

}  // namespace
}  // namespace foothill::test

int main(int argc, char** argv) {
  setenv("FOOTHILL_BACKEND", "cpu", 1);
  setenv("FOOTHILL_THREADS", "3", 1);
  const long stride = argc > 1 ? std::atol(argv[1]) : 1;
  const char* seed = std::getenv("SEED");
  const long first_runs = foothill::test::try_first_runs(seed != nullptr ? std::atol(seed) % stride : 0, stride);
  const long later_runs = foothill::test::try_later_runs();
  std::printf("survived %ld failures in first runs and %ld in later ones\n", first_runs, later_runs);
  return first_runs > 0 && later_runs > 0 ? 0 : 1;
}
