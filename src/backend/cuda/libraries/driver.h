// The part of the CUDA driver API that Foothill uses, declared here so that it builds with no toolkit.
// tests/cuda/abi_test.cpp holds every name, type and number to cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "backend/cuda/libraries/library.h"

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUmod_st;
struct CUstream_st;

namespace foothill::cuda {

using Address = unsigned long long;
inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

// Kernel arguments above 4 KiB came with CUDA 12.1 and compute capability 7.0.
inline constexpr int kOldestCuda = 12010;
inline constexpr int kOldestArchitecture = 70;

enum Status : int {
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kStubLibrary = 34,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidHandle = 400,
  kNotReady = 600,
  kIllegalAddress = 700,
  kLaunchTimeout = 702,
  kAlreadyPeers = 704,
  kMisalignedAddress = 716,
  kLaunchFailed = 719,
  kNotSupported = 801,
};

inline constexpr int kCapabilityMajor = 75;
inline constexpr int kCapabilityMinor = 76;
inline constexpr int kPointerMemoryType = 2;
inline constexpr int kHostMemory = 1;
inline constexpr int kDeviceMemory = 2;
inline constexpr unsigned kPortableAllocation = 1;
inline constexpr unsigned kPortableMappedRegistration = 3;
inline constexpr unsigned kLazyPeerAccess = 1;
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr unsigned kUntimedEvent = 2;
inline constexpr int kRelaxedCapture = 2;

// The driver calls an absurd size invalid.
constexpr bool means_no_memory(int status) { return status == kOutOfMemory || status == kInvalidValue; }
[[noreturn]] void refuse_memory(size_t bytes, std::string_view space, int device);

// By default these stand for a GPU's own memory, which is read and written.
struct MemoryLocation {
  int type = 1;
  int id = 0;
};
struct MemoryProperties {
  int type = 1;
  int handle_types = 0;
  MemoryLocation location;
  void* windows_only = nullptr;
  unsigned long long flags = 0;
};
struct MemoryAccess {
  MemoryLocation location;
  int flags = 3;
};

struct Uuid {
  std::array<unsigned char, 16> bytes;
};

struct IpcHandle {
  std::array<char, 64> bytes;
};

struct Copy2D {
  struct Side {
    size_t x = 0;
    size_t y = 0;
    int memory_type = 0;
    const void* host = nullptr;
    Address device = 0;
    void* array = nullptr;
    size_t pitch = 0;
  };
  Side from;
  Side to;
  size_t width = 0;
  size_t rows = 0;
};

// Does not start it.
Library load_driver();

struct Driver {
  // Loads and starts the driver, or says what is missing.
  Driver();
  // Throws the status as the matching aclrt code.
  [[noreturn]] void fail(std::string_view call, int status) const;
  int handle_of(int ordinal) const;
  // Whether the hardware lets one GPU's kernels use another's memory.
  bool reaches(int ordinal, int peer) const;

  Library library;
  Function<"cuGetErrorName", int, const char**> error_name{this};
  Function<"cuGetErrorString", int, const char**> error_text{this};
  Function<"cuInit", unsigned> init{this};
  Function<"cuDriverGetVersion", int*> get_version{this};
  Function<"cuDeviceGetCount", int*> device_count{this};
  Function<"cuDeviceGet", int*, int> device_at{this};
  Function<"cuDeviceGetName", char*, int, int> device_name{this};
  Function<"cuDeviceGetUuid_v2", Uuid*, int> device_uuid{this};
  Function<"cuDeviceGetAttribute", int*, int, int> device_attribute{this};
  Function<"cuDeviceCanAccessPeer", int*, int, int> can_access_peer{this};
  Function<"cuDevicePrimaryCtxRetain", CUctx_st**, int> retain_context{this};
  Function<"cuCtxPushCurrent_v2", CUctx_st*> push_context{this};
  Function<"cuCtxPopCurrent_v2", CUctx_st**> pop_context{this};
  Function<"cuCtxEnablePeerAccess", CUctx_st*, unsigned> enable_peer{this};
  Function<"cuMemGetInfo_v2", size_t*, size_t*> memory_info{this};
  Function<"cuMemAlloc_v2", Address*, size_t> allocate{this};
  Function<"cuMemFree_v2", Address> free{this};
  Function<"cuMemHostAlloc", void**, size_t, unsigned> allocate_pinned{this};
  Function<"cuMemFreeHost", void*> free_pinned{this};
  Function<"cuMemHostRegister_v2", void*, size_t, unsigned> register_host{this};
  Function<"cuMemHostUnregister", void*> unregister_host{this};
  Function<"cuMemHostGetDevicePointer_v2", Address*, void*, unsigned> device_address{this};
  Function<"cuIpcGetMemHandle", IpcHandle*, Address> export_memory{this};
  Function<"cuIpcOpenMemHandle_v2", Address*, IpcHandle, unsigned> import_memory{this};
  Function<"cuIpcCloseMemHandle", Address> close_memory{this};
  Function<"cuMemAddressReserve", Address*, size_t, size_t, Address, unsigned long long> reserve{this};
  Function<"cuMemAddressFree", Address, size_t> unreserve{this};
  Function<"cuMemCreate", Address*, size_t, const MemoryProperties*, unsigned long long> create_physical{this};
  Function<"cuMemRelease", Address> release_physical{this};
  Function<"cuMemMap", Address, size_t, size_t, Address, unsigned long long> map{this};
  Function<"cuMemUnmap", Address, size_t> unmap{this};
  Function<"cuMemSetAccess", Address, size_t, const MemoryAccess*, size_t> set_access{this};
  Function<"cuPointerGetAttribute", void*, int, Address> pointer_attribute{this};
  Function<"cuMemcpyAsync", Address, Address, size_t, CUstream_st*> copy{this};
  Function<"cuMemcpy2DAsync_v2", const Copy2D*, CUstream_st*> copy_rows{this};
  Function<"cuMemsetD8Async", Address, unsigned char, size_t, CUstream_st*> fill{this};
  Function<"cuStreamCreate", CUstream_st**, unsigned> create_stream{this};
  Function<"cuStreamDestroy_v2", CUstream_st*> destroy_stream{this};
  Function<"cuStreamSynchronize", CUstream_st*> synchronize{this};
  Function<"cuStreamWaitEvent", CUstream_st*, CUevent_st*, unsigned> follow_event{this};
  Function<"cuStreamBeginCapture_v2", CUstream_st*, int> begin_capture{this};
  Function<"cuStreamEndCapture", CUstream_st*, CUgraph_st**> end_capture{this};
  Function<"cuGraphDestroy", CUgraph_st*> destroy_graph{this};
  Function<"cuGraphInstantiateWithFlags", CUgraphExec_st**, CUgraph_st*, unsigned long long> instantiate_graph{this};
  Function<"cuGraphExecDestroy", CUgraphExec_st*> destroy_instance{this};
  Function<"cuGraphLaunch", CUgraphExec_st*, CUstream_st*> launch_graph{this};
  Function<"cuEventQuery", CUevent_st*> query_event{this};
  Function<"cuEventSynchronize", CUevent_st*> wait_for_event{this};
  Function<"cuEventCreate", CUevent_st**, unsigned> create_event{this};
  Function<"cuEventDestroy_v2", CUevent_st*> destroy_event{this};
  Function<"cuEventRecord", CUevent_st*, CUstream_st*> record_event{this};
  Function<"cuEventElapsedTime_v2", float*, CUevent_st*, CUevent_st*> elapsed_time{this, "cuEventElapsedTime"};
  Function<"cuModuleLoadData", CUmod_st**, const void*> load_module{this};
  Function<"cuModuleUnload", CUmod_st*> unload_module{this};
  Function<"cuModuleGetFunction", CUfunc_st**, CUmod_st*, const char*> find_kernel{this};
  Function<"cuLaunchKernel", CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
           CUstream_st*, void**, void**>
      launch{this};
  int version = 0;  // 12010 is CUDA 12.1
  int devices = 0;
};

}  // namespace foothill::cuda
