#pragma once

#include <cstddef>
#include <span>

#include "core/dtype.h"
#include "ir/element/primitive.h"

namespace foothill::collective {

// Element by element and in turn, in the type's compute type. The result may be the very same bytes as a term.
void combine(DType type, Primitive combiner, std::span<std::byte> result, std::span<const std::byte* const> terms);

}  // namespace foothill::collective
