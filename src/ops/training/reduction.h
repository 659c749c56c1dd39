// How a loss comes to one number.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

enum LossReduction : uint8_t { kEachLoss, kMeanLoss, kTotalLoss };

inline int64_t checked_reduction(Int64 reduction) { return require_between(reduction, kEachLoss, kTotalLoss); }

inline Val reduced_loss(const Val& losses, Int64 reduction) {
  if (checked_reduction(reduction) == kEachLoss) return losses;
  return (reduction == kMeanLoss ? mean(losses, all_axes(losses)) : sum(losses, all_axes(losses))).reshape({});
}

}  // namespace foothill::ops
