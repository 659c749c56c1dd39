// Making gradients and activations smaller: their signs as bits, and the search for a scale to quantise with.
#include <cmath>
#include <limits>

#include "ops/composite/composite.h"
#include "ops/training/families.h"

namespace foothill::ops {
namespace {

void sign_bits_pack(In x, Int64 rows, Out out) {
  require_rank(x, 1);
  const int64_t bytes = (x.count() + 7) / 8;
  require_divisor(rows, "the number of bytes", bytes);
  const std::array<Padding, 1> rest{{{0, 8 * bytes - x.count()}}};
  const Val bits = pad((1 - (x.widened() < 0)).to(kUInt8), rest, zero(kUInt8)).reshape({bytes, 8});
  out = sum(bits.to(kInt64) << positions(8), {1}).to(kUInt8).reshape({rows, bytes / rows});
}

void sign_bits_unpack(In x, Int64 rows, Type type, Out out) {
  require_rank(x, 1);
  const int64_t count = product(x.count(), 8);
  require_divisor(rows, "the number of bits", count);
  const Val bits = x.unsqueeze(1).to(kInt64) >> positions(8) & 1;
  out = (2 * bits - 1).to(type.value).reshape({rows, count / rows});
}

// Input feature map reconstruction: of some multiples of the data's range, the one whose INT8 steps lose least.
void ifmr(In data, In least, In most, In counts_so_far, Float low_share, Float high_share, const Floats& search_range,
          Float search_step, bool has_offset, Out scale_out, Out offset_out) {
  constexpr double kMostCandidates = 4096;
  for (const In& x : {data, counts_so_far}) require_not_empty(x);
  for (const In& x : {least, most}) require_count(x, 1);
  if (search_range.size() != 2)
    refuse("{} has length {}, but its length must be 2", search_range.name, search_range.size());
  // Rounding must not decide whether the end of the range is tried.
  const double steps = (search_range[1] - search_range[0]) / search_step.inspect().real() + 1e-3;
  if (std::isnan(steps) || steps < 0 || steps >= kMostCandidates)
    refuse("search_range and search_step give {} steps, but they must give from 0 to {}", std::floor(steps),
           kMostCandidates);
  const Val factors = argument(search_range[0], kFloat) +
                      positions(static_cast<int64_t>(steps) + 1).unsqueeze(1).to(kFloat) * search_step.to(kFloat);

  const auto quantile = [&](const Val& share) {
    const Val bins = sum(counts_so_far.flat().to(kFloat) / data.count() < share, {0});
    const Val start = least.flat().widened();
    return bins / counts_so_far.count() * (most.flat().widened() - start) + start;
  };
  const Val low = quantile(1 - low_share.to(kFloat));
  const Val high = quantile(high_share.to(kFloat));
  const Val step = has_offset ? (max(high, 0) * factors - min(low, 0)) / 255 : max(abs(low), abs(high)) * factors / 127;
  const Val scale = in_memory(select(step < double{std::numeric_limits<float>::epsilon()}, 1, step));
  const Val offset =
      in_memory(has_offset ? -(round(min(low, 0) / scale) + 128) : zero(kFloat).broadcast(scale.shape()));

  const Val x = data.flat().widened();
  const Val error = (clamp(round(x / scale) + offset, -128, 127) - offset) * scale - x;
  const Val loss = in_memory(sum(error * error, {1})).flat();
  const Val best = first_place_of(smallest(loss, {0}), loss, positions(loss.count()), {0});
  scale_out = take(scale.flat(), 0, best).to(least.type()).reshape(least.shape());
  offset_out = take(offset.flat(), 0, best).to(least.type()).reshape(least.shape());
}

}  // namespace

std::vector<Operator> compressions() {
  // clang-format off
  return legacy_only({
      {.name = "SignBitsPack", .parameters = {"x", "size", {"y", {kUInt8}}},
       .body = composite("y = a bit for each element, the lowest first, which is 0 where x < 0", sign_bits_pack),
       .computes = kFloat16And32, .accepts = {tested(kFloat16And32), documented(kFloat16And32)}, .note = "`y` has `size` rows."},
      {.name = "SignBitsUnpack", .parameters = {"x", "size", {"dtype", kFloat16And32}, {"y", kFloat16And32}},
       .body = composite("y = 1 or -1 for each bit of x, the lowest first", sign_bits_unpack),
       .computes = {kUInt8}, .accepts = {tested({kUInt8})}, .note = "`y` has `size` rows."},
      {.name = "IFMR",
       .parameters = {"data", "data_min", "data_max", {"cumsum", {kInt32}}, "min_percentile", "max_percentile", "search_range", "search_step",
                      "with_offset", {"scale", {kFloat}}, {"offset", {kFloat}}},
       .body = composite("scale, offset = of the candidates, those with which INT8 gives data the least squared error", ifmr),
       .computes = {kFloat}, .accepts = {tested({kFloat})},
       .note = "`cumsum` is the running sum of a histogram, from which the percentiles give a range. The candidates scale its top by each "
               "step of `search_range`.", .guessed = "the end of `search_range` is a candidate too"},
  });
  // clang-format on
}

}  // namespace foothill::ops
