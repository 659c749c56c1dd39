// What check mode makes of an operator's launch.
#pragma once

#include <vector>

#include "api/descriptors.h"

namespace foothill::api {

// Reports what is wrong with the call by itself, and returns its accesses. `staged` is an input that partly overlaps an
// output, or null.
std::vector<check::Access> check_launch(const Executor& executor, const void* workspace, const runtime::Stream& stream,
                                        const lower::Binding* staged);

// If it is another device's, and out of the stream's reach.
void report_foreign_memory(const void* start, const std::string& label, const runtime::Stream& stream);

// Empty if it is aligned.
std::string misalignment(const lower::Binding& binding, const lower::Address& address);

}  // namespace foothill::api
