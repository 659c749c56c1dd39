// A kernel's one argument: a table of 64-bit words, with a record for each task of the launch. The host writes it and
// the kernel reads it, and both compile this file.
#pragma once

namespace foothill::cuda {

using Word = unsigned long long;

// The table's first words. The records follow.
inline constexpr int kTaskCountWord = 0;
inline constexpr int kScratchWord = 1;  // the address of what one pass leaves for the next
inline constexpr int kPassWord = 2;     // for a kernel that is launched several times over
inline constexpr int kFaultWord = 3;    // the address of the queue's FaultRecord
inline constexpr int kWaveWord = 4;     // a number above 0 that no other wave of the queue has
inline constexpr int kHeaderWords = 5;

inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockThreads = 256;
inline constexpr int kBlockWarps = kBlockThreads / kWarpThreads;
inline constexpr int kTileSide = 32;
// Elements that a thread has in flight where it cannot use vectors.
inline constexpr int kStridedUnroll = kTileSide * kTileSide / kBlockThreads;
inline constexpr int kReductionBatch = 8;
inline constexpr unsigned kRunsInGroup = 128;
inline constexpr int kVectorBytes = 16;

// The shares of a thread, a warp or a block in products, attention and sorting.
inline constexpr int kRealsInVector = 8;
inline constexpr int kFewRows = 4;
inline constexpr int kProductTile = 64;
inline constexpr int kWarpQueries = 8;
inline constexpr int kValueTile = 128;
inline constexpr int kSortTile = 2048;

// A long row of which no more than this many positions are kept is thinned out, and not sorted.
inline constexpr int kMostKeptOfTile = kSortTile / 4;

// By how many bits the length of such a row shrinks in each pass.
constexpr unsigned thinning_bits(Word kept) {
  unsigned bits = 0;
  while (kept << (bits + 1) <= kSortTile) ++bits;
  return bits;
}

struct alignas(kVectorBytes) SortEntry {
  Word key;
  Word position;
};

// An index that a kernel found outside its dimension. All zeros stand for none.
struct FaultRecord {
  Word wave;
  Word inverted_key;  // keys put a wave's faults in the order in which the interpreter would meet them
  Word lock;
  Word name;
  long long index;
  long long extent;
};

template <class T>
constexpr T least(T a, T b) {
  return a < b ? a : b;
}

template <class T>
constexpr T most(T a, T b) {
  return a < b ? b : a;
}

// Where each field of a record is.
struct Record {
  int operands = 0;
  int argument_words = 0;
  int dims = 0;          // 0 for dense tasks, which need no layout
  bool indexes = false;  // so that it may find a fault

  // Low half: the first block after the task's own. High half: a detail that depends on the walk.
  static constexpr int kBlocks = 0;
  static constexpr int kCount = 1;
  static constexpr int address(int operand) { return 2 + operand; }
  constexpr int argument(int word) const { return address(operands) + word; }
  // For faults alone: the task's name, and the terms that a key is the sum of.
  constexpr int name() const { return argument(argument_words); }
  constexpr int first_key() const { return name() + 1; }
  constexpr int instruction_key() const { return name() + 2; }
  constexpr int key_stride(int dim) const { return stride(operands, dim); }

  constexpr int extent(int dim) const {
    return indexes ? name() + 3 + dim * (4 + operands) : name() + dim * (3 + operands);
  }
  // The walk's steps along the dimension: its elements, or its tiles.
  constexpr int steps(int dim) const { return extent(dim) + 1; }
  constexpr int reciprocal(int dim) const { return extent(dim) + 2; }
  constexpr int stride(int operand, int dim) const { return extent(dim) + 3 + operand; }
  constexpr int words() const { return extent(dims); }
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
