// Start-up, settings, devices, contexts and messages.
#include <sys/mman.h>
#include <sys/wait.h>

#include <cmath>
#include <thread>

#include "runtime/common.h"

namespace foothill::test {
namespace {

aclError init_with(const std::string& config) {
  stop_runtime();
  const aclError status = aclInit(TemporaryFile(config).path().c_str());
  if (status == 0) require(aclFinalize(), "aclFinalize");
  return status;
}

TEST(Start, CountsReferences) {
  stop_runtime();
  uint64_t references = 9;
  ASSERT_OK(aclInit(nullptr) | aclnnInit(nullptr));
  EXPECT_EQ(aclInit(nullptr), 100002);
  ASSERT_OK(aclFinalizeReference(&references));
  EXPECT_EQ(references, 1U);
  ASSERT_OK(aclnnFinalize() | aclFinalizeReference(&references));
  EXPECT_EQ(references, 0U);
  EXPECT_TRUE(refused(aclFinalize(), 100037, "already"));
}

TEST(Start, HandlesStayDeadAfterARestart) {
  aclrtStream old = shared_stream();
  stop_runtime();
  start_runtime();
  EXPECT_TRUE(refused(aclrtSynchronizeStream(old), 107017, "not a live stream"));
}

TEST(Start, ReadsConfigFilesAsPeopleSaveThem) {
  for (const char* config : {"{}", "", "\r\n", "\xEF\xBB\xBF{\r\n\r\n  \"dump\": {\"dump_list\": []}\r\n}\r\n"})
    ASSERT_OK(init_with(config));
  EXPECT_TRUE(refused(init_with("{\n\"a\": }"), 100006, "line 2"));
  EXPECT_TRUE(refused(init_with("[]"), 100006, "object"));
  EXPECT_TRUE(refused(init_with(std::string(100000, '[') + std::string(100000, ']')), 100006, "10 levels"));
  EXPECT_TRUE(refused(init_with(std::string(2 << 20, ' ')), 100005, "1 MiB"));
  EXPECT_TRUE(refused(init_with(R"({"err_msg_mode": "2"})"), 100008, "err_msg_mode"));
  EXPECT_TRUE(refused(aclInit("/no/such/file.json"), 100003, "/no/such/file.json: No such file"));
}

TEST(Start, ABadSettingListsTheGoodOnes) {
  for (const auto& [name, value, words] : {std::tuple{"FOOTHILL_SOC", "Ascend1", "Ascend910B3"},
                                           {"FOOTHILL_BACKEND", "gpu", "cpu, cuda"},
                                           {"FOOTHILL_DEVICES", "17", "1 to 16"},
                                           {"FOOTHILL_MEMORY", "lots", "512M"},
                                           {"FOOTHILL_MEMORY", "101%", "to 100%"},
                                           {"FOOTHILL_THREADS", "0", "from 1"},
                                           {"FOOTHILL_SIMD", "sse", "avx2"},
                                           {"FOOTHILL_FUSE", "no", "0, 1"}}) {
    const ScopedSettings settings{{name, value}};
    EXPECT_TRUE(refused(aclInit(nullptr), 100000, words));
    EXPECT_TRUE(refused(aclrtSetDevice(0), 100000, name));
  }
}

TEST(Start, AForkedChildIsRefusedAndCanExit) {
  const View x = floats({1});
  double_on(shared_stream(), x);
  const pid_t child = fork();
  if (child == 0) _exit(refused(aclrtSynchronizeDevice(), 207000, "fork") && *aclrtGetSocName() != 0 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(x.values(), ElementsAre(2));
}

TEST(Start, AForkedChildKeepsPinnedMemoryAndNoneOfTheDevices) {
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_CHECK", "0"}};
  start_runtime();
  void* on_device = nullptr;
  void* pinned = nullptr;
  ASSERT_OK(aclrtMalloc(&on_device, 4 << 20, ACL_MEM_MALLOC_HUGE_FIRST) | aclrtMallocHost(&pinned, 4 << 20));
  const auto is_mapped = [](void* address) {
    return msync(static_cast<char*>(address) - reinterpret_cast<uintptr_t>(address) % getpagesize(), 1, MS_ASYNC) == 0;
  };
  const pid_t child = fork();
  if (child == 0) _exit(is_mapped(pinned) && !is_mapped(on_device) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  ASSERT_OK(aclrtFree(on_device) | aclrtFreeHost(pinned));
}

TEST(Start, AskingAboutTheMachineLeavesForkedChildrenFreeToUseIt) {
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}};
  uint32_t count = 0;
  aclCANNPackageVersion version{};
  ASSERT_OK(aclrtGetDeviceCount(&count) | aclsysGetCANNVersion(ACL_PKG_NAME_CANN, &version));
  int64_t cores = 0;
  ASSERT_OK(aclGetDeviceCapability(0, ACL_DEVICE_INFO_AI_CORE_NUM, &cores));
  EXPECT_STREQ(aclrtGetSocName(), "Ascend910B3");
  EXPECT_STREQ(version.version, "9.1.0");
  const pid_t child = fork();
  if (child == 0) _exit(aclInit(nullptr) == 0 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Start, ThereIsNoDriverAndThatLeavesNoMessage) {
  aclCANNPackageVersion version{};
  recent_error();
  EXPECT_NE(aclsysGetCANNVersion(ACL_PKG_NAME_DRIVER, &version), 0);
  EXPECT_EQ(recent_error(), "");
}

TEST(Start, AThreadThatSetsNoDeviceGetsTheDefaultOne) {
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_DEVICES", "2"}};
  ASSERT_OK(aclInit(TemporaryFile(R"({"defaultDevice": {"default_device": "1"}})").path().c_str()));
  std::thread([] {
    size_t free = 0;
    size_t total = 0;
    int32_t device = -1;
    ASSERT_OK(aclrtGetMemInfo(ACL_HBM_MEM, &free, &total));
    ASSERT_OK(aclrtGetDevice(&device));
    EXPECT_EQ(device, 1);
  }).join();
  ASSERT_OK(aclFinalize());
  EXPECT_TRUE(refused(init_with(R"({"defaultDevice": {"default_device": "2"}})"), 107001, "default_device is 2"));
  for (const char* section : {R"({"default_device": "one"})", R"({"default_device": []})", "0"})
    EXPECT_TRUE(refused(init_with(std::string(R"({"defaultDevice": )") + section + "}"), 100008, "defaultDevice"));
}

TEST(Options, AreKeptOrRefused) {
  int64_t of_process = -1;
  int64_t of_context = -1;
  uint32_t timeout = 0;
  shared_stream();
  ASSERT_OK(aclrtSetSysParamOpt(ACL_OPT_DETERMINISTIC, 2) | aclrtCtxSetSysParamOpt(ACL_OPT_DETERMINISTIC, 1));
  ASSERT_OK(aclrtGetSysParamOpt(ACL_OPT_DETERMINISTIC, &of_process) |
            aclrtCtxGetSysParamOpt(ACL_OPT_DETERMINISTIC, &of_context));
  ASSERT_OK(aclrtSetOpExecuteTimeOut(547));
  ASSERT_OK(aclrtGetOpExecuteTimeout(&timeout));
  EXPECT_THAT((std::array{of_process, of_context, int64_t{timeout}}), ElementsAre(2, 1, 547000));
  EXPECT_TRUE(refused(aclrtSetSysParamOpt(ACL_OPT_STRONG_CONSISTENCY, 2), 100000, "value is 2"));
}

TEST(Options, TheLimitOfWaitsNeedsNoDevice) {
  std::thread([] { EXPECT_EQ(aclrtSetOpWaitTimeout(1866), ACL_SUCCESS); }).join();
}

TEST(Messages, ComeNewestFirstAndOnce) {
  recent_error();
  for (int i = 0; i < 1000; ++i) aclrtFree(nullptr);
  aclrtGetDeviceCount(nullptr);
  EXPECT_THAT(recent_error(), AllOf(testing::StartsWith("aclrtGetDeviceCount: count is null (100000)\naclrtFree"),
                                    testing::EndsWith("(100000)")));
  EXPECT_EQ(recent_error(), "");
}

TEST(Messages, BelongToTheirThreadUnlessShared) {
  const auto failure_elsewhere = [] {
    recent_error();
    std::thread([] { aclrtFree(nullptr); }).join();
    return recent_error();
  };
  EXPECT_EQ(failure_elsewhere(), "");
  ASSERT_OK(init_with(R"({"err_msg_mode": "1"})"));
  EXPECT_THAT(failure_elsewhere(), HasSubstr("aclrtFree"));
  ASSERT_OK(init_with("{}"));
}

TEST(Devices, AreRenumberedByTheVisibleList) {
  for (const auto& [list, wanted] : {std::pair{"", 8U}, {"1,3,8", 2U}, {"1, 2,3", 1U}}) {
    const ScopedSettings settings{
        {"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_DEVICES", "8"}, {"ASCEND_RT_VISIBLE_DEVICES", list}};
    uint32_t count = 99;
    ASSERT_OK(aclrtGetDeviceCount(&count));
    EXPECT_EQ(count, wanted) << list;
    EXPECT_TRUE(refused(aclrtSetDevice(static_cast<int>(wanted)), 107001, "deviceId"));
    ASSERT_OK(aclFinalize());
  }
}

TEST(Devices, CannotBeCountedByAListThatACardRefuses) {
  for (const char* list : {"0,2,1", "1,1", "1,9,0", "3", "x"}) {
    const ScopedSettings settings{
        {"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_DEVICES", "3"}, {"ASCEND_RT_VISIBLE_DEVICES", list}};
    uint32_t count = 0;
    EXPECT_TRUE(refused(aclrtGetDeviceCount(&count), 207004, "ASCEND_RT_VISIBLE_DEVICES")) << list;
    EXPECT_TRUE(refused(aclrtSetDevice(0), 107001, "ASCEND_RT_VISIBLE_DEVICES")) << list;
    EXPECT_TRUE(refused(aclrtGetDeviceCount(&count), 207004, "ASCEND_RT_VISIBLE_DEVICES")) << list;
    ASSERT_OK(aclFinalize());
  }
}

TEST(Devices, ShareTheMemoryOfTheMachine) {
  const auto memory_with = [](const char* devices, const char* share = "") {
    const ScopedSettings settings{
        {"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_DEVICES", devices}, {"FOOTHILL_MEMORY", share}};
    start_runtime();
    return free_memory();
  };
  EXPECT_EQ(memory_with("4"), memory_with("1") / 4);
  EXPECT_EQ(memory_with("2", "50%"), memory_with("4"));
}

TEST(Devices, KeepLimitsOnTheirCoresForStreamsAndThreadsToFallBackOn) {
  constexpr aclrtDevResLimitType kVector = ACL_RT_DEV_RES_VECTOR_CORE;
  const Stream stream;
  const auto limits = [&] {
    uint32_t device = 0;
    uint32_t of_stream = 0;
    uint32_t thread = 0;
    require(aclrtGetDeviceResLimit(0, kVector, &device) | aclrtGetStreamResLimit(stream, kVector, &of_stream) |
                aclrtGetResInCurrentThread(kVector, &thread),
            "reading the limits");
    return std::array{device, of_stream, thread};
  };
  ASSERT_OK(aclrtSetDeviceResLimit(0, ACL_RT_DEV_RES_CUBE_CORE, 12));
  EXPECT_THAT(limits(), Each(40));
  ASSERT_OK(aclrtSetDeviceResLimit(0, kVector, 24));
  EXPECT_THAT(limits(), Each(24));
  ASSERT_OK(aclrtSetStreamResLimit(stream, kVector, 8));
  EXPECT_THAT(limits(), ElementsAre(24, 8, 24));
  ASSERT_OK(aclrtUseStreamResInCurrentThread(stream) | aclrtResetDeviceResLimit(0));
  EXPECT_THAT(limits(), ElementsAre(40, 8, 8));
  ASSERT_OK(aclrtUnuseStreamResInCurrentThread(stream));
  EXPECT_THAT(limits(), ElementsAre(40, 8, 40));
  ASSERT_OK(aclrtResetStreamResLimit(stream));
  EXPECT_THAT(limits(), Each(40));
}

TEST(Devices, CopyBetweenThemOnlyAsPeers) {
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_DEVICES", "2"}};
  const View here = floats({1});
  ASSERT_OK(aclrtSetDevice(1));
  const View there = floats({2});
  const auto copy = [&] { return aclrtMemcpy(there.address(), 4, here.address(), 4, ACL_MEMCPY_DEVICE_TO_DEVICE); };
  EXPECT_TRUE(refused(copy(), 100000, "aclrtDeviceEnablePeerAccess"));
  EXPECT_TRUE(refused(aclrtDeviceEnablePeerAccess(1, 0), 100000, "current device"));
  ASSERT_OK(aclrtDeviceEnablePeerAccess(0, 0) | aclrtDeviceEnablePeerAccess(0, 0));
  ASSERT_OK(copy());
  EXPECT_THAT(there.values(), ElementsAre(1));
  EXPECT_TRUE(refused(aclrtDestroyStream(shared_stream()), 107003, "another context"));
  ASSERT_OK(aclrtSetDevice(0));
}

TEST(Devices, AreActiveWhileTheyAreSet) {
  const ScopedSettings settings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_DEVICES", "2"}};
  const auto activity = [] {
    std::array<int32_t, 2> active{-1, -1};
    for (const int id : {0, 1}) EXPECT_EQ(aclrtGetPrimaryCtxState(id, nullptr, &active[id]), ACL_SUCCESS);
    return active;
  };
  EXPECT_THAT(activity(), ElementsAre(0, 0));
  ASSERT_OK(aclrtSetDevice(1));
  EXPECT_THAT(activity(), ElementsAre(0, 1));
  ASSERT_OK(aclrtResetDevice(1));
  EXPECT_THAT(activity(), ElementsAre(0, 0));
  int32_t active = 0;
  EXPECT_TRUE(refused(aclrtGetPrimaryCtxState(2, nullptr, &active), 107001, "deviceId"));
}

TEST(Devices, StayUsableAfterAReset) {
  const View x = floats({1});
  ASSERT_OK(aclrtResetDeviceForce(0));
  EXPECT_TRUE(refused(aclrtResetDeviceForce(0), 107002, "already"));
  double_on(shared_stream(), x);
  EXPECT_THAT(x.values(), ElementsAre(2));
}

TEST(Contexts, BelongToAThread) {
  const View x = floats({1});
  std::thread([&] {
    int32_t device = -1;
    aclrtContext context = nullptr;
    aclrtStream stream = nullptr;
    EXPECT_EQ(aclrtGetDevice(&device), 107002);
    EXPECT_EQ(recent_error(), "") << "a probe leaves no message";
    EXPECT_TRUE(refused(aclrtGetCurrentContext(&context), 107002, "aclrtSetDevice"));
    EXPECT_TRUE(refused(call(PHASES(InplaceMuls), x, Scalar{2}), 361001, "no context"));
    ASSERT_OK(aclrtCreateContext(&context, 0));
    ASSERT_OK(aclrtCreateStream(&stream));
    double_on(stream, x);
    ASSERT_OK(aclrtDestroyContext(context));
    EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 107017, "not a live stream"));
    EXPECT_TRUE(refused(aclrtSetCurrentContext(context), 107017, "not a live context"));
  }).join();
  EXPECT_THAT(x.values(), ElementsAre(2));
  aclrtContext own = nullptr;
  ASSERT_OK(aclrtGetCurrentContext(&own));
  EXPECT_TRUE(refused(aclrtDestroyContext(own), 100000, "default context"));
}

TEST(Utilities, ConvertEveryFloat16) {
  for (unsigned bits = 0; bits <= UINT16_MAX; ++bits) {
    const auto half = static_cast<aclFloat16>(bits);
    const float value = aclFloat16ToFloat(half);
    ASSERT_TRUE(identical(value, load(ACL_FLOAT16, reinterpret_cast<const std::byte*>(&half)))) << bits;
    ASSERT_TRUE(std::isnan(value) || aclFloatToFloat16(value) == half) << bits;
  }
  EXPECT_EQ(aclFloatToFloat16(2049), aclFloatToFloat16(2048));
  EXPECT_THAT((std::array{aclDataTypeSize(ACL_COMPLEX128), aclDataTypeSize(ACL_INT4), aclDataTypeSize(ACL_STRING)}),
              ElementsAre(16, 1, 0));
}

}  // namespace
}  // namespace foothill::test
