// A kernel's one argument: a table of 64-bit words, with a record for each task of the launch. The host writes it and
// the kernel reads it, and both compile this file.
#pragma once

namespace foothill::cuda {

using Word = unsigned long long;

// The table's first words. The records follow.
inline constexpr int kTaskCountWord = 0;
inline constexpr int kPartialsWord = 1;  // where a reduction keeps one result for each block
inline constexpr int kHeaderWords = 2;

inline constexpr int kBlockThreads = 256;
inline constexpr int kTileSide = 32;
// Elements that a thread has in flight where it cannot use vectors.
inline constexpr int kStridedUnroll = kTileSide * kTileSide / kBlockThreads;
inline constexpr int kReductionBatch = 8;
inline constexpr int kVectorBytes = 16;

// Where each field of a record is.
struct Record {
  int operands = 0;
  int argument_words = 0;
  int rank = 0;  // 0 for dense tasks, which need no layout

  // Low half: the first block after the task's own. High half: a detail that depends on the walk.
  static constexpr int kBlocks = 0;
  static constexpr int kCount = 1;
  static constexpr int address(int operand) { return 2 + operand; }
  constexpr int argument(int word) const { return address(operands) + word; }
  constexpr int extent(int dim) const { return argument(argument_words) + dim * (3 + operands); }
  // The walk's steps along the dimension: its elements, or its tiles.
  constexpr int steps(int dim) const { return extent(dim) + 1; }
  constexpr int reciprocal(int dim) const { return extent(dim) + 2; }
  constexpr int stride(int operand, int dim) const { return extent(dim) + 3 + operand; }
  constexpr int words() const { return extent(rank); }
};

// Division by a multiplication and a shift (Granlund and Montgomery), for numbers below 2^31.
constexpr Word reciprocal_of(Word divisor) {
  Word shift = 0;
  while (Word{1} << shift < divisor) ++shift;
  return shift << 32 | ((((Word{1} << shift) - divisor) << 32) / divisor + 1);
}

constexpr unsigned quotient(unsigned number, Word reciprocal) {
  const auto high = static_cast<unsigned>(Word{number} * static_cast<unsigned>(reciprocal) >> 32);
  return (high + number) >> static_cast<unsigned>(reciprocal >> 32);
}

}  // namespace foothill::cuda
