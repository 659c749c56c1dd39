// The words that the tables of element-wise operators are written in.
#pragma once

#include "lower/values/effects.h"
#include "ops/checks.h"
#include "ops/elementwise/bodies.h"
#include "ops/elementwise/families.h"
#include "ops/type_sets.h"

namespace foothill::ops {

inline Parameter tensor(const char* name, TypeSet types = {}) { return {name, Form::kTensor, Role::kOperand, types}; }
inline Parameter list(const char* name) { return {name, Form::kTensorList, Role::kOperand}; }
inline Parameter mask(const char* name, TypeSet types) { return {name, Form::kTensor, Role::kMask, types}; }
inline Parameter scalar(const char* name, TypeSet types = kUsualTypes) {
  return {name, Form::kScalar, Role::kOperand, types};
}
inline Parameter coefficient(const char* name, TypeSet types = kUsualTypes) {
  return {name, Form::kScalar, Role::kCoefficient, types};
}
inline Parameter real_coefficient(const char* name) { return coefficient(name, kRealTypes); }
inline Parameter fill(const char* name, Form form = Form::kScalar) { return {name, form, Role::kFill, kEveryType}; }
inline Parameter option(const char* name, Form form, TypeSet types = {}) { return {name, form, Role::kOption, types}; }

inline Parameter updated(Parameter parameter) {
  parameter.written = true;
  return parameter;
}

inline Parameter filled(Parameter parameter) {
  parameter.filled = true;
  return updated(parameter);
}

inline Parameter result(const char* name, bool list = false) {
  return updated({name, list ? Form::kTensorList : Form::kTensor, Role::kResult});
}

inline Parameter optional(Parameter parameter) {
  parameter.optional = true;
  return parameter;
}

}  // namespace foothill::ops
