// A layer is a weight with all that goes with it in a product. The types of its two factors decide what is computed:
//
//   x      weight
//   float  the same     x @ weight + bias
//   float  INT8, INT4   x @ ((weight + antiquant offset) * antiquant scale) + bias
//   INT8   INT8         (x @ weight + INT32 bias) * scale * token scale + floating bias, with exact sums
//   INT4   INT4         the same, or with a scale for each group of the depth, x @ (weight * scale) * token scale
//   INT8   INT4         ((x - 8) @ (weight * scale) + bias) * token scale
//
// The last has its 8 from the way in which a card splits x into two INT4. Callers make up for it in the bias.
#pragma once

#include "lower/values/kinds.h"
#include "ops/fused_products/groups.h"

namespace foothill::ops {

inline constexpr TypeSet kBiasTypes = kFloats | kInt32;

// An INT32 holds eight INT4, which run along the axis of stride 1. The result is [..., depth, N] if it can be.
Val unpacked_weight(const In& weight, const Val& matrices, int64_t depth);

// The left factor, [..., M, K].
struct Tokens {
  Val values;  // INT4 is held in INT8
  DType type;
  std::string name;
};
Tokens tokens_of(const In& x);

// One value for each token, as [M, 1].
std::optional<Val> token_scale_of(OptionalIn scale, const Tokens& x);
// [leading..., 1, N], of one value for each column or, if that is allowed, one for them all.
Val column_table(const In& x, const Shape& leading, int64_t columns, bool may_be_single);

struct LayerArguments {
  In weight;
  bool is_grouped = false;     // then a weight [E, K, N] has a leading E in each of the others
  bool is_transposed = false;  // it is given as [..., N, K]
  std::optional<In> bias{};
  std::optional<In> scale{};
  std::optional<In> antiquant_scale{};
  std::optional<In> antiquant_offset{};
};

// Its tables are [..., 1, N].
struct Layer {
  Val weight;                   // [..., K, N]
  std::optional<Val> strips{};  // the same as [..., N / 32, K, 32], where it lies in FRACTAL_NZ
  std::optional<Dequantization> integers{};
  bool lowers_tokens = false;       // by 8
  std::optional<Val> inner_bias{};  // comes before the scales
  std::optional<Val> scale{};
  std::optional<Val> offset{};  // of an INT8 result
  std::optional<Val> bias{};

  int64_t columns() const { return weight.size(-1); }
};
// Refuses what does not fit together.
Layer layer_of(const Tokens& x, const LayerArguments& given);

// Of FLOATs.
using Activation = Val (*)(Val);
Val activated_by_relu(Val x);
Val activated_by_fast_gelu(Val x);

// What becomes of a product. An INT32 result is the sum before any scale, and an INT8 one is rounded and saturates.
struct Ending {
  DType type = kFloat;
  std::optional<Val> token_scale{};
  Activation activation = nullptr;
};
// Refuses a type that the layer cannot give.
void require_result_type(const Out& out, const Tokens& x, const Layer& layer);

Val through_layer(const Tokens& x, const Layer& layer, const Ending& ending);
// `x` is a matrix. The layers' matrices, taken in turn, are those of the groups. Rows in no group give zeros.
Val through_layers(const Tokens& x, const std::vector<Layer>& layers, const Groups& groups, const Ending& ending);

}  // namespace foothill::ops
