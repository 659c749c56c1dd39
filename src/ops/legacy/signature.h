// The notation for a legacy operator's inputs, outputs and attributes, which its adapter and the reference use:
//
//   ints size, x, bias? -> y; ints pads, int groups = 1, text mode: edge|reflect, tuning use_locking
//
// A bare name is a tensor. `x?` may be absent, and `x...` is one or more. An input with a kind is a constant in host
// memory. After a colon come the only values that Foothill has, and after = the value if none is given. The attributes
// after `tuning` change no result. Each value of an `int` has a plan of its own, unlike those of a `number` or a
// `float`.
//
// An output with an input's name is that input, updated in place. `x: storage` only gives the start of a strided view,
// and its shape may claim more memory than there is. `= launches` is a number that no earlier call has had.
#pragma once

#include <string_view>
#include <vector>

#include "ops/operator.h"

namespace foothill::ops {

// Sets the parameters, in the order written, and the tuning attributes.
void declare_signature(Operator& op, std::string_view signature);
inline bool is_storage(const Parameter& parameter) { return parameter.holds_tensors() && parameter.choices != nullptr; }
// The kind of a parameter that holds no tensors: "ints".
std::string_view word_for(Form form);

// Without the spaces around them, and without empty ones.
std::vector<std::string_view> parts_of(std::string_view text, char separator);
// The text is a definition's, so it is a number.
double number_in(std::string_view text);

}  // namespace foothill::ops
