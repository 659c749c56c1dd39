// The double's cuBLASLt: plain loops, and the library's documented checks.
#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "double/machine.h"
#include "ir/element/convert.h"

using namespace foothill::cuda::testing;
using namespace foothill::element;

namespace {

constexpr size_t kWorkspace = 1000;

struct Layout {
  cudaDataType type;
  int64_t rows;
  int64_t columns;
  int64_t pitch;
  int32_t batch = 1;
  int64_t batch_stride = 0;
};
struct Operation {
  std::array<int32_t, 2> transposes{};
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};
using Preferences = std::map<int, uint64_t>;

template <class T, class Handle>
T& as(Handle handle) {
  return *reinterpret_cast<T*>(handle);
}

// A broken rule is no refusal, which Foothill would hide by using its own kernels.
cublasStatus_t answer(const char* name, const std::function<void()>& body) {
  const CUresult status = in_context(name, body);
  if (controls().failures.contains(name)) return static_cast<cublasStatus_t>(status);
  return status == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INTERNAL_ERROR;
}

template <class T, class Handle>
cublasStatus_t make(Handle* handle, T object) {
  return static_cast<cublasStatus_t>(
      anywhere("make", [&] { *handle = reinterpret_cast<Handle>(created(new T(std::move(object)))); }));
}

template <class T, class Handle>
cublasStatus_t unmake(Handle handle) {
  return static_cast<cublasStatus_t>(anywhere("unmake", [&] { destroy(&as<T>(handle)); }));
}

template <class T>
cublasStatus_t set(T& field, const void* value, size_t bytes) {
  if (bytes != sizeof field) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&field, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

// Calls `use` with a pointer to the element, in its type.
template <class Use>
auto with_element(const Layout& layout, const void* start, int64_t batch, int64_t row, int64_t column, Use use) {
  const int64_t offset = batch * layout.batch_stride + column * layout.pitch + row;
  void* elements = const_cast<void*>(start);
  if (layout.type == CUDA_R_32F) return use(static_cast<float*>(elements) + offset);
  return layout.type == CUDA_R_16F ? use(static_cast<Float16*>(elements) + offset)
                                   : use(static_cast<BFloat16*>(elements) + offset);
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return make(handle, current()); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return unmake<CUcontext>(handle); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t pitch) {
  return make(layout, Layout{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), pitch});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return unmake<Layout>(layout); }
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t which,
                                                const void* value, size_t bytes) {
  return which == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? set(as<Layout>(layout).batch, value, bytes)
                                                     : set(as<Layout>(layout).batch_stride, value, bytes);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  return compute == CUBLAS_COMPUTE_32F && scale == CUDA_R_32F ? make(operation, Operation{})
                                                              : CUBLAS_STATUS_INVALID_VALUE;
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) { return unmake<Operation>(operation); }
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t which,
                                              const void* value, size_t bytes) {
  if (which == CUBLASLT_MATMUL_DESC_EPILOGUE) return set(as<Operation>(operation).epilogue, value, bytes);
  if (which == CUBLASLT_MATMUL_DESC_BIAS_POINTER) return set(as<Operation>(operation).bias, value, bytes);
  return set(as<Operation>(operation).transposes.at(which - CUBLASLT_MATMUL_DESC_TRANSA), value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return make(preference, Preferences{});
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return unmake<Preferences>(preference);
}
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t which, const void* value,
                                                    size_t bytes) {
  if (bytes != (which == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES ? 8 : 4)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&as<Preferences>(preference)[which], value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

// It has two algorithms, which count on all the alignment that they are promised.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  return answer(__func__, [&] {
    results[0] = {};
    results[0].workspaceSize = kWorkspace;
    for (int i = 0; i < 4; ++i)
      results[0].algo.data[i] = as<Preferences>(preference).at(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i);
    *found = std::min(wanted, 2);
    results[*found - 1] = results[0];
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  return answer(__func__, [&] {
    const std::array layouts{as<Layout>(a_layout), as<Layout>(b_layout), as<Layout>(d_layout)};
    const auto turned = as<Operation>(operation).transposes;
    const void* bias = as<Operation>(operation).bias;
    require(as<Operation>(operation).epilogue ==
            (bias != nullptr ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT));
    const auto height = [&](size_t i) { return turned[i] != 0 ? layouts[i].columns : layouts[i].rows; };
    const auto width = [&](size_t i) { return turned[i] != 0 ? layouts[i].rows : layouts[i].columns; };
    require(as<CUcontext>(handle) == current() && as<const float>(alpha) == 1 && as<const float>(beta) == 0);
    require(workspace_bytes >= kWorkspace &&
            is_device_memory(reinterpret_cast<CUdeviceptr>(workspace), workspace_bytes));
    require(height(0) == layouts[2].rows && width(0) == height(1) && width(1) == layouts[2].columns);
    require(layouts[0].type == layouts[1].type &&
            (layouts[2].type == layouts[0].type || layouts[2].type == CUDA_R_32F));
    for (const Layout& layout : layouts) require(layout.pitch >= layout.rows && layout.batch == layouts[2].batch);
    for (int i = 0; const void* start : std::array<const void*, 4>{a, b, c, d})
      require(reinterpret_cast<uintptr_t>(start) % algorithm->data[i++] == 0);

    enqueue(stream, [=, depth = width(0)] {
      const Layout& result = layouts[2];
      for (int64_t n = 0; n < result.batch * result.rows * result.columns; ++n) {
        const int64_t batch = n / result.rows / result.columns;
        const auto factor = [&](size_t i, int64_t row, int64_t column) {
          if (turned[i] != 0) std::swap(row, column);
          return with_element(layouts[i], i == 0 ? a : b, batch, row, column,
                              [](auto* x) { return convert<float>(*x); });
        };
        const int64_t row = n % result.rows;
        const int64_t column = n / result.rows % result.columns;
        float sum = 0;
        for (int64_t k = 0; k < depth; ++k) sum += factor(0, row, k) * factor(1, k, column);
        if (bias != nullptr) sum += with_element(result, bias, 0, row, 0, [](auto* x) { return convert<float>(*x); });
        with_element(result, d, batch, row, column, [&]<class T>(T* x) { *x = convert<T>(sum); });
      }
    });
  });
}
