// A proxy lets an operator read and write, like any other, a tensor whose elements no strides can reach.
#pragma once

#include <functional>
#include <optional>

#include "lower/values/val.h"

namespace foothill::lower {

// Both take an array of the proxy's shape.
struct Conversions {
  std::function<void(const Val& target)> load;
  std::function<void(const Val& contents)> save;
};

// As with the call's own tensors, reads give what it held before the step. `load` runs only if something is read, and
// `save` at the end of each step that has stored to it.
Val proxy(Shape shape, DType type, Conversions conversions);

struct Proxy {
  Conversions conversions;
  std::optional<Val> after{};  // what this step has stored to
};

// Where a store to `target` really goes. That is `target` itself, unless it is a view of a proxy.
Val destination_of(const Val& target, bool overwrites);

}  // namespace foothill::lower
