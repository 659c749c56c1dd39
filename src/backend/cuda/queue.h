// A Queue on a CUDA stream.
#pragma once

#include <memory>

#include "backend/backend.h"
#include "backend/cuda/context.h"
#include "backend/cuda/kernels.h"

namespace foothill::cuda {

std::unique_ptr<Queue> make_stream_queue(std::shared_ptr<const Context> context, Kernels& kernels);

}  // namespace foothill::cuda
