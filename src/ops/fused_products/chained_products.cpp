// Two products in a row: a feed-forward block, and a low-rank update.
#include "ops/card/limits.h"
#include "ops/elementwise/formulas.h"
#include "ops/fused_products/families.h"
#include "ops/fused_products/layer.h"
#include "ops/fused_products/packed_scales.h"
#include "ops/fused_products/versions.h"
#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

constexpr int64_t kMostExpertsOfBlock = 256;

struct FeedForward {
  In x, weight1, weight2;
  std::optional<Ints> expert_tokens;
  std::optional<In> bias1, bias2, scale, offset, deq_scale1, deq_scale2;
  std::optional<In> antiquant_scale1, antiquant_scale2, antiquant_offset1, antiquant_offset2;
  Text activation;
  Int64 inner_precise;
  bool holds_ends;
  Out y;
};

struct NamedActivation {
  std::string_view name;
  Activation function;
  bool is_gated;
};

NamedActivation activation_named(Text name) {
  constexpr std::array<NamedActivation, 7> kAll{{{"relu", activated_by_relu, false},
                                                 {"gelu", gelu_erf, false},
                                                 {"fastgelu", activated_by_fast_gelu, false},
                                                 {"silu", silu, false},
                                                 {"reglu", activated_by_relu, true},
                                                 {"geglu", gelu_erf, true},
                                                 {"swiglu", silu, true}}};
  for (const NamedActivation& each : kAll) {
    if (each.name == name.value) return each;
  }
  refuse(R"({} is "{}", but it must be relu, gelu, fastgelu, silu, reglu, geglu or swiglu)", name.name, name.value);
}

// What the second product takes, of the first one's activations.
Val requantized(const FeedForward& given, const Val& hidden, const std::optional<Groups>& groups) {
  if (given.x.type() != kInt8) {
    for (OptionalIn x : {given.scale, given.offset}) {
      if (x) refuse("{} is not null, but unless x is INT8 it must be", x->name());
    }
    return hidden;
  }
  if (!given.scale || !given.deq_scale1) refuse("x is INT8, so there must be a scale and a deqScale1");
  const auto table = [&](const In& x) {
    if (!groups) return column_table(x, {}, hidden.size(1), true);
    return groups->for_rows(column_table(x, groups->ends.shape(), hidden.size(1), true).squeeze({1}));
  };
  return quantized(hidden, table(*given.scale), given.offset ? std::optional(table(*given.offset)) : std::nullopt);
}

void feed_forward(const FeedForward& given) {
  const NamedActivation activation = activation_named(given.activation);
  if (require_between(given.inner_precise, 0, 1) == 1 && given.weight1.type() == kBFloat16)
    kPlugInLimits.note("innerPrecise is 1", "it is 0 for BFLOAT16");
  Tokens x = tokens_of(given.x);
  x.values = x.values.reshape({count_of(Dims(given.x.shape()).first(given.x.rank() - 1)), given.x.size(-1)});
  std::optional<Groups> groups;
  if (given.expert_tokens && given.expert_tokens->size() > 0) {
    const Shape ends = checked_ends(*given.expert_tokens, !given.holds_ends, x.values.size(0));
    kPlugInLimits.note_if_above("the number of experts", std::ssize(ends), kMostExpertsOfBlock);
    groups = groups_ending_at(vector_of(ends), x.values.size(0));
  }
  require_same_type(given.weight2, given.weight1);
  for (const In& weight : {given.weight1, given.weight2}) {
    require_rank(weight, groups ? 3 : 2);
    if (groups && weight.size(0) != groups->ends.size(0))
      refuse("{}, but expertTokens has {} experts", shape_text(weight), groups->ends.size(0));
  }
  if (activation.is_gated && (groups || given.weight1.type() != kFloat16 || given.inner_precise != 1))
    kPlugInLimits.note("the activation is gated", "that needs FLOAT16, no experts and an innerPrecise of 1");
  const auto through = [&](const Tokens& tokens, const Layer& layer, const Ending& ending) {
    return groups ? through_layers(tokens, {layer}, *groups, ending) : through_layer(tokens, layer, ending);
  };

  const Layer first = layer_of(x, {given.weight1, groups.has_value(), false, given.bias1, given.deq_scale1,
                                   given.antiquant_scale1, given.antiquant_offset1});
  if (activation.is_gated && first.columns() % 2 != 0)
    refuse("{}, but its columns must fall into two halves", shape_text(given.weight1));
  const Val sums = through(x, first, {});
  const int64_t half = first.columns() / 2;
  const Val hidden = activation.is_gated ? activation.function(sums.slice(1, 0, half)) * sums.slice(1, half, half)
                                         : activation.function(sums);
  // Floats stay in FLOAT, though they count as having the type of x.
  const Tokens middle{requantized(given, hidden, groups), x.type, "the activation"};
  const Layer second = layer_of(middle, {given.weight2, groups.has_value(), false, given.bias2, given.deq_scale2,
                                         given.antiquant_scale2, given.antiquant_offset2});
  if (second.columns() != given.x.size(-1)) kPlugInLimits.note(shape_text(given.weight2), "it has the columns of x");
  require_result_type(given.y, middle, second);
  const Shape shape = given.x.shape_with(-1, second.columns());
  given.y = through(middle, second, {given.y.type()}).reshape(shape);
}

void add_lora(InOut y, In x, In weight_b, In indices, OptionalIn weight_a, Int64 layer, Double scale, Int64 offset,
              Int64 width, Out out) {
  require_rank(y, 2);
  require_rank(x, 2);
  require_rank(weight_b, 4);
  const auto [rows, count, layers] = std::tuple(y.size(0), weight_b.size(0), weight_b.size(1));
  require_between("the number of adapters", count, 1, kLargestOption);
  require_between(layer, 0, layers - 1);
  require_between(width, 0, y.size(1) - require_between(offset, 0, y.size(1)));
  require_shape(indices, {rows});
  require_shape(x, {rows, weight_a ? x.size(1) : weight_b.size(3)});
  require_shape(weight_b, {count, layers, width, weight_b.size(3)});
  if (weight_a) require_shape(*weight_a, {count, layers, weight_b.size(3), x.size(1)});

  const Val wanted = indices.to(kInt64);
  const Groups groups = groups_of_rows(where(wanted < 0, count, take(positions(count), 0, max(wanted, 0))), count);
  Val update = take(x, 0, *groups.order);
  for (OptionalIn weight : {weight_a, std::optional(weight_b)}) {
    if (weight) update = matmul_by_rows(update, {{transposed(weight->at(1, layer))}}, groups.ends, kFloat);
  }
  const Val result = stored_copy(y);
  const Val part = result.slice(1, offset, width);
  update = take(update, 0, argsort(*groups.order, 0, false));
  store(part, part.widened() + scale.to(kFloat) * update);
  store(y.slice(1, offset, width), part);
  // The plug-in's in-place call gives y twice.
  end_step();
  out = result;
}

}  // namespace

std::vector<Operator> chained_products() {
  using F = FeedForward;
  constexpr TypeSet kDeqScales = kPackedScales | kFloat | kBFloat16;
  const Fields<F> block{{&F::x, "x"},
                        {&F::weight1, "weight1"},
                        {&F::weight2, "weight2"},
                        {&F::expert_tokens, "expertTokens"},
                        {&F::bias1, "bias1", kFloat16And32 | kInt32},
                        {&F::bias2, "bias2", kFloat16And32 | kInt32},
                        {&F::scale, "scale", {kFloat}},
                        {&F::offset, "offset", {kFloat}},
                        {&F::deq_scale1, "deqScale1", kDeqScales},
                        {&F::deq_scale2, "deqScale2", kDeqScales},
                        {&F::antiquant_scale1, "antiquantScale1", kHalves},
                        {&F::antiquant_scale2, "antiquantScale2", kHalves},
                        {&F::antiquant_offset1, "antiquantOffset1", kHalves},
                        {&F::antiquant_offset2, "antiquantOffset2", kHalves},
                        {&F::activation, "activation"},
                        {&F::inner_precise, "innerPrecise"},
                        {&F::holds_ends, "tokensIndexFlag"},
                        {&F::y, "y", kHalves}};
  // clang-format off
  return for_newer_chips({"AddLora"}, {
      {.name = "FFNV2", .header = guessed("ffn_v2"),
       .body = composite("y = activation(x @ weight1 + bias1) @ weight2 + bias2", feed_forward, block),
       .computes = kHalves | kInt8, .accepts = {tested({kFloat16, kInt8}), documented(kHalves | kInt8)},
       .note = "`expertTokens` holds each expert's number of rows, or with `tokensIndexFlag` their ends. Each product is "
               "a [quantised one](../products.md) if its weight is INT8. Between the two, values stay in FLOAT, or for an "
               "INT8 `x` are rounded to INT8 after `scale` and `offset`.",
       .limits = "By the plug-in's documents: there are at most 256 experts, sizes go to 65,535, and `y` has the shape of `x`. "
                 "`innerPrecise` is 0 for BFLOAT16. A gated activation needs FLOAT16, no experts and an `innerPrecise` of 1.",
       .guessed = "a gated activation acts on the first half of the columns; `fastgelu` is x * sigmoid(1.702 * x)"},
      {.name = "AddLora",
       .parameters = {"y", "x", "weightB", {"indices", {kInt32}}, "weightA", "layerIdx", "scale", "yOffset", "ySliceSize", "out"},
       .body = composite("y[i] += scale * weightB[indices[i]] @ weightA[indices[i]] @ x[i], and out = y", add_lora),
       .computes = {kFloat16}, .accepts = {tested({kFloat16}).on({Chip::kInference}), presumed({kFloat16})},
       .note = "The weights are [adapters, layers, outputs, inputs]. A row with a negative index stays as it is.",
       .guessed = "that chips other than Atlas inference have it; `ySliceSize` columns from `yOffset` on are updated; "
                  "without `weightA`, `x` meets `weightB` directly"},
  });
  // clang-format on
}

}  // namespace foothill::ops
