// Selecting, converting and filling.
#include "ops/card/limits.h"
#include "ops/elementwise/formulas.h"
#include "ops/elementwise/table.h"

namespace foothill::ops {
namespace {

void check_cast_type(const Call& call) {
  const int code = static_cast<int>(call[1].integer);
  const TypeInfo* asked = find_type(code);
  if (asked == nullptr) refuse("dtype is {}, which is not an aclDataType", code);
  if (asked != &call[2].tensor().info())
    refuse("out is {}, but it must be dtype, {}", call[2].tensor().info().name, asked->name);
}

void note_strided_complex(const Call& call) {
  const Tensor& self = call[0].tensor();
  if (is_complex(self.type()) && !self.contiguous()) {
    note_not_portable("selfRef is complex and not contiguous, which the manual excludes");
  }
}

void note_where_rank(const Call& call) {
  kPlugInLimits.note_if_above("the rank of out", std::ssize(call[3].tensor().shape()), 7);
}

template <size_t kParameter>
void check_one_value(const Call& call) {
  require_count(In(call, kParameter), 1);
}

}  // namespace

std::vector<Operator> moves() {
  const Parameter target = updated(tensor("selfRef"));
  const Parameter whole = filled(tensor("selfRef"));
  const Formula second{"{1}", [](Val /*target*/, Val source) { return source; }};
  const Formula masked{"{1} ? {2} : {0}", [](Val x, Val chosen, Val value) { return select(chosen, value, x); }};
  constexpr const char* kBoolMask = "A `mask` of floats is refused, as by a card (Ascend/pytorch#45).";

  // clang-format off
  return {
      {.name = "SWhere", .header = {"s_where"},
       .parameters = {mask("condition", {kBool, kUInt8}), tensor("self"), tensor("other")},
       .body = elementwise({"{0} ? {1} : {2}", [](Val condition, Val x, Val y) { return select(condition, x, y); }},
                           {.check = note_where_rank}),
       .computes = kEveryType, .accepts = {tested(kFloatsAndDouble), manual()},
       .limits = "By the plug-in's documents, the rank is at most 7."},
      {.name = "InplaceMaskedFillScalar", .header = {"masked_fill_scalar"},
       .parameters = {target, mask("mask", {kBool}), fill("value")}, .body = elementwise(masked),
       .computes = kFloats | kInt8 | kInt32 | kInt64 | kBool,
       .accepts = {tested(kFloat16And32 | kIndexTypes), manual()}, .limits = kBoolMask},
      {.name = "Cast", .header = {"cast"}, .parameters = {tensor("self"), option("dtype", Form::kDataType)},
       .body = elementwise(formulas().identity, {.rule = Rule::kConvert, .check = check_cast_type}),
       .computes = kEveryType,
       .accepts = {manual(), printed(kEveryType.without(kBFloat16), "hiyouga/LlamaFactory#4165")
                                 .with("dtype", kUsualTypes.without(kBFloat16)).on({Chip::kTraining, Chip::kInference})},
       .note = "`out` has the type `dtype`."},
      {.name = "InplaceCopy", .header = {"copy"}, .parameters = {target, tensor("src")},
       .body = elementwise(second, {.rule = Rule::kConvert, .check = note_strided_complex}), .computes = kEveryType,
       .accepts = {tested(kRealTypes | kComplex64), manual()},
       .limits = "FLOAT8 is refused, as by a card (Ascend/pytorch#100). By the manual, a complex `selfRef` is "
                 "contiguous.",
       .guessed = "it converts between types"},
      {.name = "InplaceFillScalar", .header = {"fill_scalar"}, .parameters = {whole, fill("value")},
       .body = elementwise(second), .computes = kUsualTypes, .accepts = {tested(kRealTypes), manual()}},
      {.name = "InplaceFillTensor", .parameters = {whole, tensor("value")},
       .body = elementwise(second, {.rule = Rule::kConvert, .check = check_one_value<1>}), .computes = kUsualTypes,
       .accepts = {tested({kFloat}), like("InplaceFillScalar")}, .source = Source::kPlugIn},
      {.name = "InplaceMaskedFillTensor", .parameters = {target, mask("mask", {kBool}), fill("value", Form::kTensor)},
       .body = elementwise(masked, {.check = check_one_value<2>}), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kIndexTypes), documented(kFloats | kIndexTypes | kInt8 | kBool)},
       .source = Source::kPlugIn,
       .limits = kBoolMask},
      {.name = "InplaceZero", .header = {"zero"}, .parameters = {whole}, .body = elementwise(formulas().zero),
       .computes = kUsualTypes | kUInt16, .accepts = {tested(kFloats | kIndexTypes | kInt16 | kBool), manual()}},
      {.name = "InplaceOne", .header = guessed("ones"), .parameters = {whole},
       .body = elementwise({"1", [](Val x) { return x.number(1); }}), .computes = kRealTypes,
       .accepts = {tested(kFloats | kInt8 | kUInt8 | kInt32 | kBool), documented(kRealTypes)},
       .source = Source::kClient},
  };
  // clang-format on
}

}  // namespace foothill::ops
