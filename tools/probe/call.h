// The call that tries an operator with one type, in host memory. It is the same on every machine.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ir/value.h"
#include "recipes.h"

namespace foothill::probe {

// A dense tensor.
struct Array {
  DType type{};
  Shape shape{};
  std::string bytes{};
  bool tiled = false;  // in FRACTAL_NZ, with whole tiles

  int64_t count() const { return std::ssize(bytes) / size_of(type); }
  Value at(int64_t index, DType as) const { return convert(Value::at(&bytes[index * size_of(type)], type), type, as); }
  // The label that PyTorch's plug-in gives a tensor of this rank.
  aclFormat format() const;
  Shape storage() const;
};

// The parameter says which fields count.
struct Argument {
  bool present = true;
  std::vector<Array> tensors{};
  std::vector<Scalar> scalars{};  // also a number that Parameter::is_number()
  std::vector<int64_t> integers{};
  int64_t integer = 0;
  std::string text{};
};

struct Call {
  const ops::Operator* op = nullptr;
  DType type{};  // of the operator's subject
  std::vector<Argument> arguments{};
};

Call call_of(const ops::Operator& op, DType type);

}  // namespace foothill::probe
