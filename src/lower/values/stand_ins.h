// Scratch memory that stands in for the elements that indices name, so that they can be worked on in another type
// while the rest of their tensor is left alone.
#pragma once

#include "lower/values/val.h"

namespace foothill::lower {

// The room and the work that it takes follow from the number of indices, whatever the size of the tensor.
class StandIns {
 public:
  // `named` can be stored to, and the tensor under it has no overlapping elements.
  explicit StandIns(const Val& named);

  // A target in the shape of `named`, in which two elements are one and the same just where they are in `named`.
  // It holds nothing until it is stored to.
  Val make(DType type) const;

 private:
  Val named_;
  // If the named elements are few: for each index, its number among the distinct ones.
  std::optional<Val> numbers_;
};

}  // namespace foothill::lower
