#include "sweep/sweep.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sweep/estimate.h"

namespace foothill::test {
namespace {

constexpr uint64_t kRuns = (uint64_t{1} << 32) / kRunLength;
constexpr size_t kRunsPerCall = 1024;
constexpr double kOverflow = 0x1p128;

// The gap between the FLOATs around `value`.
double float_ulp(double value) {
  const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & 0x7FF0000000000000);
  return std::min(std::max(binade, 0x1p-126), 0x1p127) * 0x1p-23;
}

double error_in_ulps(float result, double exact) {
  if (identical(result, static_cast<float>(exact))) return 0;
  // Zeros, infinities and NaN have to be just right.
  if (exact == 0 || !std::isfinite(exact) || std::isnan(result)) return INFINITY;
  const double distance = std::clamp<double>(result, -kOverflow, kOverflow) - std::clamp(exact, -kOverflow, kOverflow);
  return std::abs(distance) / float_ulp(exact);
}

class Judge {
 public:
  explicit Judge(const Function& function) : function_(function), estimator_(function) {}

  void judge(Run inputs, Run results) {
    findings_.inputs += kRunLength;
    if (estimator_.estimate(inputs)) {
      judge_constant(inputs, results);
      return;
    }
    // Anything that could be a new worst, or over the bound, goes to the C library.
    const double harmless = std::min(std::max(findings_.worst.ulps, 0.5), function_.bound(inputs[0])) - kEstimateUlps;
    const std::array<double, kRunLength>& estimates = estimator_.values();
    std::array<double, kRunLength> room;
    for (size_t i = 0; i < kRunLength; ++i)
      room[i] = harmless * float_ulp(estimates[i]) - std::abs(results[i] - estimates[i]);
    for (size_t i = 0; i < kRunLength; ++i) {
      if (!(room[i] > 0)) judge_exactly(inputs[i], results[i]);
    }
  }

  const Findings& findings() const { return findings_; }

 private:
  // One input speaks for the run if the results are all alike and right.
  void judge_constant(Run inputs, Run results) {
    int unlike = 0;
    for (const float result : results) {
      const bool same_bits = std::bit_cast<uint32_t>(result) == std::bit_cast<uint32_t>(results[0]);
      unlike += (std::isnan(results[0]) ? std::isnan(result) : same_bits) ? 0 : 1;
    }
    if (unlike == 0 && error_in_ulps(results[0], function_.exact(inputs[0])) == 0) return;
    for (size_t i = 0; i < kRunLength; ++i) judge_exactly(inputs[i], results[i]);
  }

  void judge_exactly(float input, float result) {
    const Miss miss{error_in_ulps(result, function_.exact(input)), input, result};
    if (miss.ulps > findings_.worst.ulps) findings_.worst = miss;
    const bool over = std::isinf(miss.ulps) || miss.ulps > function_.bound(input);
    if (over && findings_.over_bound++ == 0) findings_.first_over_bound = miss;
  }

  const Function& function_;
  Estimator estimator_;
  Findings findings_;
};

}  // namespace

Findings sweep(const Function& function, uint64_t stride) {
  require(aclrtSetDevice(0), "aclrtSetDevice");
  const Stream stream;
  std::vector<float> inputs(kRunsPerCall * kRunLength);
  std::vector<float> results(inputs.size());
  const size_t bytes = inputs.size() * sizeof(float);
  const View x = vector_of_bytes(ACL_FLOAT, std::as_bytes(std::span(inputs)));
  Judge judge(function);
  for (uint64_t run = 0; run < kRuns;) {
    size_t filled = 0;
    for (; filled < inputs.size() && run < kRuns; filled += kRunLength, run += stride) {
      const auto first = static_cast<uint32_t>(run * kRunLength);
      for (uint32_t i = 0; i < kRunLength; ++i) inputs[filled + i] = std::bit_cast<float>(first + i);
    }
    require(aclrtMemcpy(x.address(), bytes, inputs.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE), "aclrtMemcpy");
    require(function.queue(stream, x, x), function.name.c_str());
    synchronize(stream);
    require(aclrtMemcpy(results.data(), bytes, x.address(), bytes, ACL_MEMCPY_DEVICE_TO_HOST), "aclrtMemcpy");
    for (size_t i = 0; i < filled; i += kRunLength)
      judge.judge(Run(&inputs[i], kRunLength), Run(&results[i], kRunLength));
  }
  return judge.findings();
}

}  // namespace foothill::test
