// Holds Foothill's declarations of the driver, NVRTC and cuBLASLt to the toolkit's headers. It passes by compiling.
#include <cublasLt.h>
#include <cuda.h>
#include <nvrtc.h>

#include <type_traits>

#include "backend/cuda/libraries/cublaslt.h"
#include "backend/cuda/libraries/driver.h"
#include "backend/cuda/libraries/nvrtc.h"

namespace foothill::cuda {
namespace {

// A type of the headers as Foothill spells it.
template <class T>
struct Spelled {
  using type = T;
};
template <class T>
struct Spelled<T*> {
  using type = Spelled<T>::type*;
};
template <class T>
  requires std::is_class_v<T>
struct Spelled<const T> {
  using type = const Spelled<T>::type;
};
template <class T>
  requires(std::is_enum_v<T> && sizeof(std::underlying_type_t<T>) == sizeof(int))
struct Spelled<T> {
  using type = int;
};
template <>
struct Spelled<CUDA_MEMCPY2D> : std::type_identity<Copy2D> {};
template <>
struct Spelled<CUipcMemHandle> : std::type_identity<IpcHandle> {};
template <>
struct Spelled<CUuuid> : std::type_identity<Uuid> {};
template <>
struct Spelled<CUmemAllocationProp> : std::type_identity<MemoryProperties> {};
template <>
struct Spelled<CUmemAccessDesc> : std::type_identity<MemoryAccess> {};
template <>
struct Spelled<cublasLtMatrixLayoutOpaque_t> : std::type_identity<lt::Layout> {};
template <>
struct Spelled<cublasLtMatmulDescOpaque_t> : std::type_identity<lt::Operation> {};
template <>
struct Spelled<cublasLtMatmulPreferenceOpaque_t> : std::type_identity<lt::Preference> {};
template <>
struct Spelled<cublasLtMatmulAlgo_t> : std::type_identity<lt::Algorithm> {};
template <>
struct Spelled<cublasLtMatmulHeuristicResult_t> : std::type_identity<lt::Heuristic> {};
template <class Result, class... Parameters>
struct Spelled<Result(Parameters...)> {
  using type = Spelled<Result>::type(typename Spelled<Parameters>::type...);
};

// Gives the bytes that the member takes, so that the sums below show that none was left out.
template <class Ours, class Theirs>
consteval size_t checked(std::string_view exported_name) {
  static_assert(std::is_same_v<typename Ours::Signature, typename Spelled<Theirs>::type>);
  if (Ours::kName != exported_name) throw "the header exports this function under another name";
  return sizeof(Ours);
}

// The header's macros turn `function` into the exported name, cuMemAlloc into cuMemAlloc_v2, before it is quoted.
#define QUOTED(name) #name
#define CHECKED(member, function) checked<decltype(member), decltype(function)>(QUOTED(function))

constexpr size_t kDriverFunctions =
    CHECKED(Driver::error_name, cuGetErrorName) + CHECKED(Driver::error_text, cuGetErrorString) +
    CHECKED(Driver::init, cuInit) + CHECKED(Driver::get_version, cuDriverGetVersion) +
    CHECKED(Driver::device_count, cuDeviceGetCount) + CHECKED(Driver::device_at, cuDeviceGet) +
    CHECKED(Driver::device_name, cuDeviceGetName) + CHECKED(Driver::device_attribute, cuDeviceGetAttribute) +
    CHECKED(Driver::device_uuid, cuDeviceGetUuid_v2) + CHECKED(Driver::retain_context, cuDevicePrimaryCtxRetain) +
    CHECKED(Driver::can_access_peer, cuDeviceCanAccessPeer) + CHECKED(Driver::reserve, cuMemAddressReserve) +
    CHECKED(Driver::unreserve, cuMemAddressFree) + CHECKED(Driver::create_physical, cuMemCreate) +
    CHECKED(Driver::release_physical, cuMemRelease) + CHECKED(Driver::map, cuMemMap) +
    CHECKED(Driver::unmap, cuMemUnmap) + CHECKED(Driver::set_access, cuMemSetAccess) +
    CHECKED(Driver::follow_event, cuStreamWaitEvent) + CHECKED(Driver::begin_capture, cuStreamBeginCapture) +
    CHECKED(Driver::end_capture, cuStreamEndCapture) + CHECKED(Driver::destroy_graph, cuGraphDestroy) +
    CHECKED(Driver::instantiate_graph, cuGraphInstantiate) + CHECKED(Driver::destroy_instance, cuGraphExecDestroy) +
    CHECKED(Driver::launch_graph, cuGraphLaunch) + CHECKED(Driver::query_event, cuEventQuery) +
    CHECKED(Driver::wait_for_event, cuEventSynchronize) + CHECKED(Driver::push_context, cuCtxPushCurrent) +
    CHECKED(Driver::pop_context, cuCtxPopCurrent) + CHECKED(Driver::enable_peer, cuCtxEnablePeerAccess) +
    CHECKED(Driver::memory_info, cuMemGetInfo) + CHECKED(Driver::allocate, cuMemAlloc) +
    CHECKED(Driver::free, cuMemFree) + CHECKED(Driver::allocate_pinned, cuMemHostAlloc) +
    CHECKED(Driver::free_pinned, cuMemFreeHost) + CHECKED(Driver::pointer_attribute, cuPointerGetAttribute) +
    CHECKED(Driver::copy, cuMemcpyAsync) + CHECKED(Driver::copy_rows, cuMemcpy2DAsync) +
    CHECKED(Driver::fill, cuMemsetD8Async) + CHECKED(Driver::create_stream, cuStreamCreate) +
    CHECKED(Driver::destroy_stream, cuStreamDestroy) + CHECKED(Driver::synchronize, cuStreamSynchronize) +
    CHECKED(Driver::create_event, cuEventCreate) + CHECKED(Driver::destroy_event, cuEventDestroy) +
    CHECKED(Driver::record_event, cuEventRecord) + CHECKED(Driver::elapsed_time, cuEventElapsedTime) +
    CHECKED(Driver::load_module, cuModuleLoadData) + CHECKED(Driver::unload_module, cuModuleUnload) +
    CHECKED(Driver::find_kernel, cuModuleGetFunction) + CHECKED(Driver::launch, cuLaunchKernel) +
    CHECKED(Driver::register_host, cuMemHostRegister) + CHECKED(Driver::unregister_host, cuMemHostUnregister) +
    CHECKED(Driver::device_address, cuMemHostGetDevicePointer) + CHECKED(Driver::export_memory, cuIpcGetMemHandle) +
    CHECKED(Driver::import_memory, cuIpcOpenMemHandle) + CHECKED(Driver::close_memory, cuIpcCloseMemHandle);
static_assert(sizeof(Driver) == sizeof(Library) + kDriverFunctions + 2 * sizeof(int));
static_assert(sizeof(Uuid) == sizeof(CUuuid) && sizeof(IpcHandle) == sizeof(CUipcMemHandle));

constexpr size_t kNvrtcFunctions =
    CHECKED(Nvrtc::get_version, nvrtcVersion) + CHECKED(Nvrtc::architecture_count, nvrtcGetNumSupportedArchs) +
    CHECKED(Nvrtc::list_architectures, nvrtcGetSupportedArchs) + CHECKED(Nvrtc::create_program, nvrtcCreateProgram) +
    CHECKED(Nvrtc::destroy_program, nvrtcDestroyProgram) + CHECKED(Nvrtc::compile_program, nvrtcCompileProgram) +
    CHECKED(Nvrtc::log_size, nvrtcGetProgramLogSize) + CHECKED(Nvrtc::get_log, nvrtcGetProgramLog) +
    CHECKED(Nvrtc::ptx_size, nvrtcGetPTXSize) + CHECKED(Nvrtc::get_ptx, nvrtcGetPTX) +
    CHECKED(Nvrtc::cubin_size, nvrtcGetCUBINSize) + CHECKED(Nvrtc::get_cubin, nvrtcGetCUBIN);
static_assert(sizeof(Nvrtc) == sizeof(Library) + kNvrtcFunctions + 2 * sizeof(int));

constexpr size_t kBlasFunctions =
    CHECKED(lt::Api::create, cublasLtCreate) + CHECKED(lt::Api::destroy, cublasLtDestroy) +
    CHECKED(lt::Api::create_layout, cublasLtMatrixLayoutCreate) +
    CHECKED(lt::Api::set_layout, cublasLtMatrixLayoutSetAttribute) +
    CHECKED(lt::Api::destroy_layout, cublasLtMatrixLayoutDestroy) +
    CHECKED(lt::Api::create_operation, cublasLtMatmulDescCreate) +
    CHECKED(lt::Api::set_operation, cublasLtMatmulDescSetAttribute) +
    CHECKED(lt::Api::destroy_operation, cublasLtMatmulDescDestroy) +
    CHECKED(lt::Api::create_preference, cublasLtMatmulPreferenceCreate) +
    CHECKED(lt::Api::set_preference, cublasLtMatmulPreferenceSetAttribute) +
    CHECKED(lt::Api::destroy_preference, cublasLtMatmulPreferenceDestroy) +
    CHECKED(lt::Api::choose, cublasLtMatmulAlgoGetHeuristic) + CHECKED(lt::Api::multiply, cublasLtMatmul);
static_assert(sizeof(lt::Api) == sizeof(Library) + kBlasFunctions);

static_assert(lt::kFloat == int{CUDA_R_32F} && lt::kFloat16 == int{CUDA_R_16F} && lt::kBFloat16 == int{CUDA_R_16BF});
static_assert(lt::kBatchCount == int{CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT});
static_assert(lt::kBatchStride == int{CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET});
static_assert(lt::kEpilogue == int{CUBLASLT_MATMUL_DESC_EPILOGUE} && lt::kAddBias == CUBLASLT_EPILOGUE_BIAS &&
              lt::kBiasPointer == int{CUBLASLT_MATMUL_DESC_BIAS_POINTER});
static_assert(lt::kTransposeA == int{CUBLASLT_MATMUL_DESC_TRANSA} &&
              lt::kTransposeB == int{CUBLASLT_MATMUL_DESC_TRANSB});
static_assert(CUBLAS_OP_N == 0 && CUBLAS_OP_T == 1 && CUBLAS_STATUS_SUCCESS == 0);
static_assert(lt::kMostWorkspace == int{CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES});
static_assert(lt::kReductionSchemes == int{CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK});
static_assert(lt::kAlignmentOfA == int{CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES});
static_assert(lt::kAlignmentOfA + 3 == int{CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES});
static_assert(lt::kInvalidValue == int{CUBLAS_STATUS_INVALID_VALUE});
static_assert(lt::kWrongArchitecture == int{CUBLAS_STATUS_ARCH_MISMATCH});
static_assert(lt::kNotSupported == int{CUBLAS_STATUS_NOT_SUPPORTED});
static_assert(offsetof(lt::Heuristic, status) == offsetof(cublasLtMatmulHeuristicResult_t, state));
static_assert(lt::kComputeInFloat == CUBLAS_COMPUTE_32F);
static_assert(lt::kReduceInComputeType == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
static_assert(sizeof(lt::Heuristic) == sizeof(cublasLtMatmulHeuristicResult_t));
static_assert(offsetof(lt::Heuristic, workspace_bytes) == offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize));

static_assert(kNotReady == int{CUDA_ERROR_NOT_READY});
static_assert(kAlreadyPeers == int{CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED});
static_assert(kInvalidValue == int{CUDA_ERROR_INVALID_VALUE});
static_assert(kOutOfMemory == int{CUDA_ERROR_OUT_OF_MEMORY});
static_assert(kStubLibrary == int{CUDA_ERROR_STUB_LIBRARY});
static_assert(kNoDevice == int{CUDA_ERROR_NO_DEVICE});
static_assert(kInvalidDevice == int{CUDA_ERROR_INVALID_DEVICE});
static_assert(kInvalidHandle == int{CUDA_ERROR_INVALID_HANDLE});
static_assert(kIllegalAddress == int{CUDA_ERROR_ILLEGAL_ADDRESS});
static_assert(kLaunchTimeout == int{CUDA_ERROR_LAUNCH_TIMEOUT});
static_assert(kMisalignedAddress == int{CUDA_ERROR_MISALIGNED_ADDRESS});
static_assert(kLaunchFailed == int{CUDA_ERROR_LAUNCH_FAILED});
static_assert(kNotSupported == int{CUDA_ERROR_NOT_SUPPORTED});
static_assert(CUDA_SUCCESS == 0 && NVRTC_SUCCESS == 0);

static_assert(kCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(kCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kPointerMemoryType == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
static_assert(kHostMemory == CU_MEMORYTYPE_HOST);
static_assert(kDeviceMemory == CU_MEMORYTYPE_DEVICE);
static_assert(kPortableAllocation == CU_MEMHOSTALLOC_PORTABLE);
static_assert(kPortableMappedRegistration == (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
static_assert(kLazyPeerAccess == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
static_assert(kNonBlockingStream == CU_STREAM_NON_BLOCKING);
static_assert(kUntimedEvent == CU_EVENT_DISABLE_TIMING);
static_assert(kRelaxedCapture == CU_STREAM_CAPTURE_MODE_RELAXED);

static_assert(MemoryLocation().type == CU_MEM_LOCATION_TYPE_DEVICE && sizeof(MemoryLocation) == sizeof(CUmemLocation));
static_assert(MemoryProperties().type == CU_MEM_ALLOCATION_TYPE_PINNED);
static_assert(sizeof(MemoryProperties) == sizeof(CUmemAllocationProp));
static_assert(offsetof(MemoryProperties, location) == offsetof(CUmemAllocationProp, location));
static_assert(MemoryAccess().flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE &&
              sizeof(MemoryAccess) == sizeof(CUmemAccessDesc));
static_assert(offsetof(MemoryAccess, flags) == offsetof(CUmemAccessDesc, flags));

static_assert(sizeof(Copy2D) == sizeof(CUDA_MEMCPY2D));
static_assert(offsetof(Copy2D, from.x) == offsetof(CUDA_MEMCPY2D, srcXInBytes));
static_assert(offsetof(Copy2D, from.y) == offsetof(CUDA_MEMCPY2D, srcY));
static_assert(offsetof(Copy2D, from.memory_type) == offsetof(CUDA_MEMCPY2D, srcMemoryType));
static_assert(offsetof(Copy2D, from.host) == offsetof(CUDA_MEMCPY2D, srcHost));
static_assert(offsetof(Copy2D, from.device) == offsetof(CUDA_MEMCPY2D, srcDevice));
static_assert(offsetof(Copy2D, from.array) == offsetof(CUDA_MEMCPY2D, srcArray));
static_assert(offsetof(Copy2D, from.pitch) == offsetof(CUDA_MEMCPY2D, srcPitch));
static_assert(offsetof(Copy2D, to.x) == offsetof(CUDA_MEMCPY2D, dstXInBytes));
static_assert(offsetof(Copy2D, to.y) == offsetof(CUDA_MEMCPY2D, dstY));
static_assert(offsetof(Copy2D, to.memory_type) == offsetof(CUDA_MEMCPY2D, dstMemoryType));
static_assert(offsetof(Copy2D, to.host) == offsetof(CUDA_MEMCPY2D, dstHost));
static_assert(offsetof(Copy2D, to.device) == offsetof(CUDA_MEMCPY2D, dstDevice));
static_assert(offsetof(Copy2D, to.array) == offsetof(CUDA_MEMCPY2D, dstArray));
static_assert(offsetof(Copy2D, to.pitch) == offsetof(CUDA_MEMCPY2D, dstPitch));
static_assert(offsetof(Copy2D, width) == offsetof(CUDA_MEMCPY2D, WidthInBytes));
static_assert(offsetof(Copy2D, rows) == offsetof(CUDA_MEMCPY2D, Height));

}  // namespace
}  // namespace foothill::cuda
