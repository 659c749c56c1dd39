// Attention. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> attention_updates();
std::vector<Operator> inference_attention();
std::vector<Operator> training_attention();
std::vector<Operator> attention_layers();

inline constexpr std::array kAttentionFamilies{inference_attention, training_attention, attention_updates,
                                               attention_layers};

}  // namespace foothill::ops
