// What all foreach operators share.
#pragma once

#include "ops/call.h"

namespace foothill::ops {

// The header of a foreach operator is its name in snake case.
Header foreach_header(const std::string& name, bool guessed = true);

// The scalar types that the Norm, LerpScalar and PowScalarAndTensor lists take.
TypeSet wide_scalar_types(DType list);

inline constexpr const char* kListsTypeRule = "The lists have one type.";

size_t first_list(const Call& call);
// All but the shapes.
void check_lists(const Call& call);

// For operators whose pages exclude these.
void note_strided_lists(const Call& call);
void note_long_list(const Call& call, size_t most);

}  // namespace foothill::ops
