// The groups of cases that the command line chooses from.
#pragma once

#include "device.h"
#include "timing.h"

namespace foothill::bench {

void core_in_cache(Device& device, Report& report);
void core_in_memory(Device& device, Report& report);
void functions(Device& device, Report& report);
void layouts(Device& device, Report& report);
void small_calls(Device& device, Report& report);
void small_tensors(Device& device, Report& report);
void adamw_step(Device& device, Report& report);
void model_parts(Device& device, Report& report);
void long_chains(Device& device, Report& report);

}  // namespace foothill::bench
