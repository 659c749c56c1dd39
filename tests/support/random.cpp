#include "support/random.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <map>
#include <numeric>

namespace foothill::test {
namespace {

constexpr int64_t kMaxRank = 8;

Numbers list_special_values(const TypeFacts& type) {
  std::vector<Real> magnitudes{0, 1, 2, 3, 0.5, 1.5, 2.5, INFINITY, NAN};
  if (type.kind >= Kind::kFloating) {
    const Real overflow = std::ldexp(Real{1}, type.max_exponent);
    const Real largest = overflow - unit_in_last_place(overflow, type.type);
    magnitudes.insert(magnitudes.end(), {largest, 4 / overflow, unit_in_last_place(0, type.type)});
  }
  Numbers values;
  for (const Real magnitude : magnitudes) {
    values.push_back(convert(magnitude, type.type));
    values.push_back(convert(-magnitude, type.type));
  }
  return values;
}

}  // namespace

uint64_t seed() {
  const char* text = std::getenv("SEED");
  return text != nullptr ? std::strtoull(text, nullptr, 10) : 1;
}

const Numbers& special_values(aclDataType type) {
  static const auto kByType = [] {
    std::map<aclDataType, Numbers> all;
    for (const TypeFacts& known : kTypeFacts) all[known.type] = list_special_values(known);
    return all;
  }();
  return kByType.at(type);
}

Random::Random() : state_(seed()) {
  const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info();
  if (test == nullptr) return;
  for (const char letter : std::string(test->test_suite_name()) + test->name()) state_ = bits() + letter;
}

// SplitMix64. The standard distributions differ between libraries, and a seed has to mean the same everywhere.
uint64_t Random::bits() {
  uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
  mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
  return mixed ^ mixed >> 31;
}

Number Random::number(aclDataType type) {
  if (type == ACL_BOOL) return one_in(2) ? 1 : 0;
  if (is_complex(type)) {
    const aclDataType part = type == ACL_COMPLEX64 ? ACL_FLOAT : ACL_DOUBLE;
    return {number(part).real(), number(part).real()};
  }
  if (one_in(6)) return pick(special_values(type));
  if (one_in(4)) {
    const uint64_t pattern = bits();
    return load(type, reinterpret_cast<const std::byte*>(&pattern));
  }
  return convert(one_in(4) ? static_cast<double>(between(-16, 16)) / 4 : uniform(-8, 8), type);
}

Numbers Random::numbers(aclDataType type, int64_t count) {
  Numbers all(count);
  for (Number& each : all) each = number(type);
  return all;
}

Shape Random::shape(int64_t most) {
  Shape sizes(one_in(4) ? between(0, kMaxRank) : between(1, 3));
  for (int64_t left = std::ssize(sizes); left > 0; --left) {
    const auto fair_share = static_cast<int64_t>(std::pow(static_cast<double>(most), 1 / static_cast<double>(left)));
    sizes[left - 1] = between(1, std::min(most, 2 * fair_share));
    most /= sizes[left - 1];
  }
  return sizes;
}

Shape Random::shrunk(const Shape& shape) {
  Shape sizes(shape.begin() + (one_in(2) ? between(0, std::ssize(shape)) : 0), shape.end());
  for (int64_t& size : sizes) size = one_in(3) ? 1 : size;
  return sizes;
}

View Random::view(aclDataType type, const Shape& shape) {
  std::vector<size_t> order(shape.size());  // innermost first
  std::iota(order.rbegin(), order.rend(), 0);
  if (one_in(3)) {
    for (int64_t d = 1; d < std::ssize(order); ++d) std::swap(order[d], order[between(0, d)]);
  }
  const bool padded = one_in(3);
  Shape strides(shape.size());
  int64_t step = padded ? between(1, 3) : 1;
  for (const size_t d : order) {
    strides[d] = shape[d] == 1 ? between(0, 1000) : step;  // the stride of a single element means nothing
    step = step * shape[d] + (padded ? between(0, 3) : 0);
  }
  const int64_t offset = one_in(2) ? between(1, 67) : 0;
  return strided(type, shape, strides, offset, numbers(type, count_of(shape)));
}

}  // namespace foothill::test
