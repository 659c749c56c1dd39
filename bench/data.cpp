#include "data.h"

#include <algorithm>

#include "aclnnop/aclnn_copy.h"

namespace foothill::bench {
namespace {

constexpr int64_t kPeriod = 65521;

std::vector<float> draw(Range range, std::minstd_rand& engine) {
  std::uniform_real_distribution<double> uniform(range.low, range.high);
  std::vector<float> values(2 * kPeriod);
  std::ranges::generate(values, [&] { return static_cast<float>(uniform(engine)); });
  return values;
}

}  // namespace

Source::Source(Device& device, Range range) : device_(device), pattern_({2 * kPeriod}, draw(range, engine_)) {}

Tensor Source::vector(int64_t count, aclDataType type) {
  Tensor tensor(type, {count});
  const auto phase = static_cast<int64_t>(engine_() % kPeriod);  // so that two vectors differ
  for (int64_t done = 0; done < count; done += kPeriod) {
    const int64_t length = std::min(kPeriod, count - done);
    RUN(device_, aclnnInplaceCopy, tensor.slice(0, done, length), pattern_.slice(0, phase, length));
  }
  return tensor;
}

std::vector<Tensor> Source::vectors(const std::vector<int64_t>& counts) {
  std::vector<Tensor> tensors;
  tensors.reserve(counts.size());
  for (const int64_t count : counts) tensors.push_back(vector(count));
  return tensors;
}

}  // namespace foothill::bench
