// Makes an operator's body of a function, whose parameters are those of the C function in the types of arguments.h.
// The file of a family includes this, and its folder's families.h.
#pragma once

#include <bit>
#include <utility>

#include "lower/values/effects.h"
#include "lower/values/math.h"
#include "lower/values/moves.h"
#include "lower/values/rows.h"
#include "ops/checks.h"
#include "ops/composite/idioms.h"
#include "ops/type_sets.h"

namespace foothill::ops {

// For each type of parameter: how it is declared, and how it is read from a call.
template <class T>
struct ParameterType;

inline Parameter declared(Form form, Role role, bool written = false) {
  Parameter parameter("", form, role);
  parameter.written = written;
  return parameter;
}

template <class T, Form form, Role role, bool written = false>
struct ReadsItself {
  static Parameter declare() { return declared(form, role, written); }
  static T read(const Call& call, size_t p) { return {call, p}; }
};
template <>
struct ParameterType<In> : ReadsItself<In, Form::kTensor, Role::kOperand> {};
template <>
struct ParameterType<InOut> : ReadsItself<InOut, Form::kTensor, Role::kOperand, true> {};
template <>
struct ParameterType<Out> : ReadsItself<Out, Form::kTensor, Role::kResult, true> {};
template <>
struct ParameterType<ScalarIn> : ReadsItself<ScalarIn, Form::kScalar, Role::kOperand> {};
template <Form form>
struct ParameterType<Number<form>> : ReadsItself<Number<form>, form, Role::kOption> {};

template <Form form>
struct ParameterType<Integer<form>> {
  static Parameter declare() { return declared(form, Role::kOption); }
  static Integer<form> read(const Call& call, size_t p) { return {call.parameter(p).name, call[p].integer}; }
};

template <>
struct ParameterType<bool> {
  static Parameter declare() { return declared(Form::kBool, Role::kOption); }
  static bool read(const Call& call, size_t p) { return call[p].integer != 0; }
};

template <>
struct ParameterType<Ints> {
  static Parameter declare() { return declared(Form::kIntArray, Role::kOption); }
  static Ints read(const Call& call, size_t p) { return {call.parameter(p).name, call[p].integers}; }
};

template <>
struct ParameterType<Floats> {
  static Parameter declare() { return declared(Form::kFloatArray, Role::kOption); }
  static Floats read(const Call& call, size_t p) {
    Floats floats{call.parameter(p).name, {}};
    for (const int64_t bits : call[p].integers) floats.values.push_back(std::bit_cast<double>(bits));
    return floats;
  }
};

template <>
struct ParameterType<OutputMask> {
  static Parameter declare() { return declared(Form::kBoolArray, Role::kOption); }
  static OutputMask read(const Call& call, size_t p) { return {call.parameter(p).name, call[p].integers}; }
};

template <>
struct ParameterType<Text> {
  static Parameter declare() { return declared(Form::kText, Role::kOption); }
  static Text read(const Call& call, size_t p) { return {call.parameter(p).name, call[p].text}; }
};

template <>
struct ParameterType<Type> {
  static Parameter declare() { return declared(Form::kDataType, Role::kOption); }
  static Type read(const Call& call, size_t p) { return {call.parameter(p).name, require_data_type(call, p)}; }
};

template <class T>
struct ParameterType<std::optional<T>> {
  static Parameter declare() {
    Parameter parameter = ParameterType<T>::declare();
    parameter.optional = true;
    return parameter;
  }
  static std::optional<T> read(const Call& call, size_t p) {
    return call[p].present ? std::optional(ParameterType<T>::read(call, p)) : std::nullopt;
  }
};

template <class T>
struct ParameterType<std::vector<T>> {
  static Parameter declare() {
    Parameter parameter = ParameterType<T>::declare();
    parameter.form = Form::kTensorList;
    return parameter;
  }
  static std::vector<T> read(const Call& call, size_t p) {
    std::vector<T> members;
    members.reserve(call[p].tensors.size());
    for (size_t m = 0; m < call[p].tensors.size(); ++m) members.emplace_back(call, p, m);
    return members;
  }
};

// For tables: parameters whose types are not the operator's.
inline Parameter real_scalar(const char* name) { return {name, kRealTypes}; }
inline Parameter mask_tensor(const char* name) { return {name, {kBool, kUInt8}}; }
inline Parameter index_tensor(const char* name) { return {name, kIndexTypes}; }

// `text` says what it computes, for the reference. `check` runs first.
template <class... Parameters>
Body composite(const char* text, void (*function)(Parameters...), void (*check)(const Call&) = require_as_declared) {
  const auto plan = [function, check](const Call& call) {
    check(call);
    // An in-place form lacks the last parameter, and its first one stands in.
    [&]<size_t... P>(std::index_sequence<P...>) {
      function(ParameterType<std::remove_cvref_t<Parameters>>::read(call, P < call.size() ? P : 0)...);
    }(std::index_sequence_for<Parameters...>());
  };
  return {.plan = plan, .signature = {ParameterType<std::remove_cvref_t<Parameters>>::declare()...}, .text = text};
}

}  // namespace foothill::ops
