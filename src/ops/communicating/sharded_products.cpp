// Products of which each rank holds only some rows, before or after.
#include "ops/card/limits.h"
#include "ops/communicating/families.h"
#include "ops/communicating/parallel_product.h"
#include "ops/fused_products/packed_scales.h"
#include "ops/fused_products/versions.h"

namespace foothill::ops {
namespace {

int64_t share_of_rank(const NamedGroup& group, const In& x, int axis) {
  require_rank(x, 2);
  if (x.size(axis) % group.ranks != 0)
    refuse("{}, but the group's {} ranks must divide dimension {}", shape_text(x), group.ranks, axis);
  return x.size(axis) / group.ranks;
}

void check_gather_or_scatter(const ParallelProduct& given) {
  const In& x1 = given.x1;
  check_parallel_options(given);
  require_rank(x1, 2);
  note_unless_group_size(given.group, 2, x1.soc().chip == Chip::kA3 ? 32 : 8);
  if (x1.size(1) < 256 || x1.size(1) > 65534) kPlugInLimits.note(shape_text(x1), "K must be from 256 to 65534");
  if (given.bias) kPlugInLimits.note("there is a bias", "it must be all zeros");
  if (given.comm_mode.value == "aiv") return;
  if (x1.type() == kInt8) kPlugInLimits.note("x1 is INT8", R"(that needs a commMode of "aiv")");
  if (given.x2.format() == ACL_FORMAT_FRACTAL_NZ)
    kPlugInLimits.note("x2 has format FRACTAL_NZ", R"(that needs a commMode of "aiv")");
}

void all_gather_matmul(const ParallelProduct& given) {
  check_gather_or_scatter(given);
  std::optional<Val> scales = row_scales_of(given, given.x1.size(0));
  if (scales) scales = all_gather(given.group, *scales);
  const Val rows = all_gather(given.group, given.x1);
  given.output = product_on_rank(given, rows, scales, given.output.type());
  // The plug-in gives an empty vector for one that is not wanted.
  if (given.exchanged && given.exchanged->shape() != Shape{0}) {
    *given.exchanged = rows;
  } else if (given.comm_mode.value == "aiv") {
    kPlugInLimits.note("there is no gatherOut", R"(a commMode of "aiv" needs it)");
  }
}

void matmul_reduce_scatter(const ParallelProduct& given) {
  check_gather_or_scatter(given);
  share_of_rank(given.group, given.x1, 0);
  const Val terms = product_on_rank(given, given.x1, row_scales_of(given, given.x1.size(0)), kFloat);
  given.output = reduce_scatter(given.group, terms).to(given.output.type());
}

void check_all_to_all(const ParallelProduct& given, const Shape& axes) {
  check_parallel_options(given);
  require_rank(given.x1, 2);
  note_unless_group_size(given.group, 2, 16);
  if (given.axes && given.axes->size() > 0 && !std::ranges::equal(given.axes->values, axes))
    refuse("{} is {}, but it must be empty or {}", given.axes->name, to_text(given.axes->values), to_text(axes));
}

// The first axis has a place for each rank, before and after.
Val traded_with_ranks(const NamedGroup& group, const Val& parts) {
  const Shape ones(static_cast<size_t>(group.ranks), 1);
  return all_to_all(group, parts, ones, ones);
}

void all_to_all_matmul(const ParallelProduct& given) {
  check_all_to_all(given, {-2, -1});
  const int64_t ranks = given.group.ranks;
  const int64_t share = share_of_rank(given.group, given.x1, 0);
  const Val parts = traded_with_ranks(given.group, given.x1.split(0, ranks, share));
  const Val rows = parts.move_axis(0, 1).reshape({share, product(ranks, given.x1.size(1))});
  given.output = product_on_rank(given, rows, {}, given.output.type());
  if (given.exchanged) *given.exchanged = rows;
}

void matmul_all_to_all(const ParallelProduct& given) {
  check_all_to_all(given, {-1, -2});
  const int64_t ranks = given.group.ranks;
  const int64_t share = share_of_rank(given.group, given.x2, 1);
  const Val whole = product_on_rank(given, given.x1, {}, given.output.type());
  const Val parts = traded_with_ranks(given.group, whole.split(1, ranks, share).move_axis(1, 0));
  given.output = parts.reshape({product(ranks, whole.size(0)), share});
}

std::vector<Operator> gathering_and_scattering_products() {
  using P = ParallelProduct;
  const auto first_version = [](const Field<P>& option) {
    return Fields<P>{{&P::x1, "x1"},
                     {&P::x2, "x2"},
                     {&P::bias, "bias"},
                     {&P::group, "group"},
                     option,
                     {&P::comm_turn, "commTurn"},
                     {&P::stream_mode, "streamMode"},
                     {&P::output, "output", kHalves}};
  };
  const auto second_version = [](Fields<P> fields) {
    constexpr const char* kNarrowOutputs = "Ascend 950's quantised outputs";
    fields[2] = Field<P>(&P::bias, "bias", kHalves | kInt32);
    fields = with_fields_before<P>("group", fields,
                                   {{&P::x1_scale, "x1Scale", {kFloat}},
                                    {&P::x2_scale, "x2Scale", kPackedScales | kFloat},
                                    {"quantScale", kNarrowOutputs},
                                    {&P::block_size, "blockSize"}});
    fields = with_fields_before<P>("output", fields, {{&P::group_size, "groupSize"}, {&P::comm_mode, "commMode"}});
    fields.emplace_back("amaxOut", kNarrowOutputs);
    return with_marked("x2", maybe_nz, fields);
  };
  Fields<P> gathering = first_version({&P::gather_index, "gatherIndex"});
  gathering.emplace_back(&P::exchanged, "gatherOut");
  const Fields<P> scattering = first_version({&P::reduce_op, "reduceOp"});
  constexpr const char* kLimits =
      "By the plug-in's documents: the group has 2, 4 or 8 ranks, or on Atlas A3 16 or 32. K is from 256 to 65534, "
      "`x1` "
      "is contiguous, a bias is all zeros, and `commTurn` is 0. INT8 and FRACTAL_NZ need a `commMode` of \"aiv\".";
  // clang-format off
  return only_on({Chip::kA2, Chip::kA3}, {
      {.name = "AllGatherMatmul",
       .body = composite("gatherOut = every rank's x1; output = gatherOut @ x2 + bias", all_gather_matmul, gathering),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "`x1` is [M, K], and the ranks' rows are joined in rank order. `gatherOut` is left out if it is null or has "
               "the shape [0]. `gatherIndex` is 0, and `streamMode` is 1.",
       .limits = kLimits},
      {.name = "AllGatherMatmulV2",
       .body = composite("gatherOut = every rank's x1; output = (gatherOut @ x2 + bias) * x2Scale * every rank's x1Scale",
                         all_gather_matmul, second_version(gathering)),
       .computes = kHalves | kInt8, .accepts = {documented(kHalves | kInt8)},
       .note = "As AllGatherMatmul. The scales are for INT8, and are [M, 1] and [1, N]. `commMode` is \"ai_cpu\" or \"aiv\", "
               "and `blockSize` and `groupSize` are 0.",
       .limits = kLimits},
      {.name = "MatmulReduceScatter",
       .body = composite("output = this rank's rows of the sum over ranks of (x1 @ x2 + bias)", matmul_reduce_scatter,
                         scattering),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "`x1` is [M, K], and the ranks divide M. `reduceOp` is \"sum\", and `streamMode` is 1.", .limits = kLimits},
      {.name = "MatmulReduceScatterV2",
       .body = composite("output = this rank's rows of the sum over ranks of (x1 @ x2 + bias) * x2Scale * x1Scale",
                         matmul_reduce_scatter, second_version(scattering)),
       .computes = kHalves | kInt8, .accepts = {documented(kHalves | kInt8)},
       .note = "As MatmulReduceScatter, with the further parameters of AllGatherMatmulV2.", .limits = kLimits},
  });
  // clang-format on
}

std::vector<Operator> trading_products() {
  using P = ParallelProduct;
  const Fields<P> after{{&P::x1, "x1"},
                        {&P::x2, "x2"},
                        {&P::bias, "bias", kFloats},
                        {&P::axes, "alltoAllAxes"},
                        {&P::group, "group"},
                        {&P::transposes_x1, "transposeX1"},
                        {&P::transposes_x2, "transposeX2"},
                        {&P::output, "output"}};
  Fields<P> before = after;
  before.emplace_back(&P::exchanged, "alltoAllOut");
  const auto with_mode = [](const Fields<P>& fields) {
    return with_fields_before<P>("transposeX1", fields, {{&P::comm_mode, "commMode"}});
  };
  const std::vector<CardRule> types{documented({kFloat16}).with("bias", {kFloat16}),
                                    documented({kBFloat16}).with("bias", {kFloat})};
  constexpr const char* kBefore =
      "alltoAllOut = this rank's rows of every x1, side by side; output = alltoAllOut @ x2 + bias";
  constexpr const char* kAfter = "output = this rank's columns of every rank's x1 @ x2 + bias, one below the other";
  constexpr const char* kLimits =
      "By the plug-in's documents: the group has 2, 4, 8 or 16 ranks, and `x1` is contiguous.";
  constexpr const char* kModes = R"(`commMode` is "ai_cpu" or "aiv", as in AllGatherMatmulV2)";
  // clang-format off
  return only_on({Chip::kA3}, {
      {.name = "AlltoAllMatmul", .body = composite(kBefore, all_to_all_matmul, before), .computes = kHalves,
       .accepts = types,
       .note = "`x1` is [M, H], the ranks divide M, and `x2` is [ranks * H, N]. The axes are [-2, -1] or empty, and the "
               "flags are false.",
       .limits = kLimits},
      {.name = "AlltoAllMatmulV2", .body = composite(kBefore, all_to_all_matmul, with_mode(before)), .computes = kHalves,
       .accepts = types, .note = "As AlltoAllMatmul.", .limits = kLimits, .guessed = kModes},
      {.name = "MatmulAlltoAll", .body = composite(kAfter, matmul_all_to_all, after), .computes = kHalves,
       .accepts = types,
       .note = "`x2` is [K, N], and the ranks divide N. The axes are [-1, -2] or empty, and the flags are false.",
       .limits = kLimits},
      {.name = "MatmulAlltoAllV2", .body = composite(kAfter, matmul_all_to_all, with_mode(after)), .computes = kHalves,
       .accepts = types, .note = "As MatmulAlltoAll.", .limits = kLimits, .guessed = kModes},
  });
  // clang-format on
}

}  // namespace

std::vector<Operator> sharded_products() {
  std::vector<Operator> table = gathering_and_scattering_products();
  std::ranges::move(trading_products(), std::back_inserter(table));
  return table;
}

}  // namespace foothill::ops
