// Holds a call's attributes to what a legacy operator declares.
#pragma once

#include <optional>

#include "api/legacy/objects.h"

namespace foothill::api {

// Each is a parameter, or only tunes.
void require_known_attributes(const ops::Operator& op, const Attributes& attributes);
// What was given, or else its fallback. It is of the parameter's kind, and empty only if the parameter is optional.
std::optional<Attribute> attribute_for(const ops::Parameter& parameter, const Attributes& attributes);
// The value's place among the parameter's choices, or 0 if any value will do.
int64_t choice_of(const ops::Parameter& parameter, const Attribute& value);

}  // namespace foothill::api
