// The pieces that kernels are made of, for one SIMD target.
//
// A kernel is a list of steps that runs once for each block of elements. FLOAT arithmetic goes through an accumulator:
// eight vector registers that each step hands to the next by a tail call, so a chain of primitives costs one indirect
// jump each and touches no memory. Everything else is a loop from one block in memory to another.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backend/cpu/grid.h"
#include "core/settings.h"
#include "ir/program.h"

namespace foothill::cpu {

inline constexpr int kCacheLine = 64;
inline constexpr size_t kLargestBlock = 128;
// A loop of a transcendental function takes a multiple of this many elements.
inline constexpr size_t kLoopGrain = 16;

// `out` may be the very same elements as an input.
using Loop = void (*)(void* out, const void* a, const void* b, const void* c, size_t count);

// By a bit for each input that is one element, which stands for all.
using RepeatingLoops = std::array<Loop, 8>;
// The inputs of a primitive that may be so.
constexpr unsigned repeatable_inputs(Primitive primitive) {
  if (is_transcendental(primitive) || arity(primitive) == 1) return 0;
  return arity(primitive) == 2 ? 0b011 : 0b110;
}

void count_up(int64_t* out, int64_t first, int64_t step, int64_t count);

// Where a block is: bases[base] + offset + index * scale, for the block that starts at element `index`.
struct Ref {
  static constexpr uint8_t kLocals = kMaxOperands;
  uint8_t base = kLocals;
  uint8_t scale = 0;
  uint32_t offset = 0;
};

struct Frame {
  std::array<std::byte*, kMaxOperands + 1> bases;  // the operands, then the locals
  unsigned streamed = 0;                           // a bit for each operand whose stores bypass the cache
  int fetched = 0;                                 // how many operands come from beyond the cache
  // A direct loop in the cache can take several rows, each a pitch of bytes after the last.
  size_t rows = 1;
  std::array<size_t, kMaxOperands + 1> pitches{};
  unsigned repeated = 0;  // for a direct loop in the cache: a bit for each input whose first kSweepBytes stand for all

  std::byte* at(Ref ref, size_t index) const { return bases[ref.base] + ref.offset + index * ref.scale; }
};

// Its real type depends on the target's vectors.
using StepFunction = void (*)();

inline constexpr size_t kStepInputs = 4;

struct Step {
  StepFunction function = nullptr;  // null if the one before does this step too
  Ref out{};
  std::array<Ref, kStepInputs> in{};
  Loop loop = nullptr;
  const uint16_t* table = nullptr;
};

// How FLOAT values lie in memory. A uniform is one value that stands for the whole block.
enum class Format : uint8_t { kFloat, kFloat16, kBFloat16, kUniform };
constexpr Format format_of(DType type) {
  if (type == DType::kFloat16) return Format::kFloat16;
  return type == DType::kBFloat16 ? Format::kBFloat16 : Format::kFloat;
}
template <class T>
using ByFormat = std::array<T, 4>;
template <class T>
using ByPrimitive = std::array<T, kPrimitiveCount>;

struct AccumulatorSteps {
  ByFormat<StepFunction> load{};
  ByFormat<StepFunction> store{};
  ByFormat<StepFunction> round{};  // to a 16-bit type and back
  ByPrimitive<StepFunction> unary{};
  ByPrimitive<ByFormat<StepFunction>> with_right{};  // the accumulator is the left operand
  ByPrimitive<ByFormat<StepFunction>> with_left{};
  StepFunction add_scaled = nullptr;          // adds a uniform times a FLOAT block, rounding twice
  ByFormat<ByFormat<StepFunction>> select{};  // the accumulator is the condition
  StepFunction store_bytes = nullptr;         // from one block to another, one of them an operand's
  StepFunction call_loop = nullptr;           // leaves the accumulator undefined
  StepFunction call_loop_into_operand = nullptr;
  StepFunction prefetch = nullptr;  // a line for each input
  StepFunction stop = nullptr;
  std::vector<std::array<StepFunction, 3>> pairs;  // two steps, and one that does both
};

// A direct loop takes at most this many bytes of each tensor at a time.
inline constexpr int64_t kSweepBytes = 2 * kCacheLine;

// Runs steps over `count` elements, a multiple of the block. A direct loop also takes any count from kSweepBytes up,
// and then computes some elements twice.
using Run = void (*)(const Step* steps, const Frame& frame, size_t count);

// A small tree of primitives in prefix order. Its leaves are tensors and uniforms.
using Pattern = std::string;
inline constexpr char kTensorLeaf = 'T';
inline constexpr char kUniformLeaf = 'U';
static_assert(kPrimitiveCount < kTensorLeaf);

// Of up to kReductionRun terms, in the order that ir/program.h gives. Only a sum of products reads `b`.
using RowReduction = float (*)(const std::byte* a, const std::byte* b, int64_t count);
// sums[c] = terms[0][c] + terms[1][c] + ..., in that order, where each row is a pitch of bytes after the last.
using ColumnSums = void (*)(float* sums, const std::byte* terms, int64_t pitch, int64_t rows, int64_t columns);

struct InstructionSet {
  Simd simd = Simd::kScalar;
  size_t block = kLargestBlock;
  std::array<std::array<Loop, kTypeCount>, kTypeCount> convert{};  // from, to
  std::array<ByPrimitive<Loop>, kTypeCount> apply{};
  std::array<ByPrimitive<const RepeatingLoops*>, kTypeCount> apply_repeating{};  // the scalar set has none
  decltype(&cpu::count_up) count_up = cpu::count_up;
  std::optional<AccumulatorSteps> accumulator{};
  Run run = nullptr;
  // The scalar set has none of these three.
  ByPrimitive<ByFormat<RowReduction>> reduce_row{};
  RowReduction sum_products = nullptr;  // of FLOATs
  ByFormat<ColumnSums> sum_columns{};
  decltype(&cpu::copy_rows) copy_rows = cpu::copy_rows;
  // Whole loops for the commonest short formulas on one type. The inputs of their Steps are the leaves, in order.
  std::map<Pattern, std::array<Run, kTypeCount>> direct{};
};

// The best that this processor has, up to `limit`. The scalar one has plain loops for everything, and no accumulator.
InstructionSet best_instruction_set(std::optional<Simd> limit);

// Each replaces some pieces of the scalar set. The files in vector/ are compiled once for each target.
template <Simd Target>
void add_vector_steps(InstructionSet& set);
template <Simd Target>
void add_vector_loops(InstructionSet& set);
template <Simd Target>
void add_float_functions(InstructionSet& set);
template <Simd Target>
void add_quotients(InstructionSet& set);
template <Simd Target>
void add_direct_loops(InstructionSet& set);
template <Simd Target>
void add_wide_rows(InstructionSet& set);
template <Simd Target>
void add_half_conversions(InstructionSet& set);
template <Simd Target>
void add_row_reductions(InstructionSet& set);

}  // namespace foothill::cpu
