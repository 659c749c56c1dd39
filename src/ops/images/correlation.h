// Cross-correlation, as a product of the weight and columns that each hold one window.
//
// Images are [batch, group, channel, position...], weights [group, filter, channel, kernel...], and a bias broadcasts
// to the output.
#pragma once

#include "ops/images/windows.h"

namespace foothill::ops {

void correlate(const Val& input, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
               const Val& output);

// Each element of the input adds its multiple of the kernel to a window of the output.
void correlate_transposed(const Val& input, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
                          const Val& output);

// The gradient of the weight of correlate(), as [group, filter, channel and kernel].
Val correlate_with_gradient(const Val& input, const Val& grad, const Windows& windows);

}  // namespace foothill::ops
