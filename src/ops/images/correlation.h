// Cross-correlation, as a product of the weight and a view of the image's windows. Only padding makes a copy.
//
// Images are [batch, group, channel, position...], weights [group, filter, channel, kernel...], and a bias is
// [group, channel].
#pragma once

#include "ops/images/windows.h"

namespace foothill::ops {

void correlate(const Val& input, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
               const Val& output);

// Each element of the input adds its multiple of the kernel to a window of the output.
void correlate_transposed(const Val& input, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
                          const Val& output);

// The gradient of the weight of correlate().
Val correlate_with_gradient(const Val& input, const Val& grad, const Windows& windows, DType type);

}  // namespace foothill::ops
