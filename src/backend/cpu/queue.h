// The CPU's queue: it finds each task's kernel, and hands waves to the engine.
#pragma once

#include <memory>

#include "backend/cpu/engine.h"

namespace foothill::cpu {

std::unique_ptr<Queue> make_queue(Engine& engine);

}  // namespace foothill::cpu
