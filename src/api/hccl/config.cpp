// Settings of the collective library.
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
