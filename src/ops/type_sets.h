// The lists of data types that definitions are written with.
#pragma once

#include "core/dtype.h"

namespace foothill::ops {

using enum DType;

inline constexpr TypeSet kFloat16And32{kFloat, kFloat16};
inline constexpr TypeSet kFloats{kFloat, kFloat16, kBFloat16};
inline constexpr TypeSet kFloatsAndDouble = kFloats | kDouble;
inline constexpr TypeSet kIntegers{kInt8, kUInt8, kInt16, kInt32, kInt64};
inline constexpr TypeSet kIntegersAndBool = kIntegers | kBool;
inline constexpr TypeSet kWideUnsigned{kUInt16, kUInt32, kUInt64};
inline constexpr TypeSet kComplexTypes{kComplex64, kComplex128};
inline constexpr TypeSet kRealTypes = kFloatsAndDouble | kIntegersAndBool;
inline constexpr TypeSet kUsualTypes = kRealTypes | kComplexTypes;
inline constexpr TypeSet kEveryType = kUsualTypes | kWideUnsigned;
inline constexpr TypeSet kHalves{kFloat16, kBFloat16};
inline constexpr TypeSet kIndexTypes{kInt32, kInt64};

}  // namespace foothill::ops
