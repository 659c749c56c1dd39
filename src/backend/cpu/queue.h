// The CPU's queue: it finds each task's kernel, and hands waves to the engine.
#pragma once

#include <memory>

#include "backend/cpu/device/translation.h"
#include "backend/cpu/engine.h"

namespace foothill::cpu {

// Its tasks and copies take real addresses. Users' kernels compute their own, and so need the translation.
std::unique_ptr<Queue> make_queue(Engine& engine, const Translation& translation);

}  // namespace foothill::cpu
