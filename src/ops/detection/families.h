// Boxes and detection. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> box_overlaps();
std::vector<Operator> box_coders();
std::vector<Operator> anchor_choices();
std::vector<Operator> suppressions();
std::vector<Operator> roi_aligns();
std::vector<Operator> position_sensitive_pools();
std::vector<Operator> deformable_convolutions();

inline constexpr std::array kDetectionFamilies{box_overlaps,           box_coders, anchor_choices,
                                               suppressions,           roi_aligns, position_sensitive_pools,
                                               deformable_convolutions};

}  // namespace foothill::ops
