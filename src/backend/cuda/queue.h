// A Queue on a CUDA stream.
#pragma once

#include <memory>

#include "backend/backend.h"
#include "backend/cuda/blas.h"
#include "backend/cuda/context.h"
#include "backend/cuda/kernels.h"

namespace foothill::cuda {

// `blas` is null where cuBLASLt is missing.
std::unique_ptr<Queue> make_stream_queue(const Context& context, Kernels& kernels, const Blas* blas);

}  // namespace foothill::cuda
