// Which types combine, and into what.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "support/numbers.h"

namespace foothill::test {

using Types = std::vector<aclDataType>;

inline Types operator+(Types a, const Types& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

inline bool contains(const Types& types, aclDataType type) { return std::ranges::find(types, type) != types.end(); }

inline const Types kF3{ACL_FLOAT, ACL_FLOAT16, ACL_BF16};
inline const Types kF4 = kF3 + Types{ACL_DOUBLE};
inline const Types kI5{ACL_INT8, ACL_UINT8, ACL_INT16, ACL_INT32, ACL_INT64};
inline const Types kU3{ACL_UINT16, ACL_UINT32, ACL_UINT64};
inline const Types kComplex{ACL_COMPLEX64, ACL_COMPLEX128};
inline const Types kReal = kF4 + kI5 + Types{ACL_BOOL};
inline const Types kAll = kReal + kComplex;
inline const Types kAny = kAll + kU3;

// Nothing, if there is no common type.
std::optional<aclDataType> deduce(aclDataType a, aclDataType b);
std::optional<aclDataType> deduce_with_scalar(aclDataType tensor, aclDataType scalar);

inline bool castable(aclDataType from, aclDataType to) { return kind_of(from) <= kind_of(to); }

inline aclDataType compute_type(aclDataType deduced) { return contains(kF3, deduced) ? ACL_FLOAT : deduced; }

}  // namespace foothill::test
