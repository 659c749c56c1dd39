#include "kinds/dice.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

namespace foothill::test {
namespace {

double setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtod(text, nullptr) : 1;
}

}  // namespace

int64_t Dice::size(int64_t most) {
  const int64_t power = int64_t{1} << between(0, static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(most))));
  if (one_in(2)) return between(1, one_in(2) ? most : std::min(power, most));
  return std::clamp<int64_t>(power + pick({-1, 0, 0, 1}), 1, most);
}

Value Dice::value(DType type, bool wild) {
  if (type == DType::kBool) return Value::of(one_in(2));
  if (is_complex(type)) return convert(Value::of(std::array{uniform(-2, 2), uniform(-2, 2)}), DType::kComplex128, type);
  if (wild && one_in(8)) {
    const uint64_t pattern = bits_();
    return Value::at(&pattern, type);
  }
  if (is_integral(type)) return convert(Value::of(between(-9, 9)), DType::kInt64, type);
  if (wild && one_in(8)) return value_of(pick({HUGE_VAL, -HUGE_VAL, std::nan(""), -std::nan("")}), type);
  return value_of(one_in(4) ? pick({-1.0, -0.0, 0.0, 0.5, 2.0}) : uniform(-4, 4), type);
}

void for_random_rounds(int rounds, const std::function<void(Dice&)>& round) {
  const auto seed = static_cast<int>(setting("SEED"));
  for (int n = 0; n < rounds * setting("ROUNDS") && !testing::Test::HasFailure(); ++n) {
    SCOPED_TRACE(fmt::format("round {} of SEED={}", n, seed));
    std::seed_seq seeds{seed, rounds, n};
    Dice dice(seeds);
    round(dice);
  }
}

Value value_of(double number, DType type) { return convert(Value::of(number), DType::kDouble, type); }

}  // namespace foothill::test
