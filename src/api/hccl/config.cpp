// Settings of the collective library.
#include <array>
#include <atomic>

#include "hccl/hccl.h"

namespace {

std::atomic<int32_t> deterministic = 0;

}  // namespace

HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue) {
  if (config != HCCL_DETERMINISTIC || configValue.value < 0 || configValue.value > 1) return HCCL_E_PARA;
  deterministic = configValue.value;
  return HCCL_SUCCESS;
}

HcclResult HcclGetConfig(HcclConfig config, HcclConfigValue* configValue) {
  if (configValue == nullptr) return HCCL_E_PTR;
  if (config != HCCL_DETERMINISTIC) return HCCL_E_PARA;
  configValue->value = deterministic;
  return HCCL_SUCCESS;
}

uint32_t HcclGetCommConfigCapability() { return HCCL_COMM_CONFIG_OP_EXPANSION; }

const char* HcclGetErrorString(HcclResult code) {
  constexpr std::array kTexts{"no error",
                              "a bad argument",
                              "a null pointer",
                              "out of memory",
                              "an internal error",
                              "not supported",
                              "not found",
                              "not available",
                              "a system call failed",
                              "a time-out",
                              "a file cannot be opened",
                              "no TCP connection",
                              "no RoCE connection",
                              "a TCP transfer failed",
                              "a RoCE transfer failed",
                              "a runtime call failed",
                              "a driver call failed",
                              "profiling failed",
                              "a CCE call failed",
                              "a network call failed",
                              "try again",
                              "another rank has ended or failed",
                              "the communicator is suspended"};
  const auto number = static_cast<uint32_t>(code);
  return number < kTexts.size() ? kTexts[number] : "an unknown error";
}
