// Products by the processor's BFLOAT16 dot products, which add up in FLOAT.
//
// A wider number is taken as a sum of BFLOAT16 limbs: two hold a FLOAT16 exactly, and three a FLOAT. Limbs i and j are
// multiplied unless i + j is above 2, since that product would be lost in rounding the first. So FLOAT by FLOAT takes
// six products, each of which AMX does 16 times as fast as AVX-512 does one.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "backend/cpu/instruction_set.h"
#include "backend/cpu/lookahead.h"
#include "backend/cpu/matrix_routines.h"

namespace foothill::cpu {

// A line is a row of the left operand, or a column of the right one.
inline constexpr int64_t kBrickLines = 16;
inline constexpr int64_t kBrickDepth = 32;
// A course is what one call packs or multiplies: two bricks side by side, for each limb, for each step of the depth.
inline constexpr int64_t kCourseLines = 2 * kBrickLines;
inline constexpr int64_t kMostLimbs = 3;

// One limb of 16 lines. Each word holds the depths i and i + 16. The left operand has a vector for each line, and the
// right one for each i.
struct alignas(kCacheLine) Brick {
  std::array<std::array<uint32_t, kBrickLines>, kBrickLines> vectors;
};

// Up to kCourseLines lines of an operand, where they lie.
struct Lines {
  const std::byte* start = nullptr;
  DType type{};
  bool dense_in_depth = false;  // or else across the lines
  int64_t pitch = 0;            // in bytes, along the other of the two
  int64_t count = 0;
  int64_t depth = 0;
  // Integers alone, which are dense in depth and come in whole steps: a row for each line.
  FloatRows scales{};
  int64_t steps_per_scale = 1;
  int64_t first_step = 0;  // counted from the first scale
};

// The bits of the FLOAT magnitudes that have been packed, without the zeros.
struct Magnitudes {
  uint32_t least = UINT32_MAX;
  uint32_t most = 0;
};

// BFLOAT16 dot products drop subnormal numbers, and a limb of 0 would turn an infinity into NaN.
bool are_safe(const Magnitudes& left, const Magnitudes& right, int64_t depth);

// Those of a product's `left` and `right`, which its threads add to.
class SharedMagnitudes {
 public:
  void add(const std::array<Magnitudes, 2>& own);
  // Once all have added theirs.
  bool are_safe(int64_t depth) const { return cpu::are_safe(sides_[0], sides_[1], depth); }

 private:
  std::array<Magnitudes, 2> sides_;
};

int64_t significant_bits(DType type);
constexpr int64_t limbs_for(int64_t bits) { return std::min((bits + 7) / 8, kMostLimbs); }

// For BFLOAT16 lines that are dense in depth, and come in whole steps. Here a word holds two neighbouring depths.
struct ThinRoutines {
  // sums[16 for each brick, the columns rounded up to 16] = the product. `right` may have any number of lines.
  using Multiply = void (*)(FloatRows sums, const Brick* left, const Lines& right, Magnitudes& seen);

  // One brick or two for each step.
  void (*pack)(Brick* bricks, const Lines& left, Magnitudes& seen) = nullptr;
  std::array<Multiply, 2> multiply{};  // by those bricks, less one
};

struct BrickRoutines {
  // sums[32, 32] = the product of two courses, plus with `adds` what it held.
  using Multiply = void (*)(FloatRows sums, const Brick* left, const Brick* right, int64_t steps, bool adds,
                            Lookahead& ahead);

  // What lies past the lines' count or depth becomes 0. FLOATs that were widened may take the limbs of their first
  // type.
  void (*pack)(Brick* course, const Lines& lines, int64_t limbs, bool is_right, Magnitudes& seen) = nullptr;
  // By the limbs of the left and the right, less one. Null where plain multiplication is as quick.
  std::array<std::array<Multiply, kMostLimbs>, kMostLimbs> multiply{};
  // A thread multiplies only between these two.
  void (*begin)() = [] {};
  void (*end)() = [] {};
  ThinRoutines thin{};  // null with AMX, whose registers take only whole bricks
};

// Asks the system for the use of AMX.
bool may_use_amx();
BrickRoutines brick_routines(Simd simd);

void pack_course(Brick* course, const Lines& lines, int64_t limbs, bool is_right, Magnitudes& seen);
ThinRoutines thin_routines();

}  // namespace foothill::cpu
