#include "ops/fused_products/layer.h"

#include "ops/card/limits.h"
#include "ops/elementwise/formulas.h"
#include "ops/fused_products/packed_scales.h"
#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

constexpr int64_t kLongestSideOfCard = 65535;
constexpr int64_t kWidthOfStrips = 32;

// The plug-in may give the weights of groups as their tiles: [E, N / width, K / 16, 16, width].
bool is_given_as_tiles(const LayerArguments& given) {
  const In& weight = given.weight;
  return given.is_grouped && weight.rank() == 5 && weight.format() == ACL_FORMAT_FRACTAL_NZ && weight.size(3) == 16;
}

Layer bare_layer(const Tokens& x, const LayerArguments& given) {
  const In& weight = given.weight;
  const int64_t depth = x.values.size(-1);
  Val matrices = weight;
  std::optional<Val> strips = weight.strips();
  if (is_given_as_tiles(given) && (depth + 15) / 16 == weight.size(2)) {
    strips = weight.reshape({weight.size(0), weight.size(1), weight.size(2) * 16, weight.size(4)}).slice(2, 0, depth);
    matrices = strips->move_axis(1, 2).reshape({weight.size(0), depth, product(weight.size(1), weight.size(4))});
  } else {
    require_rank(weight, 2, given.is_grouped ? 3 : 6);
  }
  Layer layer{unpacked_weight(weight, given.is_transposed ? transposed(matrices) : matrices, depth)};
  if (layer.weight.size(-2) != depth) {
    refuse("{} has {} columns and {} has shape {}, but their inner sizes must be equal", x.name, depth, weight.name(),
           to_text(weight.shape()));
  }
  for (const int64_t size : {depth, layer.columns()})
    kPlugInLimits.note_if_above("a size of " + weight.name(), size, kLongestSideOfCard);
  const bool has_byte_strips = strips && weight.type() == kInt8 && strips->size(-1) == kWidthOfStrips;
  if (has_byte_strips && x.type == kInt8 && !given.is_transposed) layer.strips = strips;
  return layer;
}

// [leading..., groups, N]
Val depth_table(const In& x, const Shape& leading, int64_t columns) {
  if (x.rank() != leading.size() + 2 || x.size(-2) == 1) return column_table(x, leading, columns, true);
  require_shape(x, joined(leading, Shape{x.size(-2), columns}));
  return x;
}

Dequantization dequantization_by(const In& scale, OptionalIn offset, const Shape& leading, const Layer& layer) {
  Dequantization integers{unpacked_scales(depth_table(scale, leading, layer.columns())), std::nullopt};
  if (offset) {
    require_same_shape(*offset, scale);
    integers.zero_point = depth_table(*offset, leading, layer.columns());
  }
  const int64_t groups = integers.scale.size(-2);
  const int64_t depth = layer.weight.size(-2);
  if (groups == 1) return integers;
  if (groups == 0 || depth % groups != 0 || depth / groups % contract::kGroupUnit != 0) {
    refuse("{}, but its groups must cut the inner size, {}, into equal multiples of 32", shape_text(scale), depth);
  }
  integers.group_size = depth / groups;
  return integers;
}

void refuse_with(OptionalIn x, const Tokens& tokens, const In& weight) {
  if (!x) return;
  refuse("{} is not null, but with {} of {} and {} of {} it must be", x->name(), tokens.name, name_of(tokens.type),
         weight.name(), name_of(weight.type()));
}

const In& needed_with(OptionalIn x, const char* what, const Tokens& tokens, const In& weight) {
  if (x) return *x;
  refuse("{} is {} and {} is {}, so there must be {}", tokens.name, name_of(tokens.type), weight.name(),
         name_of(weight.type()), what);
}

bool is_exact(const Layer& layer) { return !layer.integers && !kFloats.has(layer.weight.type()); }

Val left_factor(const Tokens& x, const Layer& layer) {
  if (is_exact(layer) || kFloats.has(x.type)) return x.values;
  const Val real = x.values.to(kFloat);
  return (layer.lowers_tokens ? real - 8 : real).to(kBFloat16);
}

bool is_bare(const Layer& layer, const Ending& ending) {
  const bool is_scaled = ending.type != kInt32 && (layer.scale || ending.token_scale);
  return !layer.inner_bias && !layer.bias && !is_scaled && ending.activation == nullptr;
}

DType type_of_sums(const Layer& layer, const Ending& ending) {
  if (is_exact(layer)) return kInt32;
  return is_bare(layer, ending) ? ending.type : kFloat;
}

// The layer's tables broadcast to the sums. The result is in the compute type of the ending's, but FLOAT for INT8.
Val ended(Val sums, const Layer& layer, const Ending& ending) {
  if (layer.inner_bias) sums = sums + layer.inner_bias->to(sums.type());
  if (ending.type == kInt32) return sums;
  sums = sums.to(kFloat);
  if (layer.scale) sums = sums * layer.scale->to(kFloat);
  if (ending.token_scale) sums = sums * *ending.token_scale;
  if (layer.bias) sums = sums + layer.bias->to(kFloat);
  if (ending.activation != nullptr) sums = ending.activation(sums);
  return ending.type == kInt8 && layer.offset ? sums + *layer.offset : sums;
}

Val in_type_of(const Ending& ending, const Val& x) { return ending.type == kInt8 ? saturated(x) : x.to(ending.type); }

// The strips are a batch, whose results lie side by side.
Val product_of_strips(const Val& left, const Val& strips) {
  const int64_t count = strips.size(0);
  return produced(left.shape_with(-1, count * kWidthOfStrips), kInt32, [=](const Val& target) {
    store(target.split(-1, count, kWidthOfStrips).move_axis(-2, -3), matmul(left.unsqueeze(-3), strips, kInt32));
  });
}

}  // namespace

Val unpacked_weight(const In& weight, const Val& matrices, int64_t depth) {
  if (matrices.type() != kInt32) return matrices;
  const int axis = static_cast<int>(matrices.position_of(matrices.size(-2) == depth ? -1 : -2));
  const Shape shape = matrices.shape_with(axis, product(matrices.size(axis), 8));
  const std::optional<Val> nibbles = matrices.parts(kInt4).move_axis(-1, axis + 1).view_as(shape);
  if (!nibbles)
    refuse("{} is INT32, so dimension {}, which holds the packed values, must have stride 1", weight.name(), axis);
  return *nibbles;
}

Tokens tokens_of(const In& x) {
  require_rank(x, 2, kMaxRank);
  if (kFloats.has(x.type())) return {x, x.type(), x.name()};
  return {quantized_values(x), levels_of(x), x.name()};
}

std::optional<Val> token_scale_of(OptionalIn scale, const Tokens& x) {
  if (!scale) return std::nullopt;
  if (kFloats.has(x.type))
    refuse("{} is not null, but with {} of {} it must be", scale->name(), x.name, name_of(x.type));
  const Shape column{x.values.size(-2), 1};
  if (scale->shape() != column) require_shape(*scale, {column[0]});
  return scale->reshape(column);
}

Val column_table(const In& x, const Shape& leading, int64_t columns, bool may_be_single) {
  const auto has_row_of = [&](int64_t size) {
    return x.shape() == joined(leading, Shape{size}) || x.shape() == joined(leading, Shape{1, size});
  };
  const Shape table = joined(leading, Shape{1, columns});
  if (may_be_single && (has_row_of(1) || (!leading.empty() && x.shape() == leading)))
    return x.reshape(joined(leading, Shape{1, 1})).broadcast(table);
  if (!has_row_of(columns)) require_shape(x, joined(leading, Shape{columns}));
  return x.reshape(table);
}

Layer layer_of(const Tokens& x, const LayerArguments& given) {
  Layer layer = bare_layer(x, given);
  const In& weight = given.weight;
  const DType type = layer.weight.type();
  const Shape leading = given.is_grouped && layer.weight.rank() == 3 ? Shape{layer.weight.size(0)} : Shape{};
  if (kFloats.has(type) ? type != x.type : x.type == kInt4 && type != kInt4) {
    refuse("{} is {}, but that does not go with {} of {}", weight.name(), name_of(weight.type()), x.name,
           name_of(x.type));
  }
  if (kFloats.has(type) || !kFloats.has(x.type)) {
    for (OptionalIn unwanted : {given.antiquant_scale, given.antiquant_offset}) refuse_with(unwanted, x, weight);
  }

  if (kFloats.has(x.type)) {
    refuse_with(given.scale, x, weight);
    if (!kFloats.has(type)) {
      layer.integers = dequantization_by(needed_with(given.antiquant_scale, "an antiquant scale", x, weight),
                                         given.antiquant_offset, leading, layer);
    }
  } else if (x.type != type) {
    layer.integers = dequantization_by(needed_with(given.scale, "a scale", x, weight), {}, leading, layer);
    layer.lowers_tokens = true;
    needed_with(given.bias, "a bias or an offset that makes up for the tokens' lowest bits", x, weight);
  } else if (given.scale && type == kInt4 && depth_table(*given.scale, leading, layer.columns()).size(-2) != 1) {
    layer.integers = dequantization_by(*given.scale, {}, leading, layer);
  } else if (given.scale) {
    const Val table = column_table(*given.scale, leading, layer.columns(), true);
    layer.scale = unpacked_scales(table);
    if (kPackedScales.has(table.type())) layer.offset = unpacked_offsets(table);
  }

  if (!given.bias) return layer;
  const bool is_whole = given.bias->type() == kInt32;
  if (is_whole && !is_exact(layer))
    refuse("{} is INT32, but only a product of integers with a scale for each column takes that", given.bias->name());
  (is_whole || layer.lowers_tokens ? layer.inner_bias : layer.bias) =
      column_table(*given.bias, leading, layer.columns(), false);
  return layer;
}

Val activated_by_relu(Val x) { return max(x, 0); }

Val activated_by_fast_gelu(Val x) { return x * sigmoid(1.702 * x); }

void require_result_type(const Out& out, const Tokens& x, const Layer& layer) {
  TypeSet allowed = kFloats.has(x.type) ? TypeSet{x.type} : kFloats;
  if (is_exact(layer)) allowed = layer.scale ? kFloats | kInt8 : TypeSet{};
  if (is_exact(layer) && !layer.bias) allowed = allowed | kInt32;
  if (allowed.empty()) refuse("a product of integers with a floating bias needs a scale, to give {}", out.name());
  if (!allowed.has(out.type())) {
    refuse("{} is {}, but with these factors, scales and bias it must be one of {}", out.name(), name_of(out.type()),
           to_text(allowed));
  }
}

Val through_layer(const Tokens& x, const Layer& layer, const Ending& ending) {
  const Val left = left_factor(x, layer);
  const Val sums = layer.strips && layer.strips->rank() == 3 && left.rank() < kMaxRank
                       ? product_of_strips(left, *layer.strips)
                       : matmul(left, layer.weight, type_of_sums(layer, ending), layer.integers);
  return is_bare(layer, ending) ? sums : in_type_of(ending, ended(sums, layer, ending));
}

Val through_layers(const Tokens& x, const std::vector<Layer>& layers, const Groups& groups, const Ending& ending) {
  std::vector<SegmentWeights> weights;
  for (const Layer& layer : layers) {
    const Val matrices = layer.strips.value_or(layer.weight);
    weights.push_back({layer.weight.rank() == 2 ? matrices.unsqueeze(0) : matrices, layer.integers});
  }
  Layer of_rows = layers[0];
  const Val left = in_memory(left_factor(x, of_rows));
  Val sums = matmul_by_rows(groups.order ? take(left, 0, *groups.order) : left, weights, groups.ends,
                            type_of_sums(of_rows, ending));
  if (groups.order) sums = take(sums, 0, argsort(*groups.order, 0, false));
  if (is_bare(of_rows, ending)) return sums;

  if (ending.type != kInt8) of_rows.offset.reset();
  for (std::optional<Val> Layer::* table : {&Layer::inner_bias, &Layer::scale, &Layer::offset, &Layer::bias}) {
    if (!(of_rows.*table)) continue;
    std::vector<Val> parts;
    parts.reserve(layers.size());
    for (const Layer& layer : layers)
      parts.push_back(layer.weight.rank() == 2 ? *(layer.*table) : (layer.*table)->squeeze({1}));
    of_rows.*table = groups.for_rows(parts.size() == 1 ? parts[0] : concatenate(parts, 0));
  }
  return in_type_of(ending, groups.cleared(ended(sums, of_rows, ending)));
}

}  // namespace foothill::ops
