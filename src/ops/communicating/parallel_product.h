// What the products that communicate share: their arguments, and the product that one rank computes.
#pragma once

#include "lower/values/collectives.h"
#include "ops/composite/fields.h"

namespace foothill::ops {

template <>
struct ParameterType<NamedGroup> {
  static Parameter declare() {
    Parameter parameter = declared(Form::kText, Role::kOption);
    parameter.names_group = true;
    return parameter;
  }
  static NamedGroup read(const Call& call, size_t p) { return {call[p].text, call[p].integers[0]}; }
};

struct ParallelProduct {
  In x1;
  In x2;
  std::optional<In> bias;
  std::optional<In> x3;
  std::optional<In> x1_scale;
  std::optional<In> x2_scale;
  std::optional<In> antiquant_scale;
  std::optional<In> antiquant_offset;
  Int64 antiquant_group_size{"antiquantGroupSize", 0};
  NamedGroup group;
  std::optional<Ints> axes;
  bool transposes_x1 = false;
  bool transposes_x2 = false;
  Text reduce_op{"reduceOp", "sum"};
  Text comm_mode{"commMode", "ai_cpu"};
  Int64 comm_turn{"commTurn", 0};
  Int64 stream_mode{"streamMode", 1};
  Int64 gather_index{"gatherIndex", 0};
  Int64 block_size{"blockSize", 0};
  Int64 group_size{"groupSize", 0};
  Int64 comm_quant_mode{"commQuantMode", 0};
  Out output;
  std::optional<Out> exchanged;  // x1 as it has arrived
};

void require_comm_mode(Text mode);
// The options that have one meaning in all these operators, and the type of the output.
void check_parallel_options(const ParallelProduct& given);
void require_size_of_group(Int64 size, const NamedGroup& group);
// For check mode, unless the group's size is a power of two from `least` to `most`.
void note_unless_group_size(const NamedGroup& group, int64_t least, int64_t most);

// `rows` is a matrix of x1's type, and `row_scales` is [M, 1]. The result has the bias in it.
Val product_on_rank(const ParallelProduct& given, const Val& rows, const std::optional<Val>& row_scales, DType type);
// x1's scales, as [rows, 1].
std::optional<Val> row_scales_of(const ParallelProduct& given, int64_t rows);

inline constexpr const char* kLeavingRanks = "groups that ranks leave";

// Marks a table by the chips that the plug-in's pages give it to.
std::vector<Operator> only_on(ChipSet chips, std::vector<Operator> table);

}  // namespace foothill::ops
