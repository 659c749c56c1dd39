// Turning real numbers into small integers, and the ways in which those are stored.
//
// `levels` is the type whose range the integers have. No task computes on INT4, so a Val holds those in INT8.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

// The types of a tensor of quantised values. An INT32 holds eight INT4, the first in its lowest bits.
inline constexpr TypeSet kQuantizedTypes{kInt8, kInt4, kInt32};

// Of a tensor of one of those types.
inline DType levels_of(const Val& tensor) { return tensor.type() == kInt8 ? kInt8 : kInt4; }
// Of INT8 or INT4.
inline int highest_level(DType levels) { return levels == kInt4 ? 7 : 127; }

// The nearest level to a FLOAT, and the even one of two. NaN gives 0.
Val saturated(const Val& x, DType levels = kInt8);

// The nearest level to x * scale + offset, which is computed in FLOAT. The three broadcast.
Val quantized(const Val& x, const Val& scale, const std::optional<Val>& offset = {}, DType levels = kInt8);

// x is about values * scales.
struct Quantized {
  Val values;
  Val scales;  // FLOAT
};
// The largest magnitude of each row, along the last axis, becomes the highest level. The scales lack that axis. A row
// of zeros has the scale 0.
Quantized quantized_rows(const Val& x, DType levels = kInt8);

// To an output of INT8 or INT32, after checking its shape. INT4 is packed along the last axis.
void store_quantized(const Out& out, const Val& values);

// Integers from -8 to 7, two to an INT8 or UINT8 or eight to an INT32. The caller checks that they fill the last axis.
Val packed_int4(const Val& values, DType words);
// The reverse, which gives INT8.
Val unpacked_int4(const Val& words);
// The INT8 values of an input of kQuantizedTypes.
Val quantized_values(const In& x);

}  // namespace foothill::ops
