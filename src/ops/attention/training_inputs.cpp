#include "ops/attention/training_inputs.h"

#include <algorithm>
#include <cmath>

#include "ops/attention/attention_limits.h"

namespace foothill::ops {
namespace {

HeadLayout layout_of(const TrainingArguments& given) {
  using enum HeadLayout;
  const bool takes_tokens = given.query_totals.name() != nullptr;
  const bool takes_others = !takes_tokens || given.out_type.name != nullptr;
  const Text text = given.layout;
  if (takes_tokens && text.value == "TND") return kTnd;
  for (const auto& [name, layout] : {std::pair("BSH", kBsh), {"SBH", kSbh}, {"BSND", kBsnd}, {"BNSD", kBnsd}}) {
    if (takes_others && text.value == name) return layout;
  }
  refuse("{} is \"{}\", but it must be {}{}{}", text.name, text.value, takes_others ? "BSH, SBH, BSND or BNSD" : "",
         takes_others && takes_tokens ? ", or " : "", takes_tokens ? "TND" : "");
}

// The plug-in sends either word, by the route that it takes.
bool asks_for_token_order(Text text) { return text.value == "same_as_input" || text.value == "TND"; }

size_t count_before_zeros(const Ints& totals) {
  size_t count = totals.size();
  while (count > 1 && totals[count - 1] == 0) --count;
  return count;
}

}  // namespace

TrainingInputs::TrainingInputs(const TrainingArguments& arguments)
    : given(arguments),
      layout(layout_of(given)),
      key_heads(count_key_heads()),
      query(query_rows(given.query)),
      key(key_rows(given.key)),
      value(key_rows(given.value)) {
  read_lengths();
  read_sparsity();
  require_absent(given.padding_mask, "that mask");
  require_between(given.inner_precise, 0, 3);
  require_between(given.out_type, 0, 1);
  if (!given.statistic_layout.value.empty() && !asks_for_token_order(given.statistic_layout))
    refuse("{} is \"{}\", but it must be empty or same_as_input", given.statistic_layout.name,
           given.statistic_layout.value);
  for (const In& x : {given.key, given.value}) require_same_type(x, given.query);
  if (key.size(0) != query.size(0) || key.size(4) != query.size(4) || value.shape_with(4, 0) != key.shape_with(4, 0)) {
    refuse(
        "query, key and value have the shapes {}, {} and {}, but they must have one batch, key the head size of "
        "query, and value the length of key",
        to_text(given.query.shape()), to_text(given.key.shape()), to_text(given.value.shape()));
  }
  kept = given.keep_probability.inspect().real();
  if (std::isnan(kept) || kept <= 0 || kept > 1) refuse("keepProb is {}, but it must be above 0 and at most 1", kept);
  if (kept < 1 && !given.dropout_mask)
    fail(ACLNN_ERR_PARAM_NULLPTR, "dropMask is null, but a keepProb below 1 needs it");
  read_rotary_parts();
  read_bias();
  if (given.sink) {
    require_shape(*given.sink, {given.heads});
    sink = in_groups(given.sink->reshape({1, given.heads, 1, 1}), key_heads);
  }
  note_limits();
}

Int64 TrainingInputs::count_key_heads() const {
  const int64_t depth = by_heads(given.query, layout, {given.heads.name, require_between(given.heads, 1)}).size(3);
  require_rank(given.key, given.query.rank());
  const bool is_merged = layout == HeadLayout::kBsh || layout == HeadLayout::kSbh;
  const Int64 heads{"the number of heads in key", is_merged ? given.key.size(2) / std::max<int64_t>(depth, 1)
                                                            : given.key.size(layout == HeadLayout::kBsnd ? 2 : 1)};
  require_divisor(heads, given.heads.name, given.heads);
  return heads;
}

void TrainingInputs::read_rotary_parts() {
  if (!given.query_rope && !given.key_rope) return;
  if (!given.query_rope || !given.key_rope) fail(ACLNN_ERR_PARAM_NULLPTR, "just one of queryRope and keyRope is null");
  for (const In& x : {*given.query_rope, *given.key_rope}) require_same_type(x, given.query);
  const Val query_part = query_rows(*given.query_rope);
  const Val key_part = key_rows(*given.key_rope);
  if (query_part.shape_with(4, 0) != query.shape_with(4, 0) ||
      key_part.shape() != key.shape_with(4, query_part.size(4))) {
    refuse("{} and {}, but they must be like query and key, with heads of one size", shape_text(*given.query_rope),
           shape_text(*given.key_rope));
  }
  query = in_memory(concatenate({query, query_part}, 4));
  key = in_memory(concatenate({key, key_part}, 4));
}

void TrainingInputs::read_lengths() {
  if (!by_tokens()) {
    if (!given.query_totals.empty() || !given.key_totals.empty())
      refuse("actualSeqQLen or actualSeqKvLen has members, but they must be empty unless the layout is TND");
    return;
  }
  if (given.query_totals.empty() || given.key_totals.size() != given.query_totals.size()) {
    refuse("actualSeqQLen has length {} and actualSeqKvLen {}, but they must have one length, above 0",
           given.query_totals.size(), given.key_totals.size());
  }
  // Totals of 0 at the end are of sequences that take no part.
  const size_t queried = given.query_totals.ask(count_before_zeros);
  const size_t count = std::max(queried, given.key_totals.ask(count_before_zeros));
  const auto used = [count](const Lengths& all, int64_t tokens) {
    const Lengths totals = all.first(count).as_totals();
    totals.require([count](const Ints& members) {
      if (members.values.back() != 0 || std::ranges::max(members.values) == 0) return;
      refuse("{}[{}] is 0 after a larger total, but zeros at the end must be in both actualSeqQLen and actualSeqKvLen",
             members.name, count - 1);
    });
    require_totals(totals, tokens);
    return totals;
  };
  query_totals = used(given.query_totals, query.size(3));
  key_totals = used(given.key_totals, key.size(3));
}

void TrainingInputs::read_sparsity() {
  require_between(given.sparse_mode, Sparsity::kMaskAndBand, Sparsity::kFirstInBand);
  // Without a mask every key is seen, whatever the mode.
  const Int64 mode{given.sparse_mode.name, given.mask ? given.sparse_mode.value : 0};
  if (by_tokens() ? mode == Sparsity::kPrefixInMask : mode >= Sparsity::kLastInBand)
    refuse("{} is {}, but that is {} for TND", mode.name, mode.value, by_tokens() ? "not" : "only");
  sparsity.emplace(given.mask, mode, given.pre_tokens, given.next_tokens, [&](const In& mask) {
    check_training_mask(mask, longest_scores(), by_tokens());
    return covering(mask);
  });
  if (mode != Sparsity::kPrefixInMask && mode != Sparsity::kPrefixAndCausal) return;
  if (!given.prefix) fail(ACLNN_ERR_PARAM_NULLPTR, "prefix is null, but {} {} needs it", mode.name, mode.value);
  const auto entries = static_cast<size_t>(query.size(0));
  require_length(*given.prefix, {by_tokens() ? given.query_totals.size() : entries});
  for (size_t i = 0; i < given.prefix->size(); ++i) require_between((*given.prefix)[i], 0, key.size(3));
  kPlugInLimits.note_if_above("the number of prefixes", std::ssize(given.prefix->values), 32);
  if (mode == Sparsity::kPrefixAndCausal)
    prefix = given.prefix->values.first(by_tokens() ? query_totals.size() : entries);
}

void TrainingInputs::read_bias() {
  if (given.bias_type.name != nullptr) bias_type = static_cast<BiasType>(require_between(given.bias_type, 0, 3));
  const auto start_of = [](OptionalInts start) -> int64_t {
    if (start) require_length(*start, {0, 1});
    return start && start->size() == 1 ? require_between((*start)[0], -kLargestOption) : 0;
  };
  query_lead = start_of(given.query_start) - start_of(given.key_start);
  if (bias_type < BiasType::kByDistance) {
    if (given.bias && by_tokens()) refuse_present(given.bias->name(), "that together with TND");
    if (given.bias) bias = covering(*given.bias);
    return;
  }
  if (!given.bias)
    fail(ACLNN_ERR_PARAM_NULLPTR, "the bias is null, but pseType {} needs its slopes", given.bias_type.value);
  const In& x = *given.bias;
  if (x.type() != kFloat) refuse("{} is {}, but as slopes it must be FLOAT", x.name(), name_of(x.type()));
  require_rank(x, 1, 2);
  const int64_t entries = x.rank() == 1 ? 1
                          : by_tokens() ? static_cast<int64_t>(given.query_totals.size())
                                        : query.size(0);
  require_shape(x, x.rank() == 1 ? Shape{given.heads} : Shape{entries, given.heads});
  slopes = in_groups(x.reshape({entries, given.heads, 1, 1}), key_heads);
}

void TrainingInputs::note_limits() const {
  for (const In& x : {given.query, given.key}) kPlugInLimits.note_if_empty(x);
  note_training_sizes({.by_tokens = by_tokens(),
                       .batch = by_tokens() ? static_cast<int64_t>(given.query_totals.size()) : query.size(0),
                       .heads = given.heads,
                       .key_heads = key_heads,
                       .queries = query.size(3),
                       .keys = key.size(3),
                       .depth = key.size(4),
                       .value_depth = value.size(4)});
  // The plug-in's own tests send mode 1 without one.
  if (!given.mask && given.sparse_mode > 1) {
    kPlugInLimits.note(fmt::format("sparseMode is {} and attenMask is null", given.sparse_mode.value),
                       "that mode needs a mask: without one every query sees every key");
  }
  if (bias) note_training_bias(*given.bias, longest_scores());
}

Shape TrainingInputs::longest_scores() const {
  if (!by_tokens()) return {query.size(0), given.heads, query.size(3), key.size(3)};
  return {1, given.heads, query_totals.longest_above(0), key_totals.longest_above(0)};
}

// A mask or a bias.
Val TrainingInputs::covering(const In& x) const {
  const Shape scores = longest_scores();
  if ((x.rank() != 2 && x.rank() != 4) || x.size(-1) != scores[3] || broadcast_shape(x.shape(), scores) != scores) {
    refuse("{} has shape {}, but it must have rank 2 or 4, a column for each key, and broadcast to {}", x.name(),
           to_text(x.shape()), to_text(scores));
  }
  return in_groups(x.reshape(joined(Shape(4 - x.rank(), 1), x.shape())), key_heads);
}

Val TrainingInputs::prefixes() const { return vector_of(prefix).unsqueeze(by_tokens() ? 0 : 1); }

Shape TrainingInputs::statistic_shape() const {
  return shape_in(by_tokens() ? layout : HeadLayout::kBnsd,
                  {query.size(0), given.heads, query.size(3), kStatisticCopies});
}

const std::optional<StatisticOrder>& TrainingInputs::statistic_order() const {
  if (!statistic_order_ && by_tokens() && !asks_for_token_order(given.statistic_layout))
    statistic_order_.emplace(query_totals.on_device(), query.size(3), given.heads);
  return statistic_order_;
}

Val TrainingInputs::read_statistic(const In& x) const {
  require_shape(x, statistic_shape());
  Val each = x.at(-1, 0);
  if (statistic_order()) each = statistic_order()->by_token(each);
  return stored_copy(by_tokens() ? transposed(each) : each).reshape(query.shape_with(4, 1));
}

void TrainingInputs::write_statistic(const Out& out, const Val& statistic) const {
  const Val target = out.expect(statistic_shape(), kFloat);
  Val each = statistic.reshape({query.size(0), given.heads, query.size(3)});
  if (by_tokens()) each = transposed(each.squeeze({0}));
  if (statistic_order()) each = in_memory(statistic_order()->by_sequence(each));
  store(target, each.unsqueeze(-1));
}

}  // namespace foothill::ops
