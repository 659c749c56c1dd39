// Sparse attention. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> block_sparse_attention();
std::vector<Operator> floyd_attention();
std::vector<Operator> lightning_indexers();
std::vector<Operator> nsa_attention();
std::vector<Operator> nsa_compression();
std::vector<Operator> sparse_flash_attention();

inline constexpr std::array kSparseAttentionFamilies{block_sparse_attention, floyd_attention, lightning_indexers,
                                                     nsa_attention,          nsa_compression, sparse_flash_attention};

}  // namespace foothill::ops
