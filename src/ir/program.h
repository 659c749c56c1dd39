// A program: what a task does, apart from its sizes and addresses. It is all that a back end knows of an operator.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ir/kinds.h"
#include "ir/value.h"

namespace foothill {

// Upper bound on the views that one program, fused or not, reads and writes.
inline constexpr size_t kMaxOperands = 16;

// Every back end combines the terms of a reduction in this order: they are cut into runs of kReductionRun, term i of a
// run goes to lane i % kReductionLanes, and the lanes fold in halves. The runs of each kReductionGroup terms combine in
// turn, and then the groups do. So a sum of 2^28 terms is no more than 128 additions deep at any of those levels.
inline constexpr int64_t kReductionRun = 16384;
inline constexpr int64_t kReductionGroup = 128 * kReductionRun;
inline constexpr int64_t kReductionLanes = 128;

// How often a value changes: never within the task, from row to row, or from element to element.
enum class Level : uint8_t { kTask, kRow, kElement };

enum class Opcode : uint8_t {
  kLoad,      // this element of operand `slot`, as it was before the task
  kArgument,  // the task's argument `slot`
  kConstant,  // the program's constant `slot`
  kConvert,   // inputs[0] as `type`; a 16-bit float converts only to and from FLOAT
  kApply,     // `primitive` of the inputs, which all have `type`
  kPosition,  // this element's offset by the strides of operand `slot`, which has no memory
  kOffset,    // the offset inputs[0], plus inputs[1] steps of operand `slot` along indexed dimension `dim`
  kGather,    // as kLoad, from the offset inputs[0] further on; 0 if that is kNoOffset
  kReduce,    // inputs[0] of all of this row, combined by `primitive`
  kScan,      // inputs[0] of this row up to this element, combined in turn by `primitive`
  // The rest are effects.
  kStore,       // inputs[0] to this element of operand `slot`
  kScatter,     // as kStore, at the offset inputs[1] further on; nowhere if that is kNoOffset
  kAccumulate,  // likewise, but combined by `primitive` with what is there
  kTotal,       // inputs[0] of the whole task, combined by `primitive`, to the one element of operand `slot`
};

// Positions, indices and offsets are INT64. An index outside its dimension is a fault, and gives this offset.
inline constexpr int64_t kNoOffset = -1;

// Instructions name their inputs by position in the program.
using ValueId = uint16_t;

struct Instruction {
  Opcode opcode{};
  DType type{};
  Primitive primitive{};
  Level level = Level::kElement;
  uint8_t dim = 0;
  uint16_t slot = 0;
  std::array<ValueId, 3> inputs{};

  std::span<const ValueId> used_inputs() const;
  bool uniform() const { return level == Level::kTask; }
  bool has_effect() const { return opcode >= Opcode::kStore; }
  bool operator==(const Instruction&) const = default;
};

struct Operand {
  DType type{};
  Level level = Level::kElement;
  bool read = false;
  bool written = false;
  bool sparse = false;       // it is touched at computed offsets, so perhaps only in part
  bool high_nibble = false;  // INT4 alone: its first element is in the upper half of a byte
  bool mirrored = false;     // a Contract's `right` alone: its taps count backwards

  // One element for the whole task.
  bool single() const { return level == Level::kTask; }
  // False for an absent operand, and for one that only gives positions.
  bool has_memory() const { return read || written; }
  bool operator==(const Operand&) const = default;
};

// Two operands of a task share no byte unless both are only read, or the program may_overwrite_input().
struct Program {
  uint64_t id = 0;  // never reused, so it can key a cache
  Kind kind = Kind::kMap;
  std::vector<Instruction> code;  // the effects come last
  std::vector<Operand> operands;
  std::vector<DType> arguments;
  std::vector<Value> constants;
  int outputs = 0;
  bool plain = false;      // a Map without positions, gathers and rows, so it can join others
  bool has_total = false;  // then it is plain, and the total is its last instruction

  // Whether an input may be the very same elements as this output.
  bool may_overwrite_input(size_t output) const;
};

// Shares repeated instructions and drops unused ones.
class ProgramBuilder {
 public:
  uint16_t add_operand(DType type, Level level = Level::kElement);

  ValueId load(uint16_t operand);
  ValueId argument(DType type);
  ValueId constant(const Value& value, DType type);
  ValueId convert(ValueId value, DType type);
  // As convert(), between integer types. Sums and products that would only be cut down are computed in `type` instead.
  ValueId narrow(ValueId value, DType type);
  ValueId apply(Primitive primitive, std::array<ValueId, 3> inputs);
  ValueId position(uint16_t operand);
  // Each index steps along the task's next indexed dimension.
  ValueId offset(uint16_t operand, std::span<const ValueId> indices);
  ValueId gather(uint16_t operand, ValueId offset);
  ValueId reduce(Primitive primitive, ValueId value);
  ValueId scan(Primitive primitive, ValueId value);

  // These convert to the operand's type. A store replaces any earlier one, and later loads give what was stored.
  void store(uint16_t operand, ValueId value);
  void scatter(uint16_t operand, ValueId offset, ValueId value);
  void accumulate(uint16_t operand, ValueId offset, Primitive primitive, ValueId value);
  void total(uint16_t operand, Primitive primitive, ValueId value);

  // Runs a plain `program` after what is here, with its operand i on operands[i] and its arguments after those so far.
  void append(const Program& program, std::span<const uint8_t> operands);

  DType type_of(ValueId value) const { return program_.code[value].type; }
  std::unique_ptr<const Program> finish();

 private:
  ValueId add(Instruction instruction);
  Instruction on_operand(Opcode opcode, uint16_t operand) const;
  std::vector<Instruction>::iterator find_store(uint16_t operand);

  Program program_;
  std::vector<Instruction> effects_;
  uint8_t indexed_dims_ = 0;
};

// A Contract, a Sort or an Attention. These have no code: kinds.h says what they do with their operands.
std::unique_ptr<const Program> make_program(Kind kind, std::vector<Operand> operands, std::vector<DType> arguments);

}  // namespace foothill
