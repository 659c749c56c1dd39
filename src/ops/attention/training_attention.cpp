// Without dropout or slopes, the forward pass is one Attention task. The rest is made of blocks of scores.
#include "ops/attention/training_attention.h"

#include "ops/attention/partial_results.h"
#include "ops/attention/score_blocks.h"
#include "ops/elementwise/formulas.h"

namespace foothill::ops {
namespace {

// A hidden key has the weight 0 in a product, but 0 times NaN is NaN.
Val finite_part(const Val& x) { return stored_copy(select(is_finite(x.widened()), x.widened(), 0).to(x.type())); }

Sequences training_sequences(const TrainingInputs& in) {
  const auto rows_of = [&](const Lengths& totals, const Val& x) {
    return in.by_tokens() ? ranges_of(totals) : RowRanges{constant(0, kInt64), argument(Value::of(x.size(3)), kInt64)};
  };
  const std::optional<Val>& mask = in.sparsity->mask;
  const RowRanges queries = rows_of(in.query_totals, in.query);
  Sequences all = sequences_with(in.sequence_count(), queries, rows_of(in.key_totals, in.key),
                                 mask ? mask->size(-1) : in.key_totals.most_keys(in.key.size(3)));
  in.sparsity->set_bands(all);
  if (!in.prefix.empty()) all.prefix = in.prefixes();
  all.own_pairs = in.by_tokens();
  all.has_gaps = in.by_tokens() && in.query_totals.ask([tokens = in.query.size(3)](const Ints& totals) {
    return totals.values.back() < tokens;
  });
  return all;
}

void attend_in_one_task(const TrainingInputs& in, const PartialResult& to) {
  Attention attention{in.query,
                      in.key,
                      in.value,
                      in.scale(),
                      in.bias,
                      in.sparsity->mask,
                      in.sparsity->band(in.query.size(3), in.key.size(3))};
  if (in.bias && in.bias_type == BiasType::kBeforeScale) attention.bias = in.bias->widened() * in.scale();
  if (in.by_tokens() || !in.prefix.empty()) attention.sequences = training_sequences(in);
  attend(attention, to.result, to.statistics);
}

void attend_by_products(const TrainingInputs& in, const PartialResult& to) {
  const ScoreBlocks blocks(in);
  const Val values = finite_part(in.value);
  // NaN for a value that has lost an element to that, and otherwise 0. It spoils the queries that see it.
  const Val lost = stored_copy(sum(in.value.widened() * 0, {-1}));
  for (const ScoreBlock& block : blocks.all()) {
    const Val scores = stored_copy(blocks.scores_of(block));
    const Val top = stored_copy(largest(scores, {-1}));
    const Val powers = exp(scores - top) + transposed(block.key_rows(lost));
    const Val whole = stored_copy(sum(select(equal(scores, -HUGE_VAL), 0, powers), {-1}));
    store(block.query_rows(to.result),
          matmul(blocks.dropped(block, softmax_shares(scores, top, whole)), block.key_rows(values), kFloat));
    store(block.query_rows(to.statistics.largest), top);
    store(block.query_rows(to.statistics.total), whole);
  }
}

// The output for an input's gradient, in that input's shape.
Out gradient_output(const In& x, const Out& out) {
  require_same_type(out, x);
  return out.in_shape(x.shape());
}

// Stores the columns that belong to a head itself, and those of its rotary part.
void store_with_rotary_part(const Val& grad, const Val& own, const std::optional<Val>& rotary) {
  store(own, grad.slice(-1, 0, own.size(-1)));
  if (rotary) store(*rotary, grad.slice(-1, own.size(-1), rotary->size(-1)));
}

}  // namespace

void flash_attention_score(const ForwardArguments& given) {
  const TrainingInputs in(given);
  require_same_type(given.result, given.query);
  const Val result = in.query_rows(given.result.in_shape(in.result_shape()));
  PartialResult found = partial_scratch(result.shape());
  if (!in.sink) found.result = result;
  (in.kept < 1 || in.slopes ? attend_by_products : attend_in_one_task)(in, found);
  if (in.sink) {
    found = with_sink(found, *in.sink);
    store(result, found.result);
  }
  in.write_statistic(given.largest, found.statistics.largest);
  in.write_statistic(given.total, found.statistics.total);
}

void flash_attention_score_grad(const BackwardArguments& given) {
  const TrainingInputs in(given);
  const ScoreBlocks blocks(in);
  for (const In& x : {given.result_grad, given.result}) require_shape(x, in.result_shape());
  const Val grad = in.query_rows(given.result_grad);
  const Val top = in.read_statistic(given.largest);
  const Val whole = in.read_statistic(given.total);
  const Val expected = stored_copy(sum(grad.widened() * in.query_rows(given.result).widened(), {-1}));
  const Val query_out = in.query_rows(gradient_output(given.query, given.query_grad));
  const Val query_grad = given.query_rope ? scratch(in.query.shape(), query_out.type()) : query_out;
  const Val keys = finite_part(in.key);
  const Val key_grad = zeros(in.key.shape(), kFloat);
  const Val value_grad = zeros(in.value.shape(), kFloat);
  const std::optional<Val>& bias = in.slopes ? in.slopes : in.bias;
  const Val bias_grad = zeros(bias ? bias->shape() : Shape{0}, kFloat);
  const auto add = [](const Val& sums, const Val& terms) { store(sums, sums + sum_to(terms, sums.shape())); };
  // The scale goes with the gradient of the scores, unless the bias is added after it.
  const bool scales_late = bias && in.bias_type != BiasType::kBeforeScale;
  for (const ScoreBlock& block : blocks.all()) {
    const Val g = block.query_rows(grad);
    const Val weights =
        stored_copy(softmax_shares(blocks.scores_of(block), block.query_rows(top), block.query_rows(whole)));
    const Val weight_grad = blocks.dropped(block, matmul(g, transposed(block.key_rows(in.value)), kFloat));
    const Val unscaled = weights * (weight_grad - block.query_rows(expected));
    const Val sum_grad = stored_copy(select(weights, scales_late ? unscaled : unscaled * in.scale(), 0));
    const Val score_grad = scales_late ? stored_copy(sum_grad * in.scale()) : sum_grad;
    store(block.query_rows(query_grad), matmul(score_grad, block.key_rows(keys), query_grad.type()));
    add(block.key_rows(key_grad), matmul(transposed(score_grad), block.query_rows(in.query), kFloat));
    add(block.key_rows(value_grad), matmul(transposed(blocks.dropped(block, weights)), g, kFloat));
    if (in.bias) add(block.pairs(bias_grad), sum_grad);
    if (in.slopes && block.keys.count > 0)
      add(blocks.own_slopes(block, bias_grad), sum_grad * blocks.slope_factors(block));
  }

  std::optional<Val> query_part, key_part;
  if (given.query_rope && given.query_rope_grad)
    query_part = in.query_rows(gradient_output(*given.query_rope, *given.query_rope_grad));
  if (given.key_rope && given.key_rope_grad)
    key_part = in.key_rows(gradient_output(*given.key_rope, *given.key_rope_grad));
  if (given.query_rope) store_with_rotary_part(query_grad, query_out, query_part);
  store_with_rotary_part(key_grad, in.key_rows(gradient_output(given.key, given.key_grad)), key_part);
  store(in.key_rows(gradient_output(given.value, given.value_grad)), value_grad);
  if (bias && given.bias_grad) given.bias_grad->assign(bias_grad.reshape(given.bias->shape()));
  if (in.sink && given.sink_grad)
    *given.sink_grad =
        -sum_to(softmax_shares(*in.sink, top, whole) * expected, in.sink->shape()).reshape(given.sink->shape());
}

}  // namespace foothill::ops
