// Each family of operators is a file that returns its definitions.
#pragma once

#include <array>
#include <vector>

#include "ops/operator.h"

namespace foothill::ops {

// In elementwise/.
std::vector<Operator> arithmetic();
std::vector<Operator> integer_arithmetic();
std::vector<Operator> functions();
std::vector<Operator> special_functions();
std::vector<Operator> activations();
std::vector<Operator> gradients();
std::vector<Operator> comparisons();
std::vector<Operator> representations();
std::vector<Operator> moves();
std::vector<Operator> foreach_forms();

// In rows/.
std::vector<Operator> reductions();
std::vector<Operator> list_reductions();
std::vector<Operator> extremes();
std::vector<Operator> distances();
std::vector<Operator> sorting();
std::vector<Operator> norms();
std::vector<Operator> batch_norms();
std::vector<Operator> softmaxes();

// In moves/.
std::vector<Operator> shapes();
std::vector<Operator> repeats();
std::vector<Operator> pads();
std::vector<Operator> triangles();
std::vector<Operator> sequences();
std::vector<Operator> gathers();
std::vector<Operator> scatters();
std::vector<Operator> selections();
std::vector<Operator> embeddings();

// In linear/.
std::vector<Operator> products();
std::vector<Operator> sums_of_products();
std::vector<Operator> factorizations();
std::vector<Operator> inference_attention();
std::vector<Operator> training_attention();
std::vector<Operator> recurrences();

// In images/.
std::vector<Operator> convolutions();
std::vector<Operator> average_pools();
std::vector<Operator> max_pools();
std::vector<Operator> upsampling();
std::vector<Operator> grids();

// In training/.
std::vector<Operator> optimizers();
std::vector<Operator> gates();
std::vector<Operator> slopes();
std::vector<Operator> pointwise_losses();
std::vector<Operator> class_losses();
std::vector<Operator> ctc_losses();
std::vector<Operator> random_numbers();

// clang-format off
inline constexpr std::array kFamilies{
    arithmetic, integer_arithmetic, functions, special_functions, activations, gradients, comparisons, representations, moves, foreach_forms,
    reductions, list_reductions, extremes, distances, sorting, norms, batch_norms, softmaxes,
    shapes, repeats, pads, triangles, sequences, gathers, scatters, selections, embeddings,
    products, sums_of_products, factorizations, inference_attention, training_attention, recurrences,
    convolutions, average_pools, max_pools, upsampling, grids,
    optimizers, gates, slopes, pointwise_losses, class_losses, ctc_losses, random_numbers,
};
// clang-format on

}  // namespace foothill::ops
