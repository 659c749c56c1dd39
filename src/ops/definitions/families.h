// The families of operators, and the words that their definitions are written in.
#pragma once

#include <array>
#include <vector>

#include "ops/checks.h"
#include "ops/operator.h"
#include "ops/plan.h"

namespace foothill::ops {

std::vector<Operator> arithmetic();
std::vector<Operator> functions();
std::vector<Operator> activations();
std::vector<Operator> comparisons();
std::vector<Operator> moves();
std::vector<Operator> foreach_forms();
std::vector<Operator> reductions();
std::vector<Operator> optimizers();

inline constexpr std::array kFamilies{arithmetic, functions,     activations, comparisons,
                                      moves,      foreach_forms, reductions,  optimizers};

using enum DType;

inline constexpr TypeSet kFloats{kFloat, kFloat16, kBFloat16};
inline constexpr TypeSet kFloatsAndDouble = kFloats | kDouble;
inline constexpr TypeSet kIntegers{kInt8, kUInt8, kInt16, kInt32, kInt64};
inline constexpr TypeSet kWideUnsigned{kUInt16, kUInt32, kUInt64};
inline constexpr TypeSet kComplexTypes{kComplex64, kComplex128};
inline constexpr TypeSet kRealTypes = kFloatsAndDouble | kIntegers | kBool;
inline constexpr TypeSet kUsualTypes = kRealTypes | kComplexTypes;
inline constexpr TypeSet kEveryType = kUsualTypes | kWideUnsigned;

inline Parameter tensor(const char* name, TypeSet types = {}) { return {name, Form::kTensor, Role::kOperand, types}; }
inline Parameter list(const char* name) { return {name, Form::kTensorList, Role::kOperand}; }
inline Parameter mask(const char* name, TypeSet types) { return {name, Form::kTensor, Role::kMask, types}; }
inline Parameter scalar(const char* name, TypeSet types = kUsualTypes) {
  return {name, Form::kScalar, Role::kOperand, types};
}
inline Parameter coefficient(const char* name, TypeSet types = kUsualTypes) {
  return {name, Form::kScalar, Role::kCoefficient, types};
}
inline Parameter option(const char* name, Form form, TypeSet types = {}) { return {name, form, Role::kOption, types}; }

inline Parameter result(const char* name, bool list = false) {
  return {.name = name, .form = list ? Form::kTensorList : Form::kTensor, .role = Role::kResult, .written = true};
}

inline Parameter updated(Parameter parameter) {
  parameter.written = true;
  return parameter;
}

inline Parameter optional(Parameter parameter) {
  parameter.optional = true;
  return parameter;
}

inline Header guessed(const char* name) { return {name, true}; }

// The header of a foreach operator is its name in snake case.
Header foreach_header(const std::string& name);

// The scalar types that the Norm, LerpScalar and PowScalarAndTensor lists take.
inline TypeSet wide_scalar_types(DType list) {
  return list == kInt32 ? TypeSet{kInt64} : TypeSet{kFloat, kDouble, kInt64};
}

// Caveats of foreach operators.
void note_strided_lists(const Call& call, Plan& plan);
void note_long_list(const Call& call, Plan& plan, size_t most);

}  // namespace foothill::ops
