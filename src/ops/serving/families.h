// Caches, rotary positions and sampling. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> paged_caches();
std::vector<Operator> rotary_positions();
std::vector<Operator> cache_writers();
std::vector<Operator> mla_prologs();
std::vector<Operator> sampling();
std::vector<Operator> decoding_steps();

inline constexpr std::array kServingFamilies{paged_caches, rotary_positions, cache_writers,
                                             mla_prologs,  sampling,         decoding_steps};

}  // namespace foothill::ops
