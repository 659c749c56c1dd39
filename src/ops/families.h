// Each family of operators is a file that returns its definitions.
#pragma once

#include <array>
#include <vector>

#include "ops/operator.h"

namespace foothill::ops {

// In elementwise/.
std::vector<Operator> arithmetic();
std::vector<Operator> functions();
std::vector<Operator> activations();
std::vector<Operator> comparisons();
std::vector<Operator> moves();
std::vector<Operator> foreach_forms();

// In composite/.
std::vector<Operator> list_reductions();
std::vector<Operator> optimizers();
std::vector<Operator> products();
std::vector<Operator> attentions();
std::vector<Operator> norms();
std::vector<Operator> gates();
std::vector<Operator> reductions();
std::vector<Operator> indexing();
std::vector<Operator> shapes();
std::vector<Operator> triangles();
std::vector<Operator> convolutions();
std::vector<Operator> pools();

inline constexpr std::array kFamilies{
    arithmetic, functions, activations, comparisons, moves,    foreach_forms, list_reductions, optimizers,   products,
    attentions, norms,     gates,       reductions,  indexing, shapes,        triangles,       convolutions, pools};

}  // namespace foothill::ops
