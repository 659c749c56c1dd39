#include "agreement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "reference.h"

namespace foothill::probe {
namespace {

using Number = std::complex<double>;

// A card may compute DOUBLE in FLOAT, and rounds to a 16-bit type between the steps of a formula.
double tolerance_of(DType type) {
  return type == DType::kBFloat16 ? 0x1p-5 : type == DType::kFloat16 ? 0x1p-8 : 0x1p-13;
}

// A card's matrix unit may take FLOAT operands with the digits of FLOAT16.
bool has_products(const ops::Operator& op) {
  return std::ranges::any_of(op.parameters, [](const ops::Parameter& parameter) {
    const std::string_view name = parameter.name;
    return name == "cubeMathType" || name == "inputLayout" || name == "numLayers";
  });
}

double tolerance_of(const Call& call, DType output) {
  if (is_integral(output)) return 0;
  return std::max({tolerance_of(output), tolerance_of(call.type), has_products(*call.op) ? 0x1p-8 : 0});
}

Number number_at(const Array& array, int64_t index) {
  const auto [real, imaginary] = array.at(index, DType::kComplex128).as<std::array<double, 2>>();
  return {real, imaginary};
}

std::string text_at(const Array& array, int64_t index) {
  const Number number = number_at(array, index);
  if (array.type == DType::kInt64) return fmt::to_string(array.at(index, array.type).as<int64_t>());
  return is_complex(array.type) ? fmt::format("{:.7g}{:+.7g}i", number.real(), number.imag())
                                : fmt::format("{:.7g}", number.real());
}

// Terms of this size may have cancelled in an element that is near 0.
double mean_magnitude(const Array& array) {
  double sum = 0;
  for (int64_t i = 0; i < array.count(); ++i) {
    if (const double magnitude = std::abs(number_at(array, i)); std::isfinite(magnitude)) sum += magnitude;
  }
  return sum / static_cast<double>(std::max<int64_t>(array.count(), 1));
}

// 0 if they are within the tolerance.
double difference_of(Number found, Number expected, double tolerance, double typical) {
  if (found == expected || (std::isnan(std::abs(found)) && std::isnan(std::abs(expected)))) return 0;
  const double distance = std::abs(found - expected);
  if (!std::isfinite(distance)) return std::numeric_limits<double>::infinity();
  return distance > tolerance * (std::abs(expected) + typical) ? distance : 0;
}

class Differences {
 public:
  void add(const std::string& name, const Array& found, const Array& expected, double tolerance) {
    const double typical = mean_magnitude(expected);
    compared_ += expected.count();
    for (int64_t i = 0; i < expected.count(); ++i) {
      const double difference = difference_of(number_at(found, i), number_at(expected, i), tolerance, typical);
      if (difference > 0) ++differing_;
      if (difference <= largest_) continue;
      largest_ = difference;
      where_ = fmt::format("element {} of {}, which is {} where Foothill has {}", i, name, text_at(found, i),
                           text_at(expected, i));
    }
  }

  Agreement agreement() const {
    if (differing_ == 0) return {compared_ > 0 ? Values::kAgree : Values::kUnchecked};
    return {Values::kDiffer,
            fmt::format("{} of {} values differ, by up to {:.3g} in {}", differing_, compared_, largest_, where_)};
  }

 private:
  int64_t compared_ = 0;
  int64_t differing_ = 0;
  double largest_ = 0;
  std::string where_;
};

}  // namespace

Agreement agreement_of(const Call& call, std::span<const std::string> outputs) {
  const std::optional<Call> reference = computed(call);
  if (!reference) return {};
  Differences differences;
  size_t next = 0;
  for (size_t p = 0; p < call.arguments.size(); ++p) {
    const ops::Parameter& parameter = call.op->parameters[p];
    for (size_t m = 0; parameter.written && m < call.arguments[p].tensors.size(); ++m, ++next) {
      const Array& expected = reference->arguments[p].tensors[m];
      if (!recipe_of(*call.op, call.type).ingredients[p].compared) continue;
      if (next >= outputs.size() || outputs[next].size() < expected.bytes.size()) return {};
      differences.add(label(parameter, m), {.type = expected.type, .bytes = outputs[next]}, expected,
                      tolerance_of(call, expected.type));
    }
  }
  return differences.agreement();
}

}  // namespace foothill::probe
