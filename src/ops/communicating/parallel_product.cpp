#include "ops/communicating/parallel_product.h"

#include <bit>

#include "ops/composite/option_checks.h"
#include "ops/fused_products/layer.h"
#include "ops/fused_products/versions.h"
#include "ops/linear/products.h"

namespace foothill::ops {
namespace {

Layer layer_on_rank(const ParallelProduct& given, const Tokens& tokens) {
  const In& weight = given.x2;
  require_rank(weight, 2);
  if (weight.size(0) != tokens.values.size(1)) {
    refuse("{}, but its first size must be {}, the inner size of the product", shape_text(weight),
           tokens.values.size(1));
  }
  if (!given.antiquant_scale) {
    require_same_type(weight, given.x1);
    return layer_of(tokens, {.weight = weight, .bias = given.bias, .scale = given.x2_scale});
  }
  Layer layer{weight};
  layer.integers = dequantization(weight, *given.antiquant_scale, given.antiquant_offset,
                                  {given.antiquant_group_size.name, given.antiquant_group_size.value});
  if (given.bias) layer.bias = column_table(*given.bias, {}, weight.size(1), false);
  return layer;
}

}  // namespace

void require_comm_mode(Text mode) { choice_of(mode, {"ai_cpu", "aiv"}); }

void check_parallel_options(const ParallelProduct& given) {
  choice_of(given.reduce_op, {"sum"});
  require_comm_mode(given.comm_mode);
  require_between(given.stream_mode, 1, 1);
  require_between(given.gather_index, 0, 0);
  kPlugInLimits.note_if_above(given.comm_turn.name, require_between(given.comm_turn, 0), 0);
  for (const Int64 option : {given.block_size, given.group_size, given.comm_quant_mode})
    require_value_before_950(option, 0);
  require_untransposed(given.transposes_x1, "transposeX1");
  require_untransposed(given.transposes_x2, "transposeX2");
  kPlugInLimits.note_if_strided(given.x1);
  kPlugInLimits.note_if_empty(given.x2);

  if (given.x1.type() != kInt8) return require_same_type(given.output, given.x1);
  needed_by("an x1 of INT8", given.x2_scale, "the scale of x2");
  if (given.bias && given.bias->type() != kInt32)
    refuse("{} is {}, but with x1 of INT8 it must be INT32", given.bias->name(), name_of(given.bias->type()));
}

void require_size_of_group(Int64 size, const NamedGroup& group) {
  if (size != group.ranks) refuse("{} is {}, but the group has {} ranks", size.name, size.value, group.ranks);
}

void note_unless_group_size(const NamedGroup& group, int64_t least, int64_t most) {
  if (group.ranks >= least && group.ranks <= most && std::has_single_bit(static_cast<uint64_t>(group.ranks))) return;
  kPlugInLimits.note(fmt::format("the group has {} ranks", group.ranks),
                     fmt::format("their number must be a power of 2 from {} to {}", least, most));
}

Val product_on_rank(const ParallelProduct& given, const Val& rows, const std::optional<Val>& row_scales, DType type) {
  const Tokens tokens{rows, rows.type(), given.x1.name()};
  return through_layer(tokens, layer_on_rank(given, tokens), {.type = type, .token_scale = row_scales});
}

std::optional<Val> row_scales_of(const ParallelProduct& given, int64_t rows) {
  return token_scale_of(given.x1_scale,
                        {given.x1.reshape({rows, given.x1.size(-1)}), given.x1.type(), given.x1.name()});
}

std::vector<Operator> only_on(ChipSet chips, std::vector<Operator> table) {
  for (Operator& op : table) {
    for (const Chip chip : kChips) {
      if (!chips.has(chip) && chip != Chip::kAscend950) op.missing_on.push_back(chip);
    }
    for (CardRule& rule : op.accepts) rule = rule.on(chips);
  }
  return known_from(Source::kPlugIn, std::move(table));
}

}  // namespace foothill::ops
