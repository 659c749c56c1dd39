// A program: the typed formula that a task applies to each element. It is all that a back end knows of an operator.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ir/value.h"

namespace foothill {

// Upper bound on the views that one program, fused or not, reads and writes.
inline constexpr size_t kMaxOperands = 16;

// A reduction combines elements in an order that every back end follows: the task is cut into runs of kReductionRun
// elements, element i of a run goes to lane i % kReductionLanes, the lanes fold in halves, and the runs combine in
// turn.
inline constexpr int64_t kReductionRun = 16384;
inline constexpr int64_t kReductionLanes = 128;

enum class Opcode : uint8_t {
  kLoad,      // this element of operand `slot`, as it was before the task
  kArgument,  // the task's argument `slot`
  kConstant,  // the program's constant `slot`
  kConvert,   // inputs[0] as `type`; a 16-bit float converts only to and from FLOAT
  kApply,     // `primitive` of the inputs, which all have `type`
  kStore,     // inputs[0] to this element of operand `slot`
  kReduce,    // inputs[0] of all elements, combined by `primitive`, to the single operand `slot`
};

// Instructions name their inputs by position in the program.
using ValueId = uint16_t;

struct Instruction {
  Opcode opcode{};
  DType type{};
  Primitive primitive{};
  uint16_t slot = 0;
  std::array<ValueId, 3> inputs{};
  bool uniform = false;  // the same for every element, so worked out once

  std::span<const ValueId> used_inputs() const;
  bool has_effect() const { return opcode == Opcode::kStore || opcode == Opcode::kReduce; }
  bool operator==(const Instruction&) const = default;
};

struct Operand {
  DType type{};
  bool single = false;  // one element for the whole task, read when the task runs
  bool read = false;
  bool written = false;
};

// Two operands of a task share no byte unless both are only read. The exception is a program with one output, whose
// inputs may be the very same elements as that output.
struct Program {
  uint64_t id = 0;  // never reused, so it can key a cache
  std::vector<Instruction> code;
  std::vector<Operand> operands;
  std::vector<DType> arguments;
  std::vector<Value> constants;
  int outputs = 0;
  bool reduces = false;  // then the reduction is the last instruction
};

// Shares repeated instructions and drops unused ones.
class ProgramBuilder {
 public:
  uint16_t add_operand(DType type, bool single = false);

  ValueId load(uint16_t operand);
  ValueId argument(DType type);
  ValueId constant(const Value& value, DType type);
  ValueId convert(ValueId value, DType type);
  // As convert(), between integer types. Sums and products that would only be cut down are computed in `type` instead.
  ValueId narrow(ValueId value, DType type);
  ValueId apply(Primitive primitive, std::array<ValueId, 3> inputs);
  // Converts to the operand's type, and replaces any earlier store to it. Later loads give what was stored.
  void store(uint16_t operand, ValueId value);
  void reduce(uint16_t operand, Primitive primitive, ValueId value);

  // Runs `program` after what is here, with its operand i on operands[i] and its arguments after the present ones.
  void append(const Program& program, std::span<const uint8_t> operands);

  DType type_of(ValueId value) const { return program_.code[value].type; }
  std::unique_ptr<const Program> finish();

 private:
  ValueId add(Instruction instruction);
  std::vector<Instruction>::iterator find_store(uint16_t operand);

  Program program_;
  std::vector<Instruction> effects_;
};

}  // namespace foothill
