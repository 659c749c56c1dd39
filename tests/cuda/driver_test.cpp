// Loading, caching and failures, with the double set to behave in each way that a machine can.
#include <cuda.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "acl/error_codes/rt_error_codes.h"
#include "backend/cuda/compile/disk_cache.h"
#include "backend/cuda/compile/kernels.h"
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
    setenv("XDG_CACHE_HOME", home_.path().c_str(), 1);
    setenv("FOOTHILL_NVRTC", "libcuda.so.1", 1);
    setenv("FOOTHILL_CUBLASLT", "libcuda.so.1", 1);
    controls() = {};
    start();  // the first one of a process compiles
    controls() = {};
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

TEST(DoubleDeathTest, TheFirstStartNamesAnNvrtcThatCannotCompile) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("FOOTHILL_NVRTC", "libcuda.so.1", 1);
  const auto start_broken = [] {
    controls().failures["nvrtcCompileProgram"] = 1;
    std::_Exit(::testing::Value(start, fails_with(ACL_ERROR_RT_INTERNAL_ERROR, "could not compile")) ? 0 : 1);
  };
  EXPECT_EXIT(start_broken(), ::testing::ExitedWithCode(0), "");
}

TEST_F(Double, CublasLtIsOptionalUnlessItIsNamed) {
  setenv("FOOTHILL_CUBLASLT", "off", 1);
  EXPECT_THAT(start()->describe(0), HasSubstr("no cuBLASLt"));
  setenv("FOOTHILL_CUBLASLT", (cache() / "absent.so").c_str(), 1);
  EXPECT_THAT(start, fails_with(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "needs cuBLASLt"));
}

TEST_F(Double, LibrariesAreLookedForInTheWheelsOfTheActiveEnvironment) {
  const fs::path wheels = cache() / "lib/python3.12/site-packages/nvidia";
  fs::create_directories(wheels);
  setenv("VIRTUAL_ENV", cache().c_str(), 1);
  EXPECT_THAT(toolkit_files("nvrtc", "cuda_nvrtc", 13000),
              ::testing::IsSupersetOf({(wheels / "cu13/lib/libnvrtc.so.13").string(),
                                       (wheels / "cuda_nvrtc/lib/libnvrtc.so.12").string()}));
}

TEST_F(Double, ARecentNvrtcLeavesItsCacheAndTheStackAlone) {
  controls().nvrtc_major = 12;
  scale(*start());
  EXPECT_THAT(controls().options, ::testing::Not(::testing::Contains("--no-cache")));
  controls().nvrtc_minor = 9;
  scale(*start());
  EXPECT_THAT(controls().options, ::testing::IsSupersetOf({"--no-cache", "--modify-stack-limit=false"}));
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
  EXPECT_EQ(backend->describe(1), "Test double (sm_90), driver for CUDA 13.0, NVRTC 13.4, cuBLASLt");
  EXPECT_EQ(backend->identity(1), "the GPU a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1");
  EXPECT_EQ(controls().live_objects, 0);
  backend->make_queue(1);
  EXPECT_EQ(controls().calls["cuDevicePrimaryCtxRetain"], 1);
  backend->make_queue(0);
  EXPECT_EQ(controls().calls["cuCtxEnablePeerAccess"], 2);
}

TEST_F(Double, PeerAccessIsAskedFor) {
  controls().peers = false;
  const auto backend = start();
  EXPECT_FALSE(backend->reaches(0, 1));
  backend->make_queue(0);
  backend->make_queue(1);
  EXPECT_EQ(controls().calls["cuCtxEnablePeerAccess"], 0);
}

TEST_F(Double, ANewerGpuGetsPtxAndAnOlderOneIsRefused) {
  controls().architecture = 120;
  scale(*start());
  EXPECT_EQ(controls().options[0], "--gpu-architecture=compute_90");
  controls().architecture = 61;
  EXPECT_THAT([] { start()->make_queue(0); }, fails_with(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "capability 6.1"));
}

TEST_F(Double, TritonKernelsAreRefused) {
  const auto refusal =
      fails_with(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "Triton kernels do not run with FOOTHILL_BACKEND=cuda");
  EXPECT_THAT([] { start()->kernel_target(); }, refusal);
  EXPECT_THAT([] { start()->make_queue(0)->launch({}, {}); }, refusal);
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

TEST_F(Double, BlocksAreSharedByTheDriversHandleEvenIfTheyArePadded) {
  const auto backend = start();
  std::array<std::byte*, 4> blocks{};
  for (std::byte*& block : blocks) block = backend->allocate(0, Space::kDevice, 100);
  uint64_t padding = 0;
  for (std::byte* block : blocks) {
    const Parcel parcel = backend->export_block(0, block, 100);
    padding += parcel.label.offset;
    EXPECT_EQ(backend->import_block(0, parcel), block) << "the double opens a handle where its memory is";
    backend->close_block(0, block, parcel.label);
    backend->release(0, Space::kDevice, block, 100);
  }
  EXPECT_GT(padding, 0U);
}

TEST_F(Double, VirtualMemoryIsReplacedAndUnmappedByGranule) {
  const auto backend = start();
  VirtualMemory& memory = backend->virtual_memory();
  std::byte* addresses = memory.reserve(2 * kGranule);
  const std::array blocks{memory.allocate_physical(0, 2 * kGranule), memory.allocate_physical(0, kGranule)};
  memory.map(addresses, 2 * kGranule, blocks[0]);
  memory.map(addresses + kGranule, kGranule, blocks[1]);
  backend->make_queue(1);
  EXPECT_EQ(controls().calls["cuMemSetAccess"], 2 + 2) << "a GPU that comes later sees both granules";
  for (const size_t offset : {kGranule, size_t{0}}) memory.unmap(addresses + offset, kGranule);
  for (const uint64_t block : blocks) memory.release_physical(0, block, 0);
  memory.unreserve(addresses, 2 * kGranule);
  EXPECT_THAT([&] { memory.allocate_physical(0, size_t{1} << 40); },
              fails_with(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory"));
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

TEST_F(Double, KernelsThatAreLongUnusedAreUnloaded) {
  const auto driver = std::make_shared<Driver>();
  const Nvrtc nvrtc(driver->version);
  Kernels kernels(Context(driver, 0), nvrtc, {90}, 2);
  const auto get = [&](DType type) { return kernels.get(*scale_program(type), {.wide = true}); };
  for (const DType type : {DType::kFloat, DType::kInt32, DType::kFloat, DType::kInt64, DType::kFloat}) get(type);
  EXPECT_EQ(controls().calls["cuModuleLoadData"], 3);
  EXPECT_EQ(controls().calls["cuModuleUnload"], 1);
}

TEST_F(Double, TheDiskCacheIsKeyedByArchitectureAndCompiler) {
  scale(*start());
  scale(*start());
  EXPECT_EQ(compilations(), 1);
  controls().architecture = 80;
  scale(*start());
  EXPECT_EQ(compilations(), 2);
  EXPECT_EQ(controls().options[0], "--gpu-architecture=sm_80");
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
