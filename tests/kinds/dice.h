// Seeded choices. SEED picks another sequence, and ROUNDS multiplies the number of random tasks.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <random>

#include "ir/value.h"

namespace foothill::test {

// The standard distributions differ between libraries, so only the generator's own bits are used.
class Dice {
 public:
  explicit Dice(std::seed_seq& seeds) : bits_(seeds) {}

  // Both ends are included.
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(bits_() % (high - low + 1)); }
  double uniform(double low, double high) { return low + (high - low) * static_cast<double>(bits_() >> 11) * 0x1p-53; }
  bool one_in(int chances) { return between(1, chances) == 1; }

  template <class Choices>
  auto pick(const Choices& choices) {
    return *std::next(std::begin(choices), between(0, std::ssize(choices) - 1));
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick<std::initializer_list<T>>(choices);
  }

  // From 1 to `most`. Small sizes are likely, and so are those at or beside a power of 2, where blocks end.
  int64_t size(int64_t most);
  // Moderate, with ties and both zeros. A `wild` one may also be infinite, NaN, or any bits at all.
  Value value(DType type, bool wild);

 private:
  std::mt19937_64 bits_;
};

// Each round has dice of its own, and a failure names its round and ends the loop.
void for_random_rounds(int rounds, const std::function<void(Dice&)>& round);

Value value_of(double number, DType type);

}  // namespace foothill::test
