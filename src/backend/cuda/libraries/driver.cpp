#include "backend/cuda/libraries/driver.h"

#include <array>

#include "acl/error_codes/rt_error_codes.h"
#include "core/error.h"

namespace foothill::cuda {
namespace {

constexpr std::string_view kDriverRemedy = "install NVIDIA's driver, release 530 or later, or set FOOTHILL_BACKEND=cpu";

int code_of(int status) {
  switch (status) {
    case kInvalidValue: return ACL_ERROR_RT_PARAM_INVALID;
    case kOutOfMemory: return ACL_ERROR_RT_MEMORY_ALLOCATION;
    case kNoDevice: return ACL_ERROR_RT_NO_DEVICE;
    case kInvalidDevice: return ACL_ERROR_RT_INVALID_DEVICEID;
    case kInvalidHandle: return ACL_ERROR_RT_INVALID_HANDLE;
    case kNotSupported: return ACL_ERROR_RT_FEATURE_NOT_SUPPORT;
    case kIllegalAddress:
    case kLaunchTimeout:
    case kMisalignedAddress:
    case kLaunchFailed: return ACL_ERROR_RT_VECTOR_CORE_EXCEPTION;
    default: return ACL_ERROR_RT_DRV_INTERNAL_ERROR;
  }
}

}  // namespace

Library load_driver() { return {std::array<std::string, 1>{"libcuda.so.1"}, "the NVIDIA driver", kDriverRemedy}; }

Driver::Driver() : library(load_driver()) {
  const int status = init.attempt(0);
  if (status == kStubLibrary) {
    foothill::fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                   "FOOTHILL_BACKEND=cuda needs the NVIDIA driver, but libcuda.so.1 is the toolkit's stub; {}",
                   kDriverRemedy);
  }
  if (status != kNoDevice) {
    init.check(status);
    device_count(&devices);
  }
  if (devices == 0) {
    foothill::fail(ACL_ERROR_RT_NO_DEVICE,
                   "FOOTHILL_BACKEND=cuda needs a GPU, but the NVIDIA driver shows none; check nvidia-smi and "
                   "CUDA_VISIBLE_DEVICES, or set FOOTHILL_BACKEND=cpu");
  }
  get_version(&version);
  if (version < kOldestCuda) {
    foothill::fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "the NVIDIA driver is for CUDA {}.{}, which is too old; {}",
                   version / 1000, version % 1000 / 10, kDriverRemedy);
  }
}

void Driver::fail(std::string_view call, int status) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (error_name.attempt(status, &name) != 0 || error_text.attempt(status, &text) != 0) {
    foothill::fail(code_of(status), "the NVIDIA driver's {} failed with status {}", call, status);
  }
  const bool lasts = code_of(status) == ACL_ERROR_RT_VECTOR_CORE_EXCEPTION;
  foothill::fail(code_of(status), "the NVIDIA driver's {} failed with {}: {}{}", call, name, text,
                 lasts ? "; this process can do no more work on that GPU" : "");
}

int Driver::handle_of(int ordinal) const {
  int handle = 0;
  device_at(&handle, ordinal);
  return handle;
}

bool Driver::reaches(int ordinal, int peer) const {
  int can = 0;
  can_access_peer(&can, handle_of(ordinal), handle_of(peer));
  return can != 0;
}

void refuse_memory(size_t bytes, std::string_view space, int device) {
  fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory: the NVIDIA driver has no {} bytes of {} memory for GPU {}",
       bytes, space, device);
}

}  // namespace foothill::cuda
