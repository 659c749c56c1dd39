// The double's devices, contexts and modules.
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>

#include "double/emulator.h"
#include "double/machine.h"

using namespace foothill::cuda::testing;

// NOLINTBEGIN(readability-identifier-naming): cuda.h names these
struct CUfunc_st {
  CUcontext context;
  HostKernel kernel;
  size_t table_bytes;
};
struct CUmod_st {
  HostModule library;
  size_t table_bytes;
  std::map<std::string, CUfunc_st> functions;
};
// NOLINTEND(readability-identifier-naming)

namespace {

struct Machine {
  std::mutex mutex;
  Controls controls;
  pid_t started_in = 0;  // As with a real driver, a child of that process cannot use it.
  std::map<CUdevice, CUctx_st> contexts;
  std::set<std::pair<CUcontext, CUcontext>> peers;
};
// Never destroyed: streams may call while the process exits.
Machine& machine = *new Machine;

// Foothill nests a few scopes at most.
thread_local std::array<CUcontext, 8> context_stack;
thread_local size_t context_depth = 0;

}  // namespace

namespace foothill::cuda::testing {

CUcontext current() { return context_stack.at(context_depth - 1); }

CUresult anywhere(const char* name, const std::function<void()>& body) {
  return static_cast<CUresult>(serve(name, [&] {
    try {
      body();
      return CUDA_SUCCESS;
    } catch (const CUresult status) {
      return status;
    }
  }));
}

CUresult in_context(const char* name, const std::function<void()>& body) {
  return context_depth == 0 ? CUDA_ERROR_INVALID_CONTEXT : anywhere(name, body);
}

int usual_device_count() {
  const char* count = std::getenv("DOUBLE_DEVICES");
  return count != nullptr ? std::stoi(count) : 2;
}

Controls& controls() { return machine.controls; }

int serve(const char* name, const std::function<int()>& call) {
  const std::lock_guard lock(machine.mutex);
  ++controls().calls[name];
  const auto failure = controls().failures.find(name);
  return failure != controls().failures.end() ? failure->second : call();
}

}  // namespace foothill::cuda::testing

CUresult cuGetErrorName(CUresult status, const char** name) {
  *name = status == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : nullptr;
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult status, const char** text) { return cuGetErrorName(status, text); }

CUresult cuInit(unsigned) {
  return anywhere(__func__, [] {
    require(controls().devices > 0, CUDA_ERROR_NO_DEVICE);
    if (machine.started_in == 0) machine.started_in = getpid();
    require(machine.started_in == getpid(), CUDA_ERROR_NOT_INITIALIZED);
  });
}

CUresult cuDriverGetVersion(int* version) {
  return anywhere(__func__, [&] { *version = controls().driver_version; });
}

CUresult cuDeviceGetCount(int* count) {
  return anywhere(__func__, [&] {
    require(machine.started_in == getpid(), CUDA_ERROR_NOT_INITIALIZED);
    *count = controls().devices;
  });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return anywhere(__func__, [&] {
    require(ordinal >= 0 && ordinal < controls().devices, CUDA_ERROR_INVALID_DEVICE);
    *device = kFirstDevice + ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice) {
  return anywhere(__func__, [&] { std::strncpy(name, "Test double", length); });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return anywhere(__func__, [&] {
    require(device >= kFirstDevice, CUDA_ERROR_INVALID_DEVICE);
    std::memset(uuid, 0xa0 + device - kFirstDevice, sizeof *uuid);
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return anywhere(__func__, [&] {
    require(device >= kFirstDevice, CUDA_ERROR_INVALID_DEVICE);
    const bool major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
    require(major || attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    *value = major ? controls().architecture / 10 : controls().architecture % 10;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return anywhere(__func__, [&] {
    require(device >= kFirstDevice, CUDA_ERROR_INVALID_DEVICE);
    *context = &machine.contexts[device];
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  context_stack.at(context_depth++) = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = context_stack.at(--context_depth);
  return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return anywhere(__func__, [&] {
    require(device >= kFirstDevice && peer >= kFirstDevice, CUDA_ERROR_INVALID_DEVICE);
    *can = controls().peers && device != peer ? 1 : 0;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned) {
  return in_context(__func__, [&] {
    require(controls().peers && peer != current(), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    require(machine.peers.emplace(current(), peer).second, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context(__func__, [&] {
    ImageHeader header{};
    std::memcpy(&header, image, sizeof header);
    const std::string_view library(static_cast<const char*>(image) + sizeof header, header.library_bytes);
    *module = created(new CUmod_st{HostModule(library), header.table_bytes, {}});
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context(__func__, [&] { destroy(module); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return in_context(__func__, [&] {
    const HostKernel kernel = module->library.find(name);
    require(kernel != nullptr, CUDA_ERROR_NOT_FOUND);
    *function = &(module->functions[name] = {current(), kernel, module->table_bytes});
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                        unsigned block_y, unsigned block_z, unsigned, CUstream stream, void** arguments, void**) {
  return in_context(__func__, [&] {
    require(function->context == current(), CUDA_ERROR_INVALID_HANDLE);
    require(blocks > 0 && blocks <= INT32_MAX && threads <= 1024 && grid_y * grid_z * block_y * block_z == 1);
    const auto* words = static_cast<const uint64_t*>(arguments[0]);
    const size_t count = function->table_bytes / sizeof *words;
    enqueue(stream, [=, kernel = function->kernel, table = std::vector(words, words + count)] {
      emulate(kernel, blocks, threads, table.data());
    });
  });
}
