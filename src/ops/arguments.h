// A call's arguments, as bodies and checks take them. Each knows its name, for messages.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/call.h"

namespace foothill::ops {

// A tensor that is read.
class In : public Val {
 public:
  // For a struct of arguments, until the call is read into it.
  In() : Val(nullptr, {}) {}
  In(const Call& call, size_t p, size_t member = 0)
      : Val(call.tensor(p, member)),
        name_(label(call.parameter(p), member)),
        tensor_(call[p].tensors[member]),
        soc_(&call.soc),
        place_(call[p].first + static_cast<uint32_t>(member)) {}

  const std::string& name() const { return name_; }
  aclFormat format() const { return tensor_->format(); }
  bool contiguous() const { return tensor_->contiguous(); }
  // Matrices in FRACTAL_NZ where they lie, as [..., N / width, K, width]. Empty unless they fill such strips.
  std::optional<Val> strips() const;
  // The chip that it lies on, for that chip's limits.
  const Soc& soc() const { return *soc_; }

 private:
  std::string name_;
  const Tensor* tensor_ = nullptr;
  const Soc* soc_ = nullptr;
  uint32_t place_ = 0;  // among the call's tensors
};

// A tensor that is written.
class Out : public In {
 public:
  using In::In;

  // Refuses another shape or type. A shape that differs only in sizes of 1 passes, and check mode reports it.
  Val expect(const Shape& shape, DType type) const;
  // For a body that goes on to read the output's shape: the output in that shape, after the same check.
  Out in_shape(const Shape& shape) const;
  // Stores the value, after that check.
  void operator=(const Val& value) const;
  // Likewise, but the output may have any type that the value can be cast to.
  void assign(const Val& value) const;
  uint32_t binding() const { return node()->view.binding; }
  // In an in-place form, the output is the first input.
  bool is(const In& input) const { return node()->view.same_memory(input.node()->view); }
};

// A tensor that is read and written.
class InOut : public Out {
 public:
  using Out::Out;
  using Out::operator=;
};

// An aclScalar. Calls share a plan whatever its value, apart from what the body asks about that.
class ScalarIn {
 public:
  ScalarIn() = default;
  ScalarIn(const Call& call, size_t p) : call_(&call), p_(p) {}

  const char* name() const { return call_->parameter(p_).name; }
  DType type() const { return (*call_)[p_].scalar_type(); }
  Val to(DType type) const { return call_->scalar(p_, 0, type, compute_type(type)).to(type); }
  // As in Call. The question takes this scalar, and then the others.
  template <class Function, class... Others>
  auto ask(Function question, const Others&... others) const {
    return call_->ask(question, p_, others.p_...);
  }
  const Scalar& inspect() const { return call_->inspect(p_); }

 private:
  const Call* call_ = nullptr;
  size_t p_ = 0;
};

// A number that is passed by value, and serves as a scalar.
template <Form>
struct Number : ScalarIn {
  using ScalarIn::ScalarIn;
};
using Float = Number<Form::kFloat>;
using Double = Number<Form::kDouble>;
using Int64Value = Number<Form::kInt64Value>;

template <Form>
struct Integer {
  const char* name;
  int64_t value;

  operator int64_t() const { return value; }  // NOLINT(google-explicit-constructor)
};
using Int64 = Integer<Form::kInt64>;
using Int = Integer<Form::kInt>;

// An aclIntArray.
struct Ints {
  const char* name;
  Dims values;

  size_t size() const { return values.size(); }
  Int64 operator[](size_t i) const { return {name, values[i]}; }
};

// An aclFloatArray, or a legacy operator's list of floats. Each list has a plan of its own.
struct Floats {
  const char* name;
  std::vector<double> values;

  size_t size() const { return values.size(); }
  double operator[](size_t i) const { return values[i]; }
};

// An aclBoolArray that says which of the optional outputs after it are wanted.
struct OutputMask {
  const char* name;
  Dims flags;

  // The i-th of `count` outputs, or null if it is not wanted.
  const Out* wanted(size_t i, size_t count, const std::optional<Out>& out) const;
};

// An aclDataType among those that the parameter lists.
struct Type {
  const char* name;
  DType value;
};

struct Text {
  const char* name;
  std::string_view value;
};

using OptionalIn = const std::optional<In>&;
using OptionalOut = const std::optional<Out>&;
using OptionalInts = const std::optional<Ints>&;

}  // namespace foothill::ops
