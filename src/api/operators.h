// The two phases of every operator. The generated entry points call these with their place in the catalog.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "aclnn/acl_meta.h"

namespace foothill::api {

// An argument as the caller passed it.
struct Passed {
  const void* pointer = nullptr;
  int64_t integer = 0;
  double real = 0;
};

aclnnStatus plan(const char* call, size_t op, std::span<const Passed> passed, uint64_t* workspace_size,
                 aclOpExecutor** executor, bool for_any_lengths = false) noexcept;
aclnnStatus launch(const char* call, size_t op, void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                   aclrtStream stream) noexcept;

}  // namespace foothill::api
