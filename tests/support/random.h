// Seeded test data. SEED picks another sequence, and a failing test prints the one that it had.
#pragma once

#include <cstdint>
#include <iterator>

#include "support/view.h"

namespace foothill::test {

uint64_t seed();

class Random {
 public:
  // The sequence depends on the seed and the name of the running test, so a test repeats when it is run alone.
  Random();

  uint64_t bits();
  // Another sequence, unrelated to the rest of this one.
  Random split() {
    Random other = *this;
    other.state_ = bits();
    return other;
  }
  // Both ends are included.
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(bits() % (high - low + 1)); }
  double uniform(double low, double high) { return low + (high - low) * static_cast<double>(bits() >> 11) * 0x1p-53; }
  bool one_in(int chances) { return between(1, chances) == 1; }

  template <class Choices>
  auto pick(const Choices& choices) {
    return *std::next(std::begin(choices), between(0, std::ssize(choices) - 1));
  }

  // A mix of moderate values, ties, special values and arbitrary bit patterns.
  Number number(aclDataType type);
  Numbers numbers(aclDataType type, int64_t count);

  // Rank 0 to 8, with at most `most` elements and at least one.
  Shape shape(int64_t most);
  // A shape that broadcasts to `shape`.
  Shape shrunk(const Shape& shape);
  // Random numbers, dense or with permuted and padded dimensions, at any offset. No two elements overlap.
  View view(aclDataType type, const Shape& shape);

 private:
  uint64_t state_;
};

// Zeros, ones, ties and the ends of a real type's range, with infinities, NaN and subnormals where it has them.
const Numbers& special_values(aclDataType type);

}  // namespace foothill::test
