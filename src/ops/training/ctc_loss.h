// The gradient of connectionist temporal classification, for a caller whose lengths are tensors.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

// As aclnnCtcLossBackward. A length that the other tensors have no room for is a fault.
void ctc_loss_backward_by_tensors(const In& grad, const In& log_probs, const In& targets, const In& steps,
                                  const In& lengths, const In& loss, const In& log_alpha, Int64 blank,
                                  bool zero_infinity, const Out& out);

}  // namespace foothill::ops
