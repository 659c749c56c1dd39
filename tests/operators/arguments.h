// Arguments for any row of the table, and the call that takes them.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "operators/table.h"
#include "support/call.h"
#include "support/random.h"

namespace foothill::test {

using Argument = std::variant<std::nullptr_t, int64_t, View, Views, Scalar, Scalars>;
using Arguments = std::vector<Argument>;

// A tensor is a list of one, and anything else holds none.
std::span<View> views_of(Argument& argument);
std::span<const View> views_of(const Argument& argument);

std::string to_text(const Arguments& arguments);

// Finds the operator with dlsym, as PyTorch's plug-in does, and queues it on the shared stream.
[[nodiscard]] aclnnStatus call_by_name(const std::string& name, const Arguments& arguments);

enum class Layout : uint8_t {
  kDense,
  kStrided,    // each tensor has its own random strides and offset
  kBroadcast,  // and inputs have smaller shapes, or repeat their elements with strides of 0
};

// Random arguments whose inputs have one type. Lists get a member for each shape, and tensors the first shape.
// Scalars are ordinary numbers, and the output has the type that clients would give it.
Arguments make_arguments(const Operator& op, aclDataType type, const std::vector<Shape>& shapes, Layout layout,
                         Random& random);

// Gives the scalars any values, the special ones included.
void draw_wild_scalars(const Operator& op, Arguments& arguments, Random& random);

// Gives each argument of an operator on tensors a type of its own from the operator's list.
void draw_mixed_types(const Operator& op, Arguments& arguments, Random& random);

}  // namespace foothill::test
