// The parameter that says how far a card may narrow FLOAT inputs before it multiplies them.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

// It holds nothing, since Foothill narrows nothing. Reading it from a call holds it to what the chip accepts.
struct CubeMathType {};

template <>
struct ParameterType<CubeMathType> {
  static Parameter declare() { return declared(Form::kInt8, Role::kOption); }
  static CubeMathType read(const Call& call, size_t p);
};

// For the `limits` of an operator that has one.
inline constexpr const char* kCubeMathLimits =
    "On Atlas training and inference, FLOAT inputs with a `cubeMathType` of 0 are refused (the manual; "
    "candle-org/candle#110, PaddlePaddle/Paddle#70866), and with 3 or 4 are not portable (the manual).";

}  // namespace foothill::ops
