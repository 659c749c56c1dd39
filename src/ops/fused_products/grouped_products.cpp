// Products whose rows, or whose depth, fall into groups.
#include "ops/card/limits.h"
#include "ops/elementwise/formulas.h"
#include "ops/fused_products/families.h"
#include "ops/fused_products/layer.h"
#include "ops/fused_products/packed_scales.h"
#include "ops/fused_products/versions.h"
#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

using InList = std::optional<std::vector<In>>;

constexpr int64_t kLongestListOfCard = 128;
constexpr int64_t kGroupsAlongDepth = 2;

struct GroupedProduct {
  std::vector<In> x;
  std::vector<In> weight;
  InList bias, scale, offset, antiquant_scale, antiquant_offset, token_scale;
  InList activation_input, activation_scale, activation_offset;
  std::optional<In> list;
  std::optional<Ints> host_list, tuning;
  Int64 split_item, group_type, list_type, activation, depth_group;
  std::vector<Out> out;
  std::optional<std::vector<Out>> activation_out, scale_out;
};

template <class Tensor>
void require_no_members(const std::optional<std::vector<Tensor>>& list, std::string_view feature) {
  if (list && !list->empty()) refuse_present(list->front().name(), feature);
}

void require_as_many(std::string_view last, size_t count, size_t wanted, std::string_view things) {
  if (count != wanted)
    refuse("the list that ends with {} must have a member for each of the {} {}", last, wanted, things);
}

// A list without members counts as null.
std::optional<In> member_of(const InList& list, size_t i, size_t count, std::string_view things) {
  if (!list || list->empty()) return std::nullopt;
  require_as_many(list->back().name(), list->size(), count, things);
  require_same_type((*list)[i], list->front());
  return (*list)[i];
}

Layer layer_at(const GroupedProduct& given, size_t i, const Tokens& x) {
  const auto member = [&](const InList& list) { return member_of(list, i, given.weight.size(), "weights"); };
  require_same_type(given.weight[i], given.weight[0]);
  const Layer layer = layer_of(x, {.weight = given.weight[i],
                                   .is_grouped = true,
                                   .bias = member(given.bias),
                                   .scale = member(given.scale),
                                   .antiquant_scale = member(given.antiquant_scale),
                                   .antiquant_offset = member(given.antiquant_offset)});
  if (given.weight.size() > 1) require_rank(given.weight[i], 2);
  if (layer.bias && kFloats.has(x.type) && layer.bias->type() != (x.type == kFloat16 ? kFloat16 : kFloat)) {
    kPlugInLimits.note(fmt::format("bias is {} and x is {}", name_of(layer.bias->type()), name_of(x.type)),
                       "a bias is FLOAT16 beside FLOAT16, and otherwise FLOAT");
  }
  return layer;
}

Ending ending_at(const GroupedProduct& given, size_t i, const Tokens& x, const Out& out) {
  constexpr std::array<Activation, 6> kActivations{nullptr, activated_by_relu,      gelu_tanh,
                                                   nullptr, activated_by_fast_gelu, silu};
  if (given.activation == 3) refuse("actType is 3, but it must be 0, 1, 2, 4 or 5");
  const Ending ending{out.type(), token_scale_of(member_of(given.token_scale, i, given.x.size(), "members of x"), x),
                      kActivations[require_between(given.activation, 0, 5)]};
  if (ending.type == kInt32 && (ending.activation != nullptr || ending.token_scale))
    refuse("{} is INT32, which takes no activation and no scale for each token", out.name());
  if (ending.activation != nullptr && !ending.token_scale)
    kPlugInLimits.note("there is an activation", "that needs a scale for each token");
  return ending;
}

// The host knows the size of each group.
void multiply_separately(const GroupedProduct& given) {
  const size_t count = given.weight.size();
  const bool is_joined = given.split_item >= 2;
  require_as_many(given.out.back().name(), given.out.size(), is_joined ? 1 : count, "results");
  const bool has_ends = given.host_list && given.host_list->size() > 0;
  if (has_ends) require_length(*given.host_list, {count});
  const bool is_cut = given.x.size() == 1 && has_ends;
  if (!is_cut) require_as_many(given.x.back().name(), given.x.size(), count, "weights");
  int64_t rows = 0;
  for (const In& x : given.x) {
    require_rank(x, 2, is_joined || has_ends ? 2 : 6);
    require_same_type(x, given.x[0]);
    rows += x.size(0);
  }
  const Shape ends = has_ends ? checked_ends(*given.host_list, false, rows) : Shape{};
  if (given.list) require_rank(*given.list, 1, 2);

  std::vector<Val> results;
  for (size_t i = 0; i < count; ++i) {
    Tokens x = tokens_of(given.x[is_cut ? 0 : i]);
    if (has_ends) {
      const int64_t first = i > 0 ? ends[i - 1] : 0;
      if (is_cut) x.values = x.values.slice(0, first, ends[i] - first);
      if (x.values.size(0) != ends[i] - first)
        refuse("{} has {} rows, but groupList gives it {}", x.name, x.values.size(0), ends[i] - first);
    }
    require_rank(given.weight[i], 2);
    const Layer layer = layer_at(given, i, x);
    const Out& out = given.out[is_joined ? 0 : i];
    require_result_type(out, x, layer);
    results.push_back(through_layer(x, layer, ending_at(given, i, x, out)));
    if (!is_joined) out = results.back();
    if (is_joined && layer.columns() != results[0].size(1))
      refuse("{}, but the weights of one result must have the same columns", shape_text(given.weight[i]));
  }
  if (is_joined) given.out[0] = concatenate(results, 0);
}

void multiply_groups_of_rows(const GroupedProduct& given) {
  const Tokens x = tokens_of(given.x[0]);
  std::vector<Layer> layers;
  for (size_t i = 0; i < given.weight.size(); ++i) {
    const Layer& layer = layers.emplace_back(layer_at(given, i, x));
    if (layer.columns() != layers[0].columns() || layer.integers.has_value() != layers[0].integers.has_value())
      refuse("{}, but the weights of one result must have the same columns and scales", shape_text(given.weight[i]));
  }
  const Layer& first = layers[0];
  if (given.depth_group != 0 && first.integers && first.integers->group_size != 0)
    require_divisor(given.depth_group, "the inner size of each scale", first.integers->group_size);
  if (given.list_type == 2 && (x.type != kInt8 || first.weight.type() != kInt8))
    kPlugInLimits.note("groupListType is 2", "that is for INT8 by INT8");
  const int64_t count = first.weight.rank() == 3 ? first.weight.size(0) : std::ssize(layers);
  const Groups groups = listed_groups(*given.list, given.list_type, count, x.values.size(0));
  require_result_type(given.out[0], x, first);
  given.out[0] = through_layers(x, layers, groups, ending_at(given, 0, x, given.out[0]));
}

// `left` is x as [M, K].
Val product_of_depth_groups(const In& x, const Val& left, const In& weight, const In& list, Int64 list_type,
                            DType type) {
  require_rank(weight, 2);
  require_same_type(weight, x);
  if (!kFloats.has(x.type()))
    refuse("{} is {}, but groups along the depth take only floats", x.name(), name_of(x.type()));
  if (left.size(1) != weight.size(0))
    refuse("{} and {}, but their inner sizes must be equal", shape_text(x), shape_text(weight));
  require_rank(list, 1);
  return matmul_by_depth(left, weight, listed_ends(list, list_type, list.size(0)), type);
}

void grouped_matmul(const GroupedProduct& given) {
  require_no_members(given.offset, "offsets of a grouped product");
  for (const InList* list : {&given.activation_input, &given.activation_scale, &given.activation_offset})
    require_no_members(*list, "gradients or quantised results of an activation");
  for (const auto* list : {&given.activation_out, &given.scale_out}) require_no_members(*list, "those further results");
  require_between(given.split_item, 0, 3);
  require_between(given.list_type, 0, 2);
  require_between(given.depth_group, 0);
  if (require_between(given.group_type, -1, kGroupsAlongDepth) == 1)
    refuse("groupType is 1, but it must be -1, 0 or 2");
  kPlugInLimits.note_if_above("the number of weights", std::ssize(given.weight), kLongestListOfCard);
  if (given.group_type < 0 && given.list) refuse("groupList is not null, but with a groupType of -1 it must be");
  if (given.group_type != kGroupsAlongDepth && (given.x.size() > 1 || !given.list)) return multiply_separately(given);

  if (!given.list || given.x.size() > 1 || given.split_item < 2 || given.out.size() > 1)
    refuse("with a groupType of {} there must be a groupList, one x and one result, and splitItem must be 2 or 3",
           given.group_type.value);
  require_rank(given.x[0], 2);
  if (given.group_type != kGroupsAlongDepth) return multiply_groups_of_rows(given);
  for (const InList* list :
       {&given.bias, &given.scale, &given.antiquant_scale, &given.antiquant_offset, &given.token_scale})
    require_no_members(*list, "that for groups along the depth");
  require_between(given.activation, 0, 0);
  require_as_many(given.weight.back().name(), given.weight.size(), 1, "results");
  const In& x = given.x[0];
  given.out[0] = product_of_depth_groups(x, x, given.weight[0], *given.list, given.list_type, x.type());
}

void grouped_matmul_add(In x, In weight, In list, InOut y, bool transposes_x, bool transposes_weight,
                        Int64 group_type) {
  if (!transposes_x) refuse("transposeX is false, but it must be true");
  require_untransposed(transposes_weight, "transposeWeight");
  require_between(group_type, kGroupsAlongDepth, kGroupsAlongDepth);
  require_rank(x, 2);
  const Val products = product_of_depth_groups(x, transposed(x), weight, list, {"groupListType", 0}, kFloat);
  const Shape stacked{products.size(0) * products.size(1), products.size(2)};
  if (y.shape() != stacked) require_shape(y, products.shape());
  y = y + products.reshape(y.shape());
}

}  // namespace

std::vector<Operator> grouped_products() {
  using G = GroupedProduct;
  constexpr TypeSet kFactors = kFloats | kQuantizedTypes;
  const Fields<G> first{{&G::x, "x"},
                        {&G::weight, "weight"},
                        {&G::bias, "bias", kBiasTypes},
                        {&G::scale, "scale", kPackedScales | kFloat | kBFloat16},
                        {&G::offset, "offset", {kFloat}},
                        {&G::antiquant_scale, "antiquantScale", kHalves},
                        {&G::antiquant_offset, "antiquantOffset", kHalves},
                        {&G::split_item, "splitItem"},
                        {&G::out, "out", kFloats | kInt8 | kInt32}};
  const Fields<G> v1 = with_fields_before<G>("splitItem", first, {{&G::host_list, "groupList"}});
  Fields<G> v4 = with_fields_before<G>("splitItem", with_marked("weight", maybe_nz, first),
                                       {{&G::token_scale, "perTokenScale", {kFloat}},
                                        {&G::list, "groupList", {kInt64}},
                                        {&G::activation_input, "activationInput", kFloats},
                                        {&G::activation_scale, "activationQuantScale", kFloats},
                                        {&G::activation_offset, "activationQuantOffset", kFloats}});
  v4 = with_fields_before<G>(
      "out", v4, {{&G::group_type, "groupType"}, {&G::list_type, "groupListType"}, {&G::activation, "actType"}});
  v4.emplace_back(&G::activation_out, "activationFeatureOut", kFloats);
  v4.emplace_back(&G::scale_out, "dynQuantScaleOut", kFloats);
  const Fields<G> v5 = with_fields_before<G>("out", v4, {{&G::tuning, "tuningConfig"}});
  const Fields<G> tiled =
      with_fields_before<G>("out", with_marked("weight", in_nz, v5), {{&G::depth_group, "quantGroupSize"}});

  constexpr const char* kText = "out[g] = x[g] @ weight[g], with the scales and the bias of group g";
  constexpr const char* kLimits =
      "By the plug-in's documents: there are at most 1,024 groups and 128 weights, and K and N go to 65,535. A bias is "
      "FLOAT16 beside FLOAT16, and FLOAT beside the other floats. An activation needs `perTokenScale`, and a "
      "`groupListType` of 2 needs INT8 factors.";
  constexpr const char* kGuessed = "rows after the last group become zeros; `actType` 4 is x * sigmoid(1.702 * x)";
  const std::vector<CardRule> types{tested({kFloat16, kFloat, kInt8}), documented(kFactors),
                                    documented({kFloat16}).on({Chip::kInference})};
  // clang-format off
  return for_newer_chips({"GroupedMatmulV4", "GroupedMatmulV5", "GroupedMatmulWeightNz"}, {
      {.name = "GroupedMatmul", .body = composite(kText, grouped_matmul, v1), .computes = kFactors,
       .accepts = {documented(kFloats | kInt8), presumed({kInt4, kInt32})},
       .note = "As GroupedMatmulV4, but `groupList` holds the ends of the groups on the host, and must cover the rows.",
       .limits = "Those of GroupedMatmulV4."},
      {.name = "GroupedMatmulV4", .body = composite(kText, grouped_matmul, v4), .computes = kFactors, .accepts = types,
       .note = "With one `x`, `groupList` cuts its rows (`groupType` 0) or its depth (2), and is never read back. It holds "
               "ends (`groupListType` 0), sizes (1), or a group's number and size in each row (2). With several, their "
               "shapes are the groups. `actType` is ReLU (1), GELU by tanh (2), fast GELU (4) or SiLU (5). "
               "[Quantised products](../products.md) has the formulas. `offset` and the activation's tensors are refused.",
       .limits = kLimits, .guessed = kGuessed, .fault = kBadGroupList},
      {.name = "GroupedMatmulV5", .body = composite(kText, grouped_matmul, v5), .computes = kFactors, .accepts = types,
       .note = "As GroupedMatmulV4. `tuningConfig` only tunes a card.", .limits = "Those of GroupedMatmulV4.",
       .guessed = kGuessed, .fault = kBadGroupList},
      {.name = "GroupedMatmulWeightNz", .body = composite(kText, grouped_matmul, tiled), .computes = kFactors,
       .accepts = {like("GroupedMatmulV5")},
       .note = "As GroupedMatmulV5, with weights in [FRACTAL_NZ](../formats.md). The shape of a scale says what its groups "
               "are, and they must be multiples of `quantGroupSize` unless that is 0.",
       .limits = "Those of GroupedMatmulV4.", .guessed = kGuessed, .fault = kBadGroupList},
      {.name = "GroupedMatmulAdd",
       .parameters = {"x", "weight", {"groupList", {kInt64}}, {"yRef", {kFloat}}, "transposeX", "transposeWeight", "groupType"},
       .body = composite("yRef[g] += transpose(x[g]) @ weight[g]", grouped_matmul_add), .computes = kHalves,
       .accepts = {presumed(kHalves)},
       .note = "`groupList` holds the ends of groups of the rows of `x` and `weight`. `yRef` is [E, M, N] or [E * M, N]. "
               "`transposeX` is true, `transposeWeight` false, and `groupType` 2.",
       .guessed = "the sum, which follows from the name and the shapes", .fault = kBadGroupList},
  });
  // clang-format on
}

}  // namespace foothill::ops
