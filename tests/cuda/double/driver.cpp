// The double's driver. It is defined against cuda.h, which gives each function its exported name.
#include <cuda.h>

#include <array>
#include <chrono>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "double/double.h"
#include "double/emulator.h"
#include "double/memory.h"

using namespace foothill::cuda::testing;
using Clock = std::chrono::steady_clock;

// NOLINTBEGIN(readability-identifier-naming): cuda.h names these
struct CUctx_st {};
struct CUstream_st {
  CUcontext context;
  std::vector<std::function<void()>> work;
};
struct CUevent_st {
  CUcontext context;
  std::shared_ptr<std::optional<Clock::time_point>> time;
};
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

constexpr size_t kLargestPitch = INT32_MAX;

struct Machine {
  std::mutex mutex;
  Controls controls;
  Pool device{PROT_NONE};
  Pool pinned{PROT_READ | PROT_WRITE};
  std::map<CUdevice, CUctx_st> contexts;
};
// Never destroyed: streams may call while the process exits.
Machine& machine = *new Machine;

// Foothill nests a few scopes at most.
thread_local std::array<CUcontext, 8> context_stack;
thread_local size_t context_depth = 0;

CUcontext current() { return context_stack.at(context_depth - 1); }

// The calls below return nothing if they succeed, and throw their status otherwise.
void require(bool condition, CUresult status = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw status;
}

CUresult anywhere(const char* name, const std::function<void()>& call) {
  return static_cast<CUresult>(serve(name, [&] {
    try {
      call();
      return CUDA_SUCCESS;
    } catch (const CUresult status) {
      return status;
    }
  }));
}

CUresult in_context(const char* name, const std::function<void()>& call) {
  return context_depth == 0 ? CUDA_ERROR_INVALID_CONTEXT : anywhere(name, call);
}

template <class T>
T* created(T* object) {
  ++controls().live_objects;
  return object;
}

template <class T>
void destroy(T* object) {
  --controls().live_objects;
  delete object;
}

void enqueue(CUstream stream, std::function<void()> work) {
  require(stream->context == current(), CUDA_ERROR_INVALID_HANDLE);
  stream->work.push_back(std::move(work));
}

void drain(CUstream stream) {
  if (stream->work.empty()) return;
  bool failed = false;
  machine.device.protect(PROT_READ | PROT_WRITE);
  try {
    for (const std::function<void()>& work : std::exchange(stream->work, {})) work();
  } catch (const std::runtime_error&) {
    failed = true;
  }
  machine.device.protect(PROT_NONE);
  require(!failed, CUDA_ERROR_LAUNCH_FAILED);
}

uintptr_t allocate(Pool& pool, size_t bytes) {
  require(bytes > 0);
  const uintptr_t start = pool.allocate(bytes);
  require(start != 0, CUDA_ERROR_OUT_OF_MEMORY);
  ++controls().live_objects;
  return start;
}

void release(Pool& pool, uintptr_t start) {
  require(pool.release(start));
  --controls().live_objects;
}

// Like the real driver, this reads pageable memory at once. An overlap, undefined there, is refused here.
void enqueue_copy(CUstream stream, CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  for (const CUdeviceptr side : {to, from}) require(!machine.device.spans(side) || machine.device.holds(side, bytes));
  const auto* source = reinterpret_cast<const char*>(from);
  auto* target = reinterpret_cast<char*>(to);
  if (!machine.device.spans(from) && !machine.pinned.spans(from)) {
    enqueue(stream, [target, staged = std::string(source, bytes)] { staged.copy(target, staged.size()); });
    return;
  }
  require(to + bytes <= from || from + bytes <= to);
  enqueue(stream, [=] { std::memcpy(target, source, bytes); });
}

CUdeviceptr start_of(CUmemorytype type, const void* host, CUdeviceptr device) {
  const CUdeviceptr start = type == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(host) : device;
  require(machine.device.spans(start) == (type == CU_MEMORYTYPE_DEVICE));
  return start;
}

}  // namespace

namespace foothill::cuda::testing {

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
  return anywhere(__func__, [] { require(controls().devices > 0, CUDA_ERROR_NO_DEVICE); });
}

CUresult cuDriverGetVersion(int* version) {
  return anywhere(__func__, [&] { *version = controls().driver_version; });
}

CUresult cuDeviceGetCount(int* count) {
  return anywhere(__func__, [&] { *count = controls().devices; });
}

// A handle differs from its ordinal, so that one cannot pass for the other.
constexpr CUdevice kFirstDevice = 100;

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return anywhere(__func__, [&] {
    require(ordinal >= 0 && ordinal < controls().devices, CUDA_ERROR_INVALID_DEVICE);
    *device = kFirstDevice + ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice) {
  return anywhere(__func__, [&] { std::strncpy(name, "Test double", length); });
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
    *context = created(&machine.contexts[device]);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  return anywhere(__func__, [] { --controls().live_objects; });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  context_stack.at(context_depth++) = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = context_stack.at(--context_depth);
  return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned) {
  return in_context(__func__, [&] { require(peer != current()); });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return in_context(__func__, [&] {
    *total = Pool::kBytes;
    *free = Pool::kBytes - machine.device.used();
  });
}

CUresult cuMemAlloc(CUdeviceptr* start, size_t bytes) {
  return in_context(__func__, [&] { *start = allocate(machine.device, bytes); });
}

CUresult cuMemFree(CUdeviceptr start) {
  return in_context(__func__, [&] { release(machine.device, start); });
}

CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned) {
  return in_context(__func__, [&] { *start = reinterpret_cast<void*>(allocate(machine.pinned, bytes)); });
}

CUresult cuMemFreeHost(void* start) {
  return in_context(__func__, [&] { release(machine.pinned, reinterpret_cast<uintptr_t>(start)); });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return anywhere(__func__, [&] {
    const bool on_device = machine.device.holds(address);
    require(attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE && (on_device || machine.pinned.holds(address)));
    *static_cast<unsigned*>(value) = on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
  });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return in_context(__func__, [&] { enqueue_copy(stream, to, from, bytes); });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return in_context(__func__, [&] {
    for (const size_t pitch : {copy->srcPitch, copy->dstPitch}) {
      require(pitch >= copy->WidthInBytes && pitch <= kLargestPitch);
    }
    const CUdeviceptr from = start_of(copy->srcMemoryType, copy->srcHost, copy->srcDevice);
    const CUdeviceptr to = start_of(copy->dstMemoryType, copy->dstHost, copy->dstDevice);
    for (size_t row = 0; row < copy->Height; ++row) {
      enqueue_copy(stream, to + row * copy->dstPitch, from + row * copy->srcPitch, copy->WidthInBytes);
    }
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return in_context(__func__, [&] {
    require(machine.device.holds(to, bytes));
    enqueue(stream, [=] { std::memset(reinterpret_cast<void*>(to), value, bytes); });
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  return in_context(__func__, [&] { *stream = created(new CUstream_st{current(), {}}); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return in_context(__func__, [&] { destroy(stream); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return in_context(__func__, [&] { drain(stream); });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return in_context(__func__, [&] {
    *event = created(new CUevent_st{current(), std::make_shared<std::optional<Clock::time_point>>()});
  });
}

CUresult cuEventDestroy(CUevent event) {
  return in_context(__func__, [&] { destroy(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return in_context(__func__, [&] {
    require(event->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    enqueue(stream, [time = event->time] { *time = Clock::now(); });
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return in_context(__func__, [&] {
    require(start->context == end->context, CUDA_ERROR_INVALID_HANDLE);
    require(start->time->has_value() && end->time->has_value(), CUDA_ERROR_NOT_READY);
    *milliseconds = std::chrono::duration<float, std::milli>(**end->time - **start->time).count();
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
    enqueue(stream, [=, table = std::vector(words, words + function->table_bytes / sizeof *words)] {
      emulate(function->kernel, blocks, threads, table.data());
    });
  });
}
