// What the runtime asks of the driver for a program's streams, events and graphs.
#include <cublasLt.h>
#include <sys/wait.h>

#include <optional>
#include <thread>

#include "aclnnop/aclnn_mm.h"
#include "double/double.h"
#include "runtime/graphs.h"

namespace foothill::test {
namespace {

using namespace std::chrono_literals;
using cuda::testing::controls;
using cuda::testing::serve;

// The streams' threads call the driver too.
int calls(const std::string& name) {
  return serve("calls", [&] { return controls().calls[name]; });
}

void stall(bool stalled) {
  serve("stall", [&] { return static_cast<int>(controls().stalled = stalled); });
}

int host_waits() { return calls("cuStreamSynchronize") + calls("cuEventSynchronize"); }

View square(const Numbers& numbers) {
  View view = dense(ACL_FLOAT, {2, 2});
  view.write(numbers);
  return view;
}

void multiply_on(aclrtStream stream, const View& a, const View& b, const View& product) {
  require(call_on(stream, PHASES(Mm), a, b, product, int8_t{0}), "Mm");
}

TEST(CudaStreams, WaitForEachOtherOnTheDevice) {
  const View x = square({1, 2, 3, 4});
  const View product = square({0, 0, 0, 0});
  const Stream first;
  const Stream second;
  const Event event;
  double_on(first, x);
  multiply_on(first, x, x, product);  // takes a workspace
  synchronize(first);

  stall(true);
  const int waits = host_waits();
  double_on(first, x);
  ASSERT_OK(aclrtRecordEvent(event, first));
  ASSERT_OK(aclrtStreamWaitEvent(second, event));
  multiply_on(second, x, x, product);
  EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(second, 5), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
  EXPECT_EQ(host_waits(), waits);
  EXPECT_EQ(calls("cuStreamWaitEvent"), 1);
  EXPECT_EQ(calls("cublasLtMatmul"), 2);
  stall(false);
  synchronize(second);
  EXPECT_THAT(product.values(), ElementsAre(112, 160, 240, 352));
}

TEST(CudaStreams, ReplayAGraphInOneLaunch) {
  const View x = square({1, 0, 0, 1});
  const View product = square({0, 0, 0, 0});
  const Stream stream;
  const Captured graph(stream, [&] {
    double_on(stream, x);
    multiply_on(stream, x, x, product);
  });
  graph.replay();
  graph.replay();
  const int launches = calls("cuLaunchKernel") + calls("cublasLtMatmul");
  graph.replay();
  EXPECT_EQ(calls("cuLaunchKernel") + calls("cublasLtMatmul"), launches);
  EXPECT_EQ(calls("cuGraphLaunch"), 2);
  EXPECT_THAT(product.values(), ElementsAre(64, 0, 0, 64));
}

// Each step pauses at another place, for longer than it takes the CPU's streams to start a batch.
TEST(CudaStreams, LoadNoKernelAfterTheFirstStepOfALoop) {
  const View x = square({0, 0, 0, 0});
  const View product = square({0, 0, 0, 0});
  const Stream stream;
  const auto step = [&](int pause) {
    for (int i = 0; i < 6; ++i) {
      if (i == pause) std::this_thread::sleep_for(3ms);
      double_on(stream, x);
    }
    multiply_on(stream, x, x, product);
  };
  step(0);
  const int loads = calls("cuModuleLoadData");
  for (int pause = 1; pause < 6; ++pause) step(pause);
  synchronize(stream);
  EXPECT_EQ(calls("cuModuleLoadData"), loads);
}

[[noreturn]] void count_devices_and_start_in_a_child() {
  uint32_t count = 0;
  require(aclrtGetDeviceCount(&count), "aclrtGetDeviceCount");
  const pid_t child = fork();
  if (child == 0) _exit(aclInit(nullptr) == 0 && aclrtSetDevice(1) == 0 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  _exit(status == 0 ? static_cast<int>(count) : 99);
}

TEST(CudaDevices, CanBeCountedBeforeAFork) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a new process, in which the driver has not started
  EXPECT_EXIT(count_devices_and_start_in_a_child(), testing::ExitedWithCode(2), "");
}

void make_products_return(std::optional<int> status) {
  serve("set", [&] {
    controls().failures.erase("cublasLtMatmul");
    if (status) controls().failures["cublasLtMatmul"] = *status;
    return 0;
  });
}

TEST(CudaProducts, UseOurKernelsOnceTheLibraryHasRefusedEachOfItsProposals) {
  const View x = square({1, 2, 3, 4});
  for (const int refusal : {CUBLAS_STATUS_NOT_SUPPORTED, CUBLAS_STATUS_INVALID_VALUE, CUBLAS_STATUS_ARCH_MISMATCH}) {
    const View product = square({0, 0, 0, 0});
    const Stream stream;
    const int before = calls("cublasLtMatmul");
    make_products_return(refusal);
    for (int i = 0; i < 3; ++i) multiply_on(stream, x, x, product);
    EXPECT_EQ(aclrtSynchronizeStream(stream), ACL_SUCCESS) << recent_error();
    make_products_return({});
    EXPECT_EQ(calls("cublasLtMatmul") - before, 2);
    EXPECT_THAT(product.values(), ElementsAre(7, 10, 15, 22));
  }
}

TEST(CudaProducts, ReportAnyOtherFailureOfTheLibrary) {
  const View x = square({1, 2, 3, 4});
  const View product = square({0, 0, 0, 0});
  const Stream stream;
  make_products_return(CUBLAS_STATUS_EXECUTION_FAILED);
  multiply_on(stream, x, x, product);
  EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), ACL_ERROR_RT_DRV_INTERNAL_ERROR, "cublasLtMatmul"));
  make_products_return({});
}

TEST(CudaMemory, ACopyToALargeFreedBlockIsRefused) {
  start_runtime();
  void* block = nullptr;
  ASSERT_OK(aclrtMalloc(&block, 4 << 20, ACL_MEM_MALLOC_HUGE_FIRST));
  ASSERT_OK(aclrtFree(block));
  const float number = 1;
  EXPECT_TRUE(refused(aclrtMemcpy(static_cast<char*>(block) + (1 << 20), 4, &number, 4, ACL_MEMCPY_HOST_TO_DEVICE),
                      ACL_ERROR_INVALID_PARAM, "freed"));
}

TEST(CudaSharing, RefusesPhysicalBlocks) {
  start_runtime();
  const aclrtPhysicalMemProp properties{{}, {}, ACL_HBM_MEM_HUGE, {0, ACL_MEM_LOCATION_TYPE_DEVICE}, 0};
  aclrtDrvMemHandle block = nullptr;
  uint64_t shareable = 0;
  ASSERT_OK(aclrtMallocPhysical(&block, 1, &properties, 0));
  EXPECT_TRUE(refused(aclrtMemExportToShareableHandle(block, {}, 0, &shareable), 200006, "expandable_segments"));
  ASSERT_OK(aclrtFreePhysical(block));
}

}  // namespace
}  // namespace foothill::test
