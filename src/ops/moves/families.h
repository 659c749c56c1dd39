// Shapes, padding and indexing. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> shapes();
std::vector<Operator> format_casts();
std::vector<Operator> repeats();
std::vector<Operator> pads();
std::vector<Operator> triangles();
std::vector<Operator> sequences();
std::vector<Operator> gathers();
std::vector<Operator> scatters();
std::vector<Operator> slice_updates();
std::vector<Operator> selections();
std::vector<Operator> embeddings();

inline constexpr std::array kMoveFamilies{shapes,  format_casts, repeats,       pads,       triangles, sequences,
                                          gathers, scatters,     slice_updates, selections, embeddings};

}  // namespace foothill::ops
