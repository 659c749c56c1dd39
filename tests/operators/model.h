// Predicts a call from its row of the table, makes the call, and compares.
#pragma once

#include <gtest/gtest.h>

#include <optional>

#include "operators/arguments.h"

namespace foothill::test {

inline constexpr aclnnStatus kInvalid = ACLNN_ERR_PARAM_INVALID;

// The type that the inputs convert to, or nothing if the call has to be refused for its types.
std::optional<aclDataType> deduced_type(const Operator& op, const Arguments& arguments);

// Each element of the output is the formula's, and no other byte of any argument's buffer changes.
testing::AssertionResult computes(const Operator& op, const Arguments& arguments);

// The call returns `code`, its message names the function and has all of `words`, and no buffer changes.
testing::AssertionResult refuses(const std::string& name, const Arguments& arguments, aclnnStatus code,
                                 const std::vector<std::string>& words);

// The part of refuses() that needs no arguments, for a call that was just made.
testing::AssertionResult is_refusal(aclnnStatus status, aclnnStatus code, const std::vector<std::string>& words);

// Whichever of the two the types call for.
testing::AssertionResult computes_or_refuses(const Operator& op, const Arguments& arguments);

// The elements are exactly these numbers.
testing::AssertionResult holds(const View& view, const Numbers& expected);

}  // namespace foothill::test
