// The programs of operators. Each is built on first use and lives as long as the process.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "ir/program.h"
#include "ops/operator.h"

namespace foothill::ops {

// Tells a program from the others of its origin, by the types and options it was built for.
class Variant {
 public:
  Variant() = default;
  Variant(std::initializer_list<DType> types) {
    for (const DType type : types) add(type);
  }
  Variant& add(DType type) { return add_option(static_cast<unsigned>(type)); }
  // `option` is below 16, and there is room for 15 of them.
  Variant& add_option(unsigned option) {
    bits_ = bits_ << 4 | option;
    return *this;
  }
  uint64_t bits() const { return bits_; }

 private:
  uint64_t bits_ = 1;
};

struct ProgramKey {
  const Operator* op = nullptr;
  const void* part = nullptr;  // the formula, where an operator has several
  uint64_t variant = 0;
  bool operator==(const ProgramKey&) const = default;
};

// The cache entry, which is null at first.
const Program*& program_slot(const ProgramKey& key);

// Calls build(ProgramBuilder&) if the program is new.
template <class Build>
const Program& cached_program(const Operator* op, const void* part, Variant variant, Build build) {
  const Program*& slot = program_slot({op, part, variant.bits()});
  if (slot == nullptr) {
    ProgramBuilder builder;
    build(builder);
    slot = builder.finish().release();
  }
  return *slot;
}

// Copies operand 0 to operand 1, bit for bit.
const Program& copy_program(DType type);

// The program of an element-wise call. It has an operand for each tensor argument, and an argument for each scalar
// input, in parameter order. `deduced` is the type that the formula works in.
const Program& formula_program(const Call& call, DType deduced);

// A scalar as an argument of that program.
Value argument_value(const Scalar& scalar, DType deduced, Rule rule);

}  // namespace foothill::ops
