// Operators that make a tensor of nothing but numbers.
#include <cmath>

#include "ops/composite/composite.h"
#include "ops/moves/families.h"

namespace foothill::ops {
namespace {

// A long double holds every INT64 exactly.
long double exact_value(const Scalar& scalar) {
  if (!is_integral(scalar.type())) return scalar.real();
  return static_cast<long double>(convert(scalar.value, scalar.type(), kInt64).as<int64_t>());
}

// NaN unless all three are finite, and the step leads from start to end.
double range_count(const Scalar& start, const Scalar& end, const Scalar& step, bool includes_end) {
  const long double distance = exact_value(end) - exact_value(start);
  const long double stride = exact_value(step);
  if (!std::isfinite(distance) || !std::isfinite(stride) || stride == 0 || distance * stride < 0) return NAN;
  const auto steps = static_cast<double>(distance / stride);
  return includes_end ? std::floor(steps) + 1 : std::ceil(steps);
}

[[noreturn]] void refuse_range(const ScalarIn& start, const ScalarIn& end, const ScalarIn& step) {
  for (const ScalarIn& scalar : {end, start, step}) {
    const double value = scalar.inspect().real();
    if (!std::isfinite(value)) refuse("{} is {}, but it must be finite", scalar.name(), value);
  }
  refuse("step is {}, but it must lead from start, {}, to end, {}", step.inspect().real(), start.inspect().real(),
         end.inspect().real());
}

template <bool kIncludesEnd>
void arange(ScalarIn start, ScalarIn end, ScalarIn step, Out out) {
  const double count =
      start.ask([](const auto&... scalars) { return range_count(scalars..., kIncludesEnd); }, end, step);
  if (std::isnan(count)) refuse_range(start, end, step);
  // Clients count in their own arithmetic, which may round the other way.
  const double difference = std::abs(count - static_cast<double>(out.count()));
  const std::string complaint =
      fmt::format("out has shape {}, but start, end and step give {} elements", to_text(out.shape()), count);
  if (difference > 1) refuse("{}", complaint);
  if (difference > 0) note_not_portable(complaint);

  const DType type = is_integral(start.type()) && is_integral(step.type()) ? kInt64 : kDouble;
  out = (start.to(type) + positions(out.count()).to(type) * step.to(type)).to(out.type());
}

// Each half counts from its own end, so both ends are exact.
Val evenly_spaced(const ScalarIn& start, const ScalarIn& end, Int64 steps, DType type) {
  const Val place = positions(require_between(steps, 0));
  const Val step = (end.to(type) - start.to(type)) / std::max<int64_t>(steps - 1, 1);
  return where(place < std::max<int64_t>(steps / 2, 1), start.to(type) + step * place.to(type),
               end.to(type) - step * (steps - 1 - place).to(type));
}

// As in PyTorch, the ends become integers first.
Val evenly_spaced_for_integers(const ScalarIn& start, const ScalarIn& end, Int64 steps, DType type) {
  const Val first = start.to(type).to(kDouble);
  const Val distance = end.to(type).to(kDouble) - first;
  return first + distance * positions(require_between(steps, 0)).to(kDouble) / std::max<int64_t>(steps - 1, 1);
}

Val spaced_for(DType type, const ScalarIn& start, const ScalarIn& end, Int64 steps) {
  return category_of(type) == Category::kInteger ? evenly_spaced_for_integers(start, end, steps, type)
                                                 : evenly_spaced(start, end, steps, *promote(kDouble, type));
}

void linspace(ScalarIn start, ScalarIn end, Int64 steps, Out out) {
  out = spaced_for(out.type(), start, end, steps).to(out.type());
}

void logspace(ScalarIn start, ScalarIn end, Int64 steps, Double base, Out out) {
  out = pow(base.to(kDouble), spaced_for(out.type(), start, end, steps)).to(out.type());
}

void eye(Int64 rows, Int64 columns, Out out) {
  out = equal(positions(require_between(rows, 0)).unsqueeze(-1), positions(require_between(columns, 0))).to(out.type());
}

}  // namespace

std::vector<Operator> sequences() {
  // clang-format off
  return with_guesses({
      {.name = "Arange", .header = "arange", .parameters = {"start", "end", "step", "out"},
       .body = composite("out[i] = start + i * step", arange<false>), .computes = kRealTypes, .out_types = kFloatsAndDouble | kIndexTypes,
       .accepts = {tested(kFloat16And32 | kIndexTypes), documented(kFloatsAndDouble | kIndexTypes)},
       .note = "It stops short of `end`. It computes in INT64 if `start` and `step` are integers, and otherwise in DOUBLE.",
       .guessed = "the count of `out` may be off by one"},
  }, {
      {.name = "Range", .parameters = {"start", "end", "step", "out"},
       .body = composite("as Arange, but end is included", arange<true>), .computes = kRealTypes,
       .accepts = {tested({kFloat, kInt32})}},
      {.name = "Linspace", .parameters = {"start", "end", "steps", "out"},
       .body = composite("out[i] = start + i * (end - start) / (steps - 1)", linspace), .computes = kUsualTypes,
       .accepts = {tested({kFloat, kInt32}),
                   documented(kFloatsAndDouble | kIndexTypes | kComplexTypes | kInt16 | kBool)},
       .note = "For an integer `out` the ends are truncated first. A BOOL `out` says which of the numbers are not 0."},
      {.name = "LogSpace", .parameters = {"start", "end", "steps", "base", "out"},
       .body = composite("out = pow(base, Linspace)", logspace), .computes = kRealTypes, .out_types = kFloatsAndDouble | kIntegers,
       .accepts = {tested(kFloat16And32)}},
      {.name = "Eye", .parameters = {"n", "m", "out"}, .body = composite("out[i, j] = i == j", eye), .computes = kUsualTypes,
       .accepts = {tested({kFloat16, kBool}), documented(kFloats | kIntegersAndBool)}},
  });
  // clang-format on
}

}  // namespace foothill::ops
