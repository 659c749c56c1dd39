// Reductions, sorting, norms and softmax. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> reductions();
std::vector<Operator> list_reductions();
std::vector<Operator> extremes();
std::vector<Operator> distances();
std::vector<Operator> sorting();
std::vector<Operator> norms();
std::vector<Operator> batch_norms();
std::vector<Operator> softmaxes();
std::vector<Operator> padded_batches();

inline constexpr std::array kRowFamilies{reductions, list_reductions, extremes,  distances,     sorting,
                                         norms,      batch_norms,     softmaxes, padded_batches};

}  // namespace foothill::ops
