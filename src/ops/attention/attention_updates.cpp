// Operators that join the results of attention over several parts of the keys.
#include "ops/attention/attention_inputs.h"
#include "ops/attention/families.h"
#include "ops/attention/partial_results.h"
#include "ops/attention/statistic_order.h"

namespace foothill::ops {
namespace {

void attention_update(const std::vector<In>& log_sums, const std::vector<In>& parts, Int64 type, Out out,
                      OptionalOut log_sum_out) {
  if (parts.size() != log_sums.size())
    refuse("localOut has length {}, but it must have the length of lse, {}", parts.size(), log_sums.size());
  if (require_between(type, 0, 1) == 1 && !log_sum_out)
    fail(ACLNN_ERR_PARAM_NULLPTR, "lseOut is null, but updateType 1 asks for it");
  require_rank(parts[0], 2);
  for (size_t i = 0; i < parts.size(); ++i) {
    require_same_type(parts[i], parts[0]);
    require_same_shape(parts[i], parts[0]);
    require_shape(log_sums[i], {parts[0].size(0)});
  }
  kPlugInLimits.note_if_above("the number of parts", std::ssize(parts), 16);
  kPlugInLimits.note_if_above("the size of a head", parts[0].size(1), 512);
  kPlugInLimits.note_unless_multiple("the size of a head", parts[0].size(1), 8);

  std::vector<Val> columns;
  columns.reserve(log_sums.size());
  for (const In& log_sum : log_sums) columns.push_back(log_sum.unsqueeze(1));
  const Val all = in_memory(concatenate(std::move(columns), 1));
  const Val top = largest(all, {1});
  const Val powers = select(equal(all, -HUGE_VAL), 0, exp(all - top));
  const Val total = sum(powers, {1});
  const Val weights = stored_copy(select(powers, powers / total, 0));
  Val result = constant(0, kFloat);
  for (int64_t i = 0; const In& part : parts) {
    result = result + part.widened() * weights.slice(1, i, 1);
    ++i;
    // A formula stays short, however many the parts are.
    if (i % 4 == 0 && i < std::ssize(parts)) result = stored_copy(result);
  }
  out = result.to(parts[0].type());
  if (type == 1) *log_sum_out = (top + log(total)).squeeze({1});
}

void ring_attention_update(In earlier, In earlier_top, In earlier_total, In later, In later_top, In later_total,
                           OptionalIn totals, Text layout, Text statistic_layout, Out out, Out top_out, Out total_out) {
  const bool by_tokens = layout.value == "TND";
  if (!by_tokens && layout.value != "SBH") refuse("{} is \"{}\", but it must be SBH or TND", layout.name, layout.value);
  const bool is_in_token_order = by_tokens && statistic_layout.value == "TND";
  if (!is_in_token_order && !statistic_layout.value.empty() && statistic_layout.value != "SBH")
    refuse("{} is \"{}\", but it must be empty, SBH, or TND beside that layout", statistic_layout.name,
           statistic_layout.value);
  require_rank(earlier, 3);
  require_same_type(later, earlier);
  require_same_shape(later, earlier);
  require_rank(earlier_top, by_tokens ? 3 : 4);
  const int64_t heads = by_tokens ? earlier.size(1) : earlier_top.size(1);
  if (!by_tokens) require_divisor({"the number of heads", heads}, "the last size of prevAttnOut", earlier.size(2));
  const Shape shape = by_tokens ? Shape{earlier.size(0), heads} : Shape{earlier.size(1), heads, earlier.size(0)};
  for (const In& x : {earlier_top, earlier_total, later_top, later_total})
    require_shape(x, joined(shape, Shape{kStatisticCopies}));
  if (by_tokens && !totals) fail(ACLNN_ERR_PARAM_NULLPTR, "actualSeqQlen is null, but TND needs it");
  if (by_tokens) require_rank(*totals, 1);

  std::optional<StatisticOrder> order;
  if (by_tokens && !is_in_token_order) order.emplace(*totals, shape[0], heads);
  // Arrays are [token, head, column] or [batch, head, row, column].
  const auto rows_of = [&](const In& x) { return by_tokens ? Val(x) : by_heads(x, HeadLayout::kSbh, {"", heads}); };
  const auto read = [&](const In& x) {
    return (order ? in_memory(order->by_token(x.at(-1, 0))) : x.at(-1, 0)).unsqueeze(-1);
  };
  const PartialResult both = merged({rows_of(earlier).widened(), {read(earlier_top), read(earlier_total)}},
                                    {rows_of(later).widened(), {read(later_top), read(later_total)}});
  require_same_type(out, earlier);
  store(rows_of(out.in_shape(earlier.shape())), both.result);
  const auto write = [&](const Out& target, const Val& statistic) {
    store(target.expect(earlier_top.shape(), kFloat),
          order ? in_memory(order->by_sequence(statistic.squeeze({-1}))).unsqueeze(-1) : statistic);
  };
  write(top_out, both.statistics.largest);
  write(total_out, both.statistics.total);
}

}  // namespace

std::vector<Operator> attention_updates() {
  const auto statistic = [](const char* name) { return Parameter(name, {kFloat}); };
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "AttentionUpdate",
       .parameters = {statistic("lse"), {"localOut", kFloats}, "updateType", {"out", kFloats}, statistic("lseOut")},
       .body = composite("lseOut = log(sum(exp(lse))); out = sum(exp(lse - lseOut) * localOut)", attention_update),
       .computes = {kFloat}, .accepts = {documented({kFloat})},
       .note = "`lseOut` is written only with an `updateType` of 1.",
       .limits = "By the plug-in's documents, there are at most 16 parts, and a head is a multiple of 8 up to 512.",
       .guessed = "a row whose `lse` is -infinity in every part gives zeros",
       .missing_on = {Chip::kTraining, Chip::kInference, Chip::kEdge}},
      {.name = "RingAttentionUpdateV2",
       .parameters = {"prevAttnOut", statistic("prevSoftmaxMax"), statistic("prevSoftmaxSum"), "curAttnOut", statistic("curSoftmaxMax"),
                      statistic("curSoftmaxSum"), {"actualSeqQlen", {kInt64}}, "inputLayout", "inputSoftmaxLayout", "attnOut",
                      statistic("softmaxMaxOut"), statistic("softmaxSumOut")},
       .body = composite("attnOut, softmaxMaxOut, softmaxSumOut = those of FlashAttentionScore over the keys of both parts", ring_attention_update),
       .computes = kFloats, .accepts = {tested(kFloats)},
       .guessed = "with TND, unless `inputSoftmaxLayout` is TND, the statistics hold each sequence as [N, S, 8], and "
                  "`actualSeqQlen` has running totals, which may start with 0"},
  });
  // clang-format on
}

}  // namespace foothill::ops
