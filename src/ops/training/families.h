// Optimisers, gates, losses and random numbers. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> optimizers();
std::vector<Operator> gates();
std::vector<Operator> slopes();
std::vector<Operator> pointwise_losses();
std::vector<Operator> class_losses();
std::vector<Operator> ctc_losses();
std::vector<Operator> random_numbers();
std::vector<Operator> adam_variants();
std::vector<Operator> compressions();
std::vector<Operator> fused_softmaxes();

inline constexpr std::array kTrainingFamilies{optimizers,   gates,          slopes,         pointwise_losses,
                                              class_losses, ctc_losses,     random_numbers, adam_variants,
                                              compressions, fused_softmaxes};

}  // namespace foothill::ops
