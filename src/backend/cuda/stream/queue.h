// A Queue on a CUDA stream.
#pragma once

#include <memory>

#include "backend/backend.h"
#include "backend/cuda/compile/kernels.h"
#include "backend/cuda/device/context.h"
#include "backend/cuda/launch/blas.h"

namespace foothill::cuda {

// `blas` is null where cuBLASLt is missing.
std::unique_ptr<Queue> make_stream_queue(const Context& context, Kernels& kernels, const Blas* blas);

[[noreturn]] inline void refuse_user_kernels() {
  fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "Triton kernels do not run with FOOTHILL_BACKEND=cuda: use cpu");
}

}  // namespace foothill::cuda
