// Products through cuBLASLt.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "backend/cuda/device/context.h"
#include "backend/cuda/libraries/cublaslt.h"
#include "ir/task.h"

namespace foothill::cuda {

// The library on one GPU. Any thread may use it.
struct Blas {
  Blas(const lt::Api& its_api, const Context& context);

  const lt::Api& api;
  std::shared_ptr<cublasLtContext> handle;
};

// A batch of products in the library's terms: D = A B, where a matrix lies by columns unless it is transposed.
struct Gemm {
  struct Matrix {
    int type = 0;
    bool transposed = false;
    int64_t rows = 0;  // as it lies
    int64_t columns = 0;
    int64_t pitch = 0;
    int64_t batch_stride = 0;
    uint32_t alignment = 0;
    auto operator<=>(const Matrix&) const = default;
  };
  std::array<Matrix, 3> matrices{};  // A, B and D
  int32_t batch = 1;
  bool has_bias = false;  // for each row of D
  auto operator<=>(const Gemm&) const = default;
};

// Of one queue. It remembers the algorithm for each shape.
class BlasProducts {
 public:
  explicit BlasProducts(const Blas& blas) : blas_(blas) {}

  // Returns false if the library has nothing for the task's types or layout, and then all of the result is still to be
  // computed. Needs the context current.
  bool run(const Task& task, CUstream_st* stream, const std::function<std::byte*(size_t)>& workspace);

 private:
  struct Choice {
    std::shared_ptr<lt::Operation> operation;
    std::array<std::shared_ptr<lt::Layout>, 3> layouts;
    std::vector<lt::Heuristic> candidates;  // the best first, less those that the library has refused since
  };

  Choice choose(const Gemm& gemm) const;

  const Blas& blas_;
  std::map<Gemm, Choice> choices_;
};

}  // namespace foothill::cuda
