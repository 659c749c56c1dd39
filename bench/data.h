// Input tensors for the benchmark.
#pragma once

#include <random>

#include "device.h"
#include "peer.h"

namespace foothill::bench {

// Makes vectors of random numbers. They repeat with a period too long for a branch predictor to learn.
class Source {
 public:
  explicit Source(Device& device, Range range = kPositive);
  ~Source() { device_.synchronize(); }
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  Tensor vector(int64_t count, aclDataType type = ACL_FLOAT);
  std::vector<Tensor> vectors(const std::vector<int64_t>& counts);

 private:
  Device& device_;
  std::minstd_rand engine_;
  Tensor pattern_;
};

}  // namespace foothill::bench
