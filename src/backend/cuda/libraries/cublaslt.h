// cuBLASLt, which is optional. tests/cuda/abi_test.cpp holds these declarations to cublasLt.h.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "backend/cuda/libraries/driver.h"

struct cublasLtContext;

namespace foothill::cuda::lt {

// The library's descriptors.
struct Operation;
struct Layout;
struct Preference;

struct Algorithm {
  std::array<uint64_t, 8> data;
};
struct Heuristic {
  Algorithm algorithm;
  size_t workspace_bytes;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

// The statuses by which it refuses a call before starting any work.
enum Refusal : int { kInvalidValue = 7, kWrongArchitecture = 8, kNotSupported = 15 };
enum DataType : int { kFloat = 0, kFloat16 = 2, kBFloat16 = 14 };
enum LayoutAttribute : int { kBatchCount = 5, kBatchStride = 6 };
enum OperationAttribute : int { kTransposeA = 3, kTransposeB = 4, kEpilogue = 7, kBiasPointer = 8 };
inline constexpr uint32_t kAddBias = 4;
// The alignments of A, B, C and D follow each other.
enum PreferenceAttribute : int { kMostWorkspace = 1, kReductionSchemes = 3, kAlignmentOfA = 5 };
// Neither rounds the factors to TF32, nor a partial sum to the result's type.
inline constexpr int kComputeInFloat = 68;
inline constexpr uint32_t kReduceInComputeType = 2;

struct Api {
  // Null if the library is missing or turned off, unless FOOTHILL_CUBLASLT names it.
  static std::unique_ptr<const Api> load(int driver_version);
  explicit Api(std::span<const std::string> files);
  [[noreturn]] static void fail(std::string_view call, int status);

  Library library;
  Function<"cublasLtCreate", cublasLtContext**> create{this};
  Function<"cublasLtDestroy", cublasLtContext*> destroy{this};
  Function<"cublasLtMatrixLayoutCreate", Layout**, int, uint64_t, uint64_t, int64_t> create_layout{this};
  Function<"cublasLtMatrixLayoutSetAttribute", Layout*, int, const void*, size_t> set_layout{this};
  Function<"cublasLtMatrixLayoutDestroy", Layout*> destroy_layout{this};
  Function<"cublasLtMatmulDescCreate", Operation**, int, int> create_operation{this};
  Function<"cublasLtMatmulDescSetAttribute", Operation*, int, const void*, size_t> set_operation{this};
  Function<"cublasLtMatmulDescDestroy", Operation*> destroy_operation{this};
  Function<"cublasLtMatmulPreferenceCreate", Preference**> create_preference{this};
  Function<"cublasLtMatmulPreferenceSetAttribute", Preference*, int, const void*, size_t> set_preference{this};
  Function<"cublasLtMatmulPreferenceDestroy", Preference*> destroy_preference{this};
  Function<"cublasLtMatmulAlgoGetHeuristic", cublasLtContext*, Operation*, Layout*, Layout*, Layout*, Layout*,
           Preference*, int, Heuristic*, int*>
      choose{this};
  Function<"cublasLtMatmul", cublasLtContext*, Operation*, const void*, const void*, Layout*, const void*, Layout*,
           const void*, const void*, Layout*, void*, Layout*, const Algorithm*, void*, size_t, CUstream_st*>
      multiply{this};
};

}  // namespace foothill::cuda::lt
