// Loading, caching and failures, with the double set to behave in each way that a machine can.
#include <cuda.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "acl/error_codes/rt_error_codes.h"
#include "backend/cuda/disk_cache.h"
#include "core/error.h"
#include "double/double.h"
#include "double/temporary_folder.h"
#include "programs.h"
#include "workload.h"

namespace foothill::cuda::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

auto fails_with(int code, const std::string& text) {
  return ::testing::Throws<Error>(
      ::testing::AllOf(::testing::Property(&Error::code, code), ::testing::Property(&Error::what, HasSubstr(text))));
}

std::unique_ptr<Backend> start() { return make_cuda_backend({}); }

// Scales a list of FLOAT tensors, with a program that is freed afterwards.
void scale(Backend& backend, int tensors = 1, uint64_t seed = 0) {
  const auto program = scale_program(DType::kFloat);
  Workload work(seed);
  for (int i = 0; i < tensors; ++i) work.add(*program, {20}, Layout::kDense);
  EXPECT_TRUE(work.same(work.run(backend), work.run(interpret_each)));
}

int compilations() { return controls().calls["nvrtcCompileProgram"]; }

class Double : public ::testing::Test {
 protected:
  void SetUp() override {
    controls() = {};
    setenv("XDG_CACHE_HOME", home_.path().c_str(), 1);
    setenv("FOOTHILL_NVRTC", "libcuda.so.1", 1);
  }
  void TearDown() override { EXPECT_EQ(controls().live_objects, 0); }

  fs::path cache() const { return home_.path() / "foothill" / "cuda"; }

 private:
  TemporaryFolder home_;
};

TEST_F(Double, StartNamesAMissingGpu) {
  controls().devices = 0;
  EXPECT_THAT(start, fails_with(ACL_ERROR_RT_NO_DEVICE, "needs a GPU"));
}

TEST_F(Double, StartNamesAMissingNvrtc) {
  setenv("FOOTHILL_NVRTC", (cache() / "absent.so").c_str(), 1);
  EXPECT_THAT(start, fails_with(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "needs NVRTC"));
  setenv("FOOTHILL_NVRTC", "libm.so.6", 1);
  EXPECT_THAT(start, fails_with(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "NVRTC has no function nvrtcVersion"));
}

TEST_F(Double, StartNamesAnUnfitDriver) {
  controls().driver_version = 12000;
  EXPECT_THAT(start, fails_with(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "CUDA 12.0, which is too old"));
  controls().driver_version = 12020;
  EXPECT_THAT(start, fails_with(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "NVRTC is 13.4, and the driver is for CUDA 12"));
  controls().failures["cuInit"] = CUDA_ERROR_STUB_LIBRARY;
  EXPECT_THAT(start, fails_with(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "stub"));
}

TEST_F(Double, OnlyAGpuInUseGetsAContext) {
  const auto backend = start();
  EXPECT_EQ(backend->device_count(), 2);
  EXPECT_EQ(backend->describe(1), "Test double (sm_90), driver for CUDA 13.0, NVRTC 13.4");
  EXPECT_EQ(controls().live_objects, 0);
  backend->make_queue(1);
  EXPECT_EQ(controls().calls["cuDevicePrimaryCtxRetain"], 1);
  backend->make_queue(0);
  EXPECT_EQ(controls().calls["cuCtxEnablePeerAccess"], 2);
}

TEST_F(Double, ANewerGpuGetsPtxAndAnOlderOneIsRefused) {
  controls().architecture = 120;
  scale(*start());
  EXPECT_EQ(controls().compiled_for, "--gpu-architecture=compute_90");
  controls().architecture = 61;
  EXPECT_THAT([] { start()->make_queue(0); }, fails_with(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "capability 6.1"));
}

TEST_F(Double, DriverErrorsBecomeAclCodes) {
  const auto backend = start();
  const auto queue = backend->make_queue(0);
  const auto program = scale_program(DType::kFloat);
  Workload work(0);
  work.add(*program, {4}, Layout::kDense);
  const auto run_with = [&](const char* call, int status) {
    return [&, call, status] {
      controls().failures = {{call, status}};
      queue->run(work.tasks(nullptr));
    };
  };
  EXPECT_THAT(run_with("nvrtcCompileProgram", 1), fails_with(ACL_ERROR_RT_INTERNAL_ERROR, "asked for this failure"));
  EXPECT_THAT(run_with("cuModuleLoadData", CUDA_ERROR_OUT_OF_MEMORY),
              fails_with(ACL_ERROR_RT_MEMORY_ALLOCATION, "cuModuleLoadData"));
  EXPECT_THAT(run_with("cuModuleGetFunction", CUDA_ERROR_NOT_FOUND),
              fails_with(ACL_ERROR_RT_DRV_INTERNAL_ERROR, "status 500"));
  EXPECT_THAT(run_with("cuLaunchKernel", CUDA_ERROR_INVALID_VALUE),
              fails_with(ACL_ERROR_RT_PARAM_INVALID, "cuLaunchKernel"));
  controls().failures = {{"cuStreamSynchronize", CUDA_ERROR_ILLEGAL_ADDRESS},
                         {"cuMemHostAlloc", CUDA_ERROR_OUT_OF_MEMORY}};
  EXPECT_THAT([&] { queue->finish(); }, fails_with(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "CUDA_ERROR_ILLEGAL_ADDRESS"));
  EXPECT_THAT([&] { backend->allocate(0, Space::kPinned, 64); }, fails_with(ACL_ERROR_RT_MEMORY_ALLOCATION, "pinned"));
  controls().failures.clear();
  scale(*backend);
}

// The double, like the driver, promises only 256 bytes. TearDown() sees that padded blocks are freed too.
TEST_F(Double, BlocksAreAlignedBeyondTheDriversPromise) {
  const auto backend = start();
  std::array<std::byte*, 4> blocks{};
  for (std::byte*& block : blocks) {
    block = backend->allocate(0, Space::kDevice, 100);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % 512, 0U);
    backend->fill(0, {.to = block, .bytes = 100});
  }
  for (std::byte* block : blocks) backend->release(0, Space::kDevice, block, 100);
}

TEST_F(Double, VirtualMemoryIsRefusedByName) {
  EXPECT_THAT([] { start()->virtual_memory(); }, fails_with(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "no virtual memory"));
}

TEST_F(Double, AListIsOneLaunchOrAFew) {
  const auto backend = start();
  scale(*backend, 100);
  EXPECT_EQ(controls().calls["cuLaunchKernel"], 1);
  scale(*backend, 1000);
  EXPECT_EQ(controls().calls["cuLaunchKernel"], 1 + 2);
}

TEST_F(Double, NewScalarsAndEqualProgramsLoadNothing) {
  const auto backend = start();
  for (uint64_t seed = 0; seed < 3; ++seed) scale(*backend, 1, seed);
  EXPECT_EQ(controls().calls["cuModuleLoadData"], 1);
}

TEST_F(Double, TheDiskCacheIsKeyedByArchitectureAndCompiler) {
  scale(*start());
  scale(*start());
  EXPECT_EQ(compilations(), 1);
  controls().architecture = 80;
  scale(*start());
  EXPECT_EQ(compilations(), 2);
  EXPECT_EQ(controls().compiled_for, "--gpu-architecture=sm_80");
  controls().nvrtc_major = 12;
  scale(*start());
  EXPECT_EQ(compilations(), 3);
}

TEST_F(Double, ADamagedCacheCostsOneRecompile) {
  scale(*start());
  const fs::path file = fs::directory_iterator(cache())->path();
  const auto size = static_cast<std::streamoff>(fs::file_size(file));
  const auto overwrite = [&](std::streamoff at) { std::fstream(file).seekp(at) << "damage"; };
  const std::vector<std::function<void()>> damages{[&] { overwrite(10); }, [&] { overwrite(size - 100); },
                                                   [&] { fs::resize_file(file, size - 1); },
                                                   [&] { fs::resize_file(file, 0); }};
  for (const auto& damage : damages) {
    const int before = compilations();
    damage();
    scale(*start());
    scale(*start());
    EXPECT_EQ(compilations(), before + 1);
  }
}

TEST_F(Double, AnUnwritableCacheCostsARecompileEachRun) {
  std::ofstream(cache().parent_path()) << "a file where the folder should be";
  scale(*start());
  scale(*start());
  EXPECT_EQ(compilations(), 2);
}

// Two caches share nothing but the folder, as those of two processes do.
TEST_F(Double, WritersOfOneEntryNeverShowAPartOfIt) {
  const std::string image(100000, 'x');
  const auto store_and_find = [&] {
    const DiskCache own(cache());
    for (int i = 0; i < 50; ++i) {
      own.store("key", image);
      EXPECT_TRUE(own.find("key") == image);
    }
  };
  std::jthread other(store_and_find);
  store_and_find();
  other.join();
  EXPECT_EQ(std::distance(fs::directory_iterator(cache()), {}), 1);
}

}  // namespace
}  // namespace foothill::cuda::testing
