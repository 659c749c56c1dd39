#include "sweep/estimate.h"

#include <algorithm>
#include <cmath>

namespace foothill::test {

bool Estimator::estimate(Run inputs) {
  constexpr int kMiddle = kRunLength / 2;
  constexpr int kLast = kRunLength - 1;
  if (function_.from_sine_and_cosine != nullptr && std::abs(inputs[0]) >= 1 && std::isfinite(inputs[0])) {
    rotate(inputs[0], static_cast<double>(inputs[1]) - inputs[0]);
    return false;
  }

  const auto exact = [&](int i) { return function_.exact(inputs[i]); };
  const double first = exact(0);
  const double middle = exact(kMiddle);
  const double last = exact(kLast);
  if (identical(first, middle) && identical(first, last)) return true;

  const double slope = (middle - first) / kMiddle;
  const double bend = ((last - middle) / (kLast - kMiddle) - slope) / kLast;
  for (int i = 0; i <= kLast; ++i) values_[i] = first + i * (slope + (i - kMiddle) * bend);

  // The parabola strays most near the quarters. This tolerance is half of kEstimateUlps at worst.
  const double tolerance = std::min(std::abs(first), std::abs(last)) * kEstimateUlps * 0x1p-25;
  const auto fits = [&](int i) { return std::abs(values_[i] - exact(i)) <= tolerance; };
  if (std::signbit(first) != std::signbit(last) || !fits(kMiddle / 2) || !fits(kMiddle * 3 / 2)) values_.fill(NAN);
  return false;
}

// Far from zero one step passes whole periods, so these go by the angle sum formulas.
void Estimator::rotate(double first, double spacing) {
  if (spacing != table_spacing_) {
    table_spacing_ = spacing;
    for (size_t i = 0; i < kRunLength; ++i) {
      sines_[i] = std::sin(static_cast<double>(i) * spacing);
      cosines_[i] = std::cos(static_cast<double>(i) * spacing);
    }
  }
  const double first_sine = std::sin(first);
  const double first_cosine = std::cos(first);
  for (size_t i = 0; i < kRunLength; ++i) {
    const double sine = first_sine * cosines_[i] + first_cosine * sines_[i];
    const double cosine = first_cosine * cosines_[i] - first_sine * sines_[i];
    const bool cancelled = std::abs(sine * cosine) < 0x1p-14;
    values_[i] = cancelled ? NAN : function_.from_sine_and_cosine(sine, cosine);
  }
}

}  // namespace foothill::test
