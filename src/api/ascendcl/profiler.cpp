#include <cstring>

#include "acl/acl_prof.h"
#include "api/boundary.h"
#include "runtime/calls/devices.h"

using namespace foothill;
using api::required;
using api::runtime_call;

namespace {

struct ProfilerConfig {
  std::vector<int> devices;
  uint64_t wanted = 0;
};

HandleTable<ProfilerConfig>& profiler_configs() {
  static auto& table =
      *new HandleTable<ProfilerConfig>(HandleKind::kProfilerConfig, "profiler configuration", ACL_ERROR_INVALID_PARAM);
  return table;
}

const ProfilerConfig& find_config(const aclprofConfig* handle) {
  return profiler_configs().get(required(handle, "profilerConfig"), "profilerConfig");
}

}  // namespace

aclError aclprofInit(const char* profilerResultPath, size_t length) {
  return runtime_call(__func__, [&] {
    required(profilerResultPath, "profilerResultPath");
    runtime::observer::open_profiler({profilerResultPath, strnlen(profilerResultPath, length)});
  });
}

// PyTorch's plug-in asks for a card's counters with every level but the lowest, so that is no error.
aclprofConfig* aclprofCreateConfig(uint32_t* deviceIdList, uint32_t deviceNums, aclprofAicoreMetrics /*aicoreMetrics*/,
                                   const aclprofAicoreEvents* aicoreEvents, uint64_t dataTypeConfig) {
  void* handle = nullptr;
  runtime_call(__func__, [&] {
    if (aicoreEvents != nullptr) fail(ACL_ERROR_INVALID_PARAM, "aicoreEvents is reserved, and must be null");
    if (const size_t count = runtime::state().devices.size(); deviceNums == 0 || deviceNums > count)
      fail(ACL_ERROR_INVALID_PARAM, "deviceNums is {}, but it must be from 1 to {}", deviceNums, count);
    ProfilerConfig config{{}, dataTypeConfig};
    for (const uint32_t device : std::span(required(deviceIdList, "deviceIdList"), deviceNums))
      runtime::device_at(config.devices.emplace_back(static_cast<int>(device)), "a member of deviceIdList");
    handle = profiler_configs().insert(std::move(config));
    runtime::observer::created(handle, "profiler configuration");
  });
  return static_cast<aclprofConfig*>(handle);
}

aclError aclprofDestroyConfig(const aclprofConfig* profilerConfig) {
  return runtime_call(__func__, [&] {
    find_config(profilerConfig);
    runtime::observer::destroyed(profilerConfig);
    profiler_configs().erase(profilerConfig);
  });
}

aclError aclprofStart(const aclprofConfig* profilerConfig) {
  return runtime_call(__func__, [&] {
    const ProfilerConfig& config = find_config(profilerConfig);
    runtime::observer::start_profiler(config.devices,
                                      (config.wanted & (ACL_PROF_TASK_TIME | ACL_PROF_TASK_TIME_L0)) != 0,
                                      (config.wanted & ACL_PROF_ACL_API) != 0);
  });
}

aclError aclprofStop(const aclprofConfig* profilerConfig) {
  return runtime_call(__func__, [&] {
    find_config(profilerConfig);
    runtime::observer::stop_profiler();
  });
}

aclError aclprofFinalize() { return runtime_call(__func__, runtime::observer::close_profiler); }
