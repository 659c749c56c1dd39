// The path of a call below its handles, which the two phases of aclnn operators and the legacy operators share.
#pragma once

#include <optional>

#include "api/descriptors.h"
#include "api/operators.h"
#include "ops/call.h"

namespace foothill::api {

// It may release the lock. `passed` has the handle of each output's descriptor, in its parameter's place.
Executor find_or_make_executor(const ops::Call& call, std::span<const Passed> passed);

// The outputs whose size depends on data, and that size.
struct Sized {
  ResizedOutputs outputs;
  int64_t size;
};

// Both phases at once, with the stream's scratch memory for a workspace. It waits only if it has a size to return.
std::optional<Sized> run(const ops::Call& call, std::span<const Passed> passed, aclrtStream stream);

}  // namespace foothill::api
