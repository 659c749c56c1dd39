// A card's product takes the scale and the offset of a column in one 64-bit word. The scale is a FLOAT in the low half,
// and the offset is a whole number in bits 37 to 45.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

inline constexpr TypeSet kPackedScales{kInt64, kUInt64};

// The scales of a view of such words. Those of another type are returned as they are.
inline Val unpacked_scales(const Val& x) { return kPackedScales.has(x.type()) ? x.parts(kFloat).at(-1, 0) : x; }
// In FLOAT.
inline Val unpacked_offsets(const Val& words) { return (words.parts(kInt32).at(-1, 1) << 18 >> 23).to(kFloat); }
// The nearest FLOAT to an offset that such a word can hold.
inline Val packable_offset(const Val& offset) { return clamp(round(offset), -256, 255); }

}  // namespace foothill::ops
