// Quantisers that take their scales from the data.
#include "lower/values/kinds.h"
#include "ops/composite/fields.h"
#include "ops/composite/option_checks.h"
#include "ops/quantizers/families.h"
#include "ops/quantizers/quantization.h"
#include "ops/quantizers/row_factors.h"

namespace foothill::ops {
namespace {

struct DynamicQuant {
  In x;
  std::optional<In> smoothing;
  std::optional<In> ends;
  Type type{};
  bool symmetrical = false;
  Text mode{"quantMode", "pertoken"};
  Float highest;
  Out y;
  Out scale;
  std::optional<Out> offset;
};

void store_rows(const Out& y, const Out& scale, const Quantized& rows) {
  store_quantized(y, rows.values);
  scale = rows.scales;
}

// With an offset, each row's range is spread over all the levels.
void dynamic_quant(const DynamicQuant& given) {
  const In& x = given.x;
  require_rank(x, 2, kMaxRank);
  require_terms(x, {static_cast<int>(x.rank()) - 1});
  Val real = x.widened();
  if (given.ends) needed_by(given.ends->name(), given.smoothing, "smoothScales");
  if (given.smoothing) {
    const RowFactors factors(x, given.ends, RowFactors::Bounds::kEnds, RowFactors::Rest::kFault);
    require_same_type(*given.smoothing, x);
    require_shape(*given.smoothing, given.ends ? Shape{given.ends->count(), x.size(-1)} : Shape{x.size(-1)});
    real = real * factors.of(*given.smoothing, x.size(-1)).widened();
  }
  const DType levels = levels_of(given.y);
  if (!given.offset) return store_rows(given.y, given.scale, quantized_rows(real, levels));
  const int highest = highest_level(levels);
  const Val top = largest(real, {-1});
  const Val scale = (top - smallest(real, {-1})) / (2 * highest + 1);
  const Val offset = highest - top / scale;
  store_rows(given.y, given.scale, {saturated(real / scale + offset, levels), scale.squeeze({-1})});
  *given.offset = offset.squeeze({-1});
}

void dynamic_quant_v2(const DynamicQuant& given) {
  given.y.expect(given.y.shape(), given.type.value);
  dynamic_quant(given);
}

void dynamic_quant_v3(const DynamicQuant& given) {
  choice_of(given.mode, {"pertoken"});
  if (!given.symmetrical) needed_by("an isSymmetrical of false", given.offset, "offsetOut");
  if (given.symmetrical && given.offset) refuse("offsetOut is not null, but isSymmetrical is true");
  dynamic_quant_v2(given);
}

void dynamic_quant_v4(const DynamicQuant& given) {
  require_zero_before_950(given.highest);
  dynamic_quant_v3(given);
}

void dynamic_block_quant(In x, Double least_scale, Text rounding, Type /*type*/, Int64 rows, Int64 columns, Out y,
                         Out scale) {
  require_rank(x, 2, 3);
  choice_of(rounding, {"rint"});
  require_value_before_950(rows, 1);
  require_between(columns, 1);
  if (columns != 128) kPlugInLimits.note(fmt::format("{} is {}", columns.name, columns.value), "it is 128");
  if (least_scale.ask([](const Scalar& least) { return !(least.real() >= 0); }))
    refuse("{} is negative or NaN, but it must be 0 or more", least_scale.name());
  const int64_t whole = x.size(-1) / columns;
  const int64_t rest = x.size(-1) % columns;
  const Val values = y.expect(x.shape(), kInt8);
  const Val scales = scale.expect(x.shape_with(-1, whole + int64_t{rest > 0}), kFloat);
  const auto quantize_blocks = [&](int64_t first, int64_t count, int64_t size) {
    if (count * size == 0) return;
    const auto blocks_of = [&](const Val& all) {
      return all.slice(-1, first * columns, count * size).split(-1, count, size);
    };
    const Val blocks = blocks_of(x).widened();
    const Val step = max(largest(abs(blocks), {-1}) / highest_level(kInt8), least_scale.to(kFloat));
    store(blocks_of(values), saturated(blocks / step));
    store(scales.slice(-1, first, count).unsqueeze(-1), step);
  };
  quantize_blocks(0, whole, columns);
  quantize_blocks(whole, 1, rest);
}

void dynamic_block_quant_v2(In x, Double least_scale, Text rounding, Type type, Int64 rows, Int64 columns,
                            Double highest, Out y, Out scale) {
  require_zero_before_950(highest);
  dynamic_block_quant(x, least_scale, rounding, type, rows, columns, y, scale);
}

void flat_quant(In x, In left, In right, Double clip_ratio, Out out, Out scale) {
  require_rank(x, 3);
  require_terms(x, {1, 2});
  for (const In& factor : {left, right}) require_same_type(factor, x);
  require_shape(left, {x.size(1), x.size(1)});
  require_shape(right, {x.size(2), x.size(2)});
  const Val mixed = in_memory(matmul(left, matmul(x, right, kFloat), kFloat));
  const Val step = largest(abs(mixed), {1, 2}) / (highest_level(kInt4) * clip_ratio.to(kFloat));
  store_rows(out, scale, {saturated(mixed / step, kInt4), step.squeeze({1, 2})});
}

void flat_quant_v2(In x, In left, In right, Double clip_ratio, Double highest, Out out, Out scale) {
  require_zero_before_950(highest);
  flat_quant(x, left, right, clip_ratio, out, scale);
}

void rotate_quant(In x, In rotation, OptionalIn alpha, Int64 dim, Text rounding, Int64 algorithm, Double highest,
                  bool transposes, Out y, Out scale) {
  require_absent(alpha, "Ascend 950's options");
  choice_of(rounding, {"rint"});
  require_value_before_950(algorithm, 0);
  require_zero_before_950(highest);
  if (transposes) refuse("transposeY is true, but it must be false");
  require_rank(x, 2);
  require_terms(x, {1});
  if (axis_of(dim, x) != 1) refuse("{} is {}, but it must name the last dimension", dim.name, dim.value);
  require_same_type(rotation, x);
  require_rank(rotation, 2);
  const int64_t block = rotation.size(0);
  const int64_t width = x.size(1);
  require_shape(rotation, {block, block});
  if (block == 0 || width % block != 0)
    refuse("{}, but its size must divide the last size of {}, {}", shape_text(rotation), x.name(), width);
  if (block < 16 || block > 1024) kPlugInLimits.note(shape_text(rotation), "its size is from 16 to 1024");
  if (width < 128 || width > 16000 || width % 8 != 0)
    kPlugInLimits.note(shape_text(x), "its last size is a multiple of 8 from 128 to 16000");
  const Val rotated = matmul(x.reshape({x.count() / block, block}), rotation, x.type());
  store_rows(y, scale, quantized_rows(rotated.reshape(x.shape()), levels_of(y)));
}

}  // namespace

std::vector<Operator> dynamic_quantizers() {
  using D = DynamicQuant;
  constexpr TypeSet kWords{kInt8, kInt32};
  const Parameter scale("scale", {kFloat});
  const Fields<D> v1{
      {&D::x, "x"}, {&D::smoothing, "smoothScales"}, {&D::y, "yOut", kWords}, {&D::scale, "scaleOut", {kFloat}}};
  Fields<D> v2 = with_fields_before<D>("yOut", v1, {{&D::ends, "groupIndex", {kInt32}}, {&D::type, "dstType", kWords}});
  v2.emplace_back(&D::offset, "offsetOut", TypeSet{kFloat});
  const auto v3 = with_fields_before<D>("yOut", v2, {{&D::symmetrical, "isSymmetrical"}, {&D::mode, "quantMode"}});
  const auto v4 = with_fields_before<D>("yOut", v3, {{&D::highest, "dstTypeMax"}});
  constexpr const char* kRows =
      "scaleOut = max(abs(row of x * smoothScales)) / 127; yOut = round(x * smoothScales / scaleOut)";
  constexpr const char* kShortGroups = "groupIndex ends before the last row of x";
  constexpr const char* kBlocks = "scale = max(max(abs(block of x)) / 127, minScale); y = round(x / scale)";
  constexpr const char* kBlockLimits = "By the plug-in's documents, `colBlockSize` is 128.";
  constexpr const char* kFlat =
      "t = kroneckerP1 @ x @ kroneckerP2; scale = max(abs(matrix of t)) / (7 * clipRatio); out = round(t / scale)";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "DynamicQuant", .body = composite(kRows, dynamic_quant, v1), .computes = kHalves,
       .accepts = {like("DynamicQuantV2")},
       .note = "It is DynamicQuantV2 without groups and offsets."},
      {.name = "DynamicQuantV2", .body = composite(kRows, dynamic_quant_v2, v2), .computes = kHalves,
       .accepts = {tested(kHalves), documented(kHalves)},
       .note = "An INT32 holds eight INT4, whose highest level is 7. `groupIndex` has the end of each group of rows, and "
               "`smoothScales` then has a row for each group. With `offsetOut`, the scale is (max - min) / 255, or / 15, and "
               "the offset takes max to the highest level.",
       .guessed = "ties go to the even integer, and a row whose scale is 0 gives zeros",
       .fault = kShortGroups},
      {.name = "DynamicQuantV3", .body = composite(kRows, dynamic_quant_v3, v3), .computes = kHalves,
       .accepts = {like("DynamicQuantV2")},
       .note = "It is DynamicQuantV2. `quantMode` is \"pertoken\", as on Atlas A2 and A3.",
       .fault = kShortGroups},
      {.name = "DynamicQuantV4", .body = composite(kRows, dynamic_quant_v4, v4), .computes = kHalves,
       .accepts = {like("DynamicQuantV2")},
       .note = "It is DynamicQuantV3. `dstTypeMax` is 0.",
       .fault = kShortGroups},
      {.name = "DynamicBlockQuant", .parameters = {"x", "minScale", "roundMode", {"dstType", {kInt8}}, "rowBlockSize", "colBlockSize", {"y", {kInt8}}, scale},
       .body = composite(kBlocks, dynamic_block_quant), .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "The rank is 2 or 3. A row's last block may be shorter. `rowBlockSize` is 1, and `roundMode` is \"rint\".",
       .limits = kBlockLimits, .missing_on = chips_before_a2()},
      {.name = "DynamicBlockQuantV2", .parameters = {"x", "minScale", "roundMode", {"dstType", {kInt8}}, "rowBlockSize", "colBlockSize", "dstTypeMax", {"y", {kInt8}}, scale},
       .body = composite(kBlocks, dynamic_block_quant_v2), .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "It is DynamicBlockQuant. `dstTypeMax` is 0.",
       .limits = kBlockLimits, .missing_on = chips_before_a2()},
      {.name = "FlatQuant", .parameters = {"x", "kroneckerP1", "kroneckerP2", "clipRatio", {"out", {kInt32}}, scale},
       .body = composite(kFlat, flat_quant), .computes = kHalves, .accepts = {presumed(kHalves)},
       .note = "`x` is [K, M, N], and `scale` is [K]. An INT32 holds eight INT4.",
       .guessed = "the rounding, and that `clipRatio` multiplies the 7, which rests on a test that the plug-in skips"},
      {.name = "FlatQuantV2", .parameters = {"x", "kroneckerP1", "kroneckerP2", "clipRatio", "dstTypeMax", {"out", {kInt32}}, scale},
       .body = composite(kFlat, flat_quant_v2), .computes = kHalves, .accepts = {like("FlatQuant")},
       .note = "It is FlatQuant. `dstTypeMax` is 0."},
      {.name = "RotateQuant", .parameters = {"x", "rotation", {"alpha", kFloats}, "axis", "roundMode", "scaleAlg", "dstTypeMax", "transposeY", {"y", kWords}, scale},
       .body = composite("y, scale = DynamicQuant(each run of K in a row of x @ rotation)", rotate_quant), .computes = kHalves,
       .accepts = {documented(kHalves)},
       .note = "`x` is [M, N] and `rotation` is [K, K]. The product is rounded to their type. As on Atlas A2 and A3, `alpha` "
               "is null, `axis` is the last, `roundMode` is \"rint\", and the other options are 0.",
       .limits = "By the plug-in's documents, K is from 16 to 1,024, and N is a multiple of 8 from 128 to 16,000.",
       .missing_on = chips_before_a2()},
  });
  // clang-format on
}

}  // namespace foothill::ops
