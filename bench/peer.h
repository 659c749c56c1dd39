// The same work, done by libtorch. Each function gives empty work in a build without it, or where it has no such case.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "acl/acl_base.h"

namespace foothill::bench {

// Runs once and returns when the results are in memory.
using Work = std::function<void()>;

// Inputs are uniform between these.
struct Range {
  double low, high;
  bool operator==(const Range&) const = default;
};

inline constexpr Range kPositive{1, 5};
inline constexpr double kFactor = 1.2;
inline constexpr int64_t kIntegerFactor = 3;

struct AdamW {
  static constexpr double kRate = 1e-3, kBeta1 = 0.9, kBeta2 = 0.999, kDecay = 0.01, kEpsilon = 1e-8;
  static constexpr int64_t kStep = 10;
};

namespace peer {

// Gives libtorch this many threads, and describes it.
std::string start(int threads);

// Makes the tensors that the named cases of operators.cpp share.
std::function<Work(const std::string& name)> operators(aclDataType type, int64_t count, Range range);

// The first `used` columns of a matrix, each element times a broadcast factor.
Work matrix_product(const std::vector<int64_t>& shape, int64_t used, const std::vector<int64_t>& factor_shape);

Work small_products(int calls, int64_t count);

// `name` is ForeachAddListV2, ForeachSqrt or chain.
Work list_operator(const std::string& name, int members, int64_t count);

struct Optimizers {
  Work foreach, fused;
};
Optimizers adamw(const std::vector<int64_t>& counts);

}  // namespace peer
}  // namespace foothill::bench
