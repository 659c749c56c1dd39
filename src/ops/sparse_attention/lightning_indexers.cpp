// The indexer that chooses the keys of a sparse attention, and its training. It scores a key by the sum, over its own
// heads, of weight * relu(query . key).
#include "ops/sparse_attention/families.h"
#include "ops/sparse_attention/selected_attention.h"

namespace foothill::ops {
namespace {

using namespace sparse;

struct IndexerArguments {
  In query, key, weights;
  std::optional<In> table, query_lengths, key_lengths;
  std::optional<Ints> query_totals, key_totals;  // in the forms that have their lengths on the host
  Text layout, key_layout;
  Int64 sparse_mode, pre_tokens, next_tokens;

  bool causal() const { return is_causal(sparse_mode, pre_tokens, next_tokens); }
  Tokens tokens(bool hides_later_keys) const {
    const auto lengths = [](OptionalIn tensor, OptionalInts array, const char* name) {
      return tensor ? lengths_from(tensor, name) : lengths_from(array, name);
    };
    const Side queries =
        side_of(query, query_packing(layout), lengths(query_lengths, query_totals, "actualSeqLengthsQuery"));
    const Packing packing = key_layout.name != nullptr ? key_packing(key_layout, layout) : queries.packing;
    return {queries, side_of(key, packing, lengths(key_lengths, key_totals, "actualSeqLengthsKey")), table,
            hides_later_keys};
  }
};

struct ChoosingArguments : IndexerArguments {
  In query_scales, key_scales;  // of integers
  Int64 query_mode, key_mode, count;
  bool wants_scores;
  Out chosen;
  std::optional<Out> scores;
};

struct StatisticsArguments : IndexerArguments {
  Out largest, total;
};

struct TrainingArguments : IndexerArguments, RopeArguments {
  In indices, score_grad;
  In main_query, main_key, main_largest, main_total, largest, total;
  Double scale;
  Int64 heads;
  bool deterministic;  // every result is
  Out query_grad, key_grad, weight_grad, loss;
};

// Scores are [token, 1, 1, key].
class Indexer {
 public:
  Indexer(const IndexerArguments& given, const Tokens& tokens)
      : heads_(tokens, given.query, given.key),
        weights_(tokens.per_query(given.weights, {given.query.size(-2)})
                     .reshape({tokens.count(), 1, 1, given.query.size(-2)})) {
    require_between("the number of heads in the indexer's keys", heads_.groups(), 1, 1);
    if (given.weights.type() != kFloat && !is_integral(given.query.type()))
      require_same_type(given.weights, given.query);
    note_unless_among("the indexer's head size", heads_.depth(), {128});
    kPlugInLimits.note_if_above("the number of the indexer's heads", heads_.members(), 64);
  }

  // For the tokens of one chunk.
  struct Pass {
    Chunk chunk;
    KeyChoice choice;
    Val keys;
    Val activations;  // [token, 1, head, key]
  };

  int64_t elements_per_key() const { return heads_.depth() + heads_.members(); }
  Pass pass(Chunk chunk, const KeyChoice& choice, const std::optional<Val>& factors = {}) const {
    // FLOAT16 holds an INT8 exactly.
    const DType type = is_integral(heads_.keys.type()) ? kFloat16 : heads_.keys.type();
    const Val keys = heads_.gather(choice);
    const Val products = matmul(chunk.of(heads_.queries).to(type), transposed(keys).to(type), kFloat);
    return {chunk, choice, keys, stored_copy(max(factors ? products * *factors : products, 0))};
  }
  Val scores(const Pass& of) const {
    return stored_copy(of.choice.hide_others(matmul(of.chunk.of(weights_), of.activations, kFloat)));
  }

  // FLOAT sums.
  struct Gradients {
    Val queries, keys, weights;

    void store_to(const TrainingArguments& given) const {
      given.query_grad = queries.reshape(given.query.shape()).to(given.query.type());
      given.key_grad = keys.reshape(given.key.shape()).to(given.key.type());
      given.weight_grad = weights.reshape(given.weights.shape()).to(given.weights.type());
    }
  };
  Gradients no_gradients() const {
    return {scratch(heads_.queries.shape(), kFloat), zeros(heads_.keys.shape(), kFloat),
            scratch(weights_.shape(), kFloat)};
  }
  void backward(const Pass& of, const Val& score_grad, const Gradients& grads) const {
    const Val grad = stored_copy(where(of.choice.seen(), score_grad, 0));
    const Val product_grad = stored_copy(select(of.activations, transposed(of.chunk.of(weights_)).widened() * grad, 0));
    store(of.chunk.of(grads.weights), matmul(grad, transposed(of.activations), kFloat));
    store(of.chunk.of(grads.queries), matmul(product_grad, of.keys, kFloat));
    of.choice.scatter_add(grads.keys, matmul(transposed(product_grad), of.chunk.of(heads_.queries), kFloat));
  }

 private:
  Heads heads_;
  Val weights_;
};

void note_choosing_limits(const ChoosingArguments& given, bool quantized) {
  if (given.count > 2048 && !quantized)
    note_unless_among(given.count.name, given.count, {3072, 4096, 5120, 6144, 7168, 8192});
  if (quantized) kPlugInLimits.note_if_above(given.count.name, given.count, 2048);
  for (const Int64 tokens : {given.pre_tokens, given.next_tokens}) note_unless_among(tokens.name, tokens, {INT64_MAX});
  if (!given.table) return;
  if (given.wants_scores) kPlugInLimits.note("returnValue is true", "the keys may not be paged then");
  kPlugInLimits.note_unless_multiple("the page size", given.key.size(1), 16);
  kPlugInLimits.note_if_above("the page size", given.key.size(1), 1024);
}

void lightning_indexer(const ChoosingArguments& given) {
  const Tokens tokens = given.tokens(given.causal());
  const Indexer indexer(given, tokens);
  const bool quantized = is_integral(given.query.type());
  const int64_t count = require_between(given.count, 1, kLargestBlock);
  const int64_t heads = given.query.size(-2);
  note_choosing_limits(given, quantized);
  const auto factors = [&](Chunk chunk, const KeyChoice& choice) -> std::optional<Val> {
    if (!quantized) return std::nullopt;
    const Val of_queries = chunk.of(tokens.per_query(given.query_scales, {heads})).reshape({chunk.count, 1, heads, 1});
    return of_queries.widened() *
           transposed(choice.gather(tokens.per_key(given.key_scales, {1}).unsqueeze(-1))).widened();
  };
  const Val chosen = scratch({tokens.count(), 1, count}, kInt32);
  const Val best = scratch(given.wants_scores ? chosen.shape() : Shape{0}, kFloat);
  for (const Chunk chunk : chunks_of(tokens.count(), product(tokens.most_keys(), indexer.elements_per_key()))) {
    const KeyChoice choice = tokens.all_keys(chunk);
    const Val scores = indexer.scores(indexer.pass(chunk, choice, factors(chunk, choice))).squeeze({2});
    const Val places = best_places(scores, chunk.of(tokens.visible()), count);
    store(chunk.of(chosen), places);
    if (given.wants_scores) store(chunk.of(best), where(places < 0, -HUGE_VAL, pick(scores, {{2, max(places, 0)}})));
  }
  given.chosen = tokens.unflattened(chosen);
  if (given.wants_scores)
    needed_by("returnValue", given.scores, "sparseValuesOut") = tokens.unflattened(best).to(given.query.type());
}

void quant_lightning_indexer(const ChoosingArguments& given) {
  for (const Int64 mode : {given.query_mode, given.key_mode}) require_option(mode, 0);
  lightning_indexer(given);
}

void lightning_indexer_grad(const TrainingArguments& given) {
  // The indices alone say which keys count: the forward pass has applied the mode to them.
  given.causal();
  const Tokens tokens = given.tokens(false);
  const Indexer indexer(given, tokens);
  if (given.heads != 0) require_option(given.heads, given.query.size(-2));
  require_rank(given.indices, given.query.rank() - 1, given.query.rank());
  require_not_empty(given.indices);
  const int64_t count = given.indices.size(-1);
  const auto per_choice = [&](const In& x) {
    return tokens.per_query(x, x.rank() == given.query.rank() ? Shape{1, count} : Shape{count})
        .reshape({tokens.count(), 1, count});
  };
  const Val places = per_choice(given.indices);
  const Val score_grad = per_choice(given.score_grad).widened().unsqueeze(2);
  const Indexer::Gradients grads = indexer.no_gradients();
  for (const Chunk chunk : chunks_of(tokens.count(), product(count, indexer.elements_per_key())))
    indexer.backward(indexer.pass(chunk, tokens.keys_in(chunk, places, 1)), chunk.of(score_grad), grads);
  grads.store_to(given);
}

Tokens tokens_in_training(const IndexerArguments& given) {
  Tokens tokens = given.tokens(given.causal());
  note_unless_among("the number of the indexer's heads", given.query.size(-2), {8, 16, 32, 64});
  return tokens;
}

void dense_indexer_softmax_lse(const StatisticsArguments& given) {
  const Tokens tokens = tokens_in_training(given);
  const Indexer indexer(given, tokens);
  note_unless_among(given.sparse_mode.name, given.sparse_mode, {3});
  const SoftmaxStatistics all{scratch({tokens.count(), 1, 1, 1}, kFloat), scratch({tokens.count(), 1, 1, 1}, kFloat)};
  for (const Chunk chunk : chunks_of(tokens.count(), product(tokens.most_keys(), indexer.elements_per_key()))) {
    const SoftmaxStatistics own = statistics_of(indexer.scores(indexer.pass(chunk, tokens.all_keys(chunk))));
    store(chunk.of(all.largest), own.largest);
    store(chunk.of(all.total), own.total);
  }
  given.largest = tokens.statistic_out(all.largest).squeeze({-1});
  given.total = tokens.statistic_out(all.total).squeeze({-1});
}

// The indexer learns the main attention's softmax, averaged over the heads. Without `dense`, on the chosen keys alone.
void train_indexer(const TrainingArguments& given, bool dense) {
  const Tokens tokens = tokens_in_training(given);
  const Indexer indexer(given, tokens);
  for (const In& x : {given.main_query, given.main_key}) {
    require_same_type(x, given.query);
    require_rank(x, given.query.rank());
    require_not_empty(x);
  }
  const Heads heads(tokens, given.main_query, given.main_key, given);
  const int64_t head_count = given.main_query.size(-2);
  note_unless_among("the number of heads in query", head_count, {32, 64, 128});
  note_unless_among("the number of heads in key", heads.groups(), {dense ? head_count : 1});
  note_unless_among("the head size", given.main_query.size(-1), {dense ? 128 : 512});
  const Val main_largest = tokens.statistic_in(given.main_largest, heads.groups(), heads.members());
  const Val main_total = tokens.statistic_in(given.main_total, heads.groups(), heads.members());
  const auto saved = [&](const In& x, Chunk chunk) {
    const Dims leading = Dims(given.query.shape()).first(given.query.rank() - 2);
    require_shape(x, joined(leading.first(leading.size() - 1), Shape{1, leading.back()}));
    return chunk.of(x.reshape({tokens.count(), 1, 1, 1}));
  };
  const Val places = dense ? positions(tokens.most_keys()) : blocks_in(tokens, given.indices, 1);
  const int64_t per_key = indexer.elements_per_key() + product(heads.groups(), heads.depth()) + head_count;
  const Indexer::Gradients grads = indexer.no_gradients();
  const Val losses = scratch({tokens.count(), 1, 1, 1}, kFloat);
  for (const Chunk chunk : chunks_of(tokens.count(), product(places.size(-1), per_key))) {
    const KeyChoice choice = dense ? tokens.all_keys(chunk) : tokens.keys_in(chunk, places, 1);
    const Val main_scores =
        matmul(chunk.of(heads.queries), transposed(heads.gather(choice)), kFloat) * given.scale.to(kFloat);
    const Val summed = stored_copy(
        sum(shares_of(choice.hide_others(main_scores), {chunk.of(main_largest), chunk.of(main_total)}), {1, 2}));
    const Val target =
        stored_copy(dense ? summed / head_count : select(summed, summed / stored_copy(sum(summed, {3})), 0));
    const Indexer::Pass pass = indexer.pass(chunk, choice);
    const Val scores = indexer.scores(pass);
    const Val shares =
        shares_of(scores, dense ? SoftmaxStatistics{saved(given.largest, chunk), saved(given.total, chunk)}
                                : statistics_of(scores));
    constexpr double kLeastShare = 1e-8;
    store(chunk.of(losses), sum(target * (log(max(target, kLeastShare)) - log(max(shares, kLeastShare))), {3}));
    indexer.backward(pass, shares - target, grads);
  }
  grads.store_to(given);
  given.loss = sum(losses.flat(), {0});
}

void dense_indexer_kl_loss(const TrainingArguments& given) { train_indexer(given, true); }
void sparse_indexer_kl_loss(const TrainingArguments& given) { train_indexer(given, false); }

// clang-format off
template <class A>
Fields<A> with_mode_before(std::string_view next, const Fields<A>& fields) {
  return with_fields_before(next, fields, {{&A::sparse_mode, "sparseMode"}, {&A::pre_tokens, "preTokens"}, {&A::next_tokens, "nextTokens"}});
}

Fields<TrainingArguments> kl_loss_fields(bool dense) {
  using T = TrainingArguments;
  const Fields<T> both = with_mode_before<T>("dQueryIndex", {
      {&T::main_query, "query"}, {&T::main_key, "key"}, {&T::query, "queryIndex"}, {&T::key, "keyIndex"},
      {&T::weights, "weights", kFloats}, {&T::main_largest, "softmaxMax", {kFloat}}, {&T::main_total, "softmaxSum", {kFloat}},
      {&T::query_rope, "queryRope"}, {&T::key_rope, "keyRope"}, {&T::query_totals, "actualSeqLengthsQuery"},
      {&T::key_totals, "actualSeqLengthsKey"}, {&T::scale, "scaleValue"}, {&T::layout, "layout"},
      {&T::query_grad, "dQueryIndex"}, {&T::key_grad, "dKeyIndex"}, {&T::weight_grad, "dWeights", kFloats}, {&T::loss, "loss", {kFloat}}});
  if (dense)
    return with_fields_before<T>("queryRope", both, {{&T::largest, "softmaxMaxIndex", {kFloat}}, {&T::total, "softmaxSumIndex", {kFloat}}});
  return with_fields_before<T>("dQueryIndex", with_fields_before<T>("softmaxMax", both, {{&T::indices, "sparseIndices", {kInt32}}}),
                               {{&T::deterministic, "deterministic"}});
}
// clang-format on

}  // namespace

std::vector<Operator> lightning_indexers() {
  using C = ChoosingArguments;
  using S = StatisticsArguments;
  using T = TrainingArguments;
  constexpr const char* kChoosingLimits =
      "the head size is 128, and query has at most 64 heads\n"
      "sparseCount is at most 2048, or without quantisation a multiple of 1024 up to 8192\n"
      "preTokens and nextTokens are INT64_MAX\n"
      "the page size is a multiple of 16, up to 1024";
  // clang-format off
  return from_a2_on({
      {.name = "LightningIndexer",
       .body = composite("sparseIndicesOut, sparseValuesOut = the sparseCount keys with the largest weights @ relu(query @ key^T)", lightning_indexer, with_mode_before<C>("returnValue", {
           {&C::query, "query"}, {&C::key, "key"}, {&C::weights, "weights", kFloats}, {&C::query_lengths, "actualSeqLengthsQuery", {kInt32}},
           {&C::key_lengths, "actualSeqLengthsKey", {kInt32}}, {&C::table, "blockTable", {kInt32}}, {&C::layout, "layoutQuery"},
           {&C::key_layout, "layoutKey"}, {&C::count, "sparseCount"}, {&C::wants_scores, "returnValue"},
           {&C::chosen, "sparseIndicesOut", {kInt32}}, {&C::scores, "sparseValuesOut"}})),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "The layouts, lengths and modes are those of SparseFlashAttention, and `key` has one head. -1 follows the last key that a query sees.",
       .limits = kChoosingLimits, .guessed = "the score beside a -1 is -infinity, and the earlier of two equal keys comes first",
       .fault = kBadSequences},
      {.name = "QuantLightningIndexer",
       .body = composite("out = LightningIndexer on integers, with a scale for each head of each token", quant_lightning_indexer, with_mode_before<C>("out", {
           {&C::query, "query"}, {&C::key, "key"}, {&C::weights, "weights", {kFloat16}}, {&C::query_scales, "queryDequantScale", {kFloat16}},
           {&C::key_scales, "keyDequantScale", {kFloat16}}, {&C::query_lengths, "actualSeqLengthsQuery", {kInt32}},
           {&C::key_lengths, "actualSeqLengthsKey", {kInt32}}, {&C::table, "blockTable", {kInt32}}, {&C::query_mode, "queryQuantMode"},
           {&C::key_mode, "keyQuantMode"}, {&C::layout, "layoutQuery"}, {&C::key_layout, "layoutKey"}, {&C::count, "sparseCount"},
           {&C::chosen, "out", {kInt32}}})),
       .computes = {kInt8}, .accepts = {documented({kInt8})}, .limits = kChoosingLimits, .fault = kBadSequences},
      {.name = "LightningIndexerGrad",
       .body = composite("dQuery, dKey, dWeights = the gradients of the scores of the keys in sparseIndices", lightning_indexer_grad, with_mode_before<T>("deterministic", {
           {&T::query, "query"}, {&T::key, "key"}, {&T::score_grad, "dy"}, {&T::indices, "sparseIndices", {kInt32}},
           {&T::weights, "weights", kFloats}, {&T::query_lengths, "actualSeqLengthsQuery", {kInt32}},
           {&T::key_lengths, "actualSeqLengthsKey", {kInt32}}, {&T::heads, "headNum"}, {&T::layout, "layout"},
           {&T::deterministic, "deterministic"}, {&T::query_grad, "dQuery"}, {&T::key_grad, "dKey"}, {&T::weight_grad, "dWeights", kFloats}})),
       .computes = kHalves, .accepts = {like("LightningIndexer")},
       .limits = "the head size is 128, and query has at most 64 heads",
       .guessed = "every key that `sparseIndices` names counts, whatever the sparse mode", .fault = kBadSequences},
      {.name = "DenseLightningIndexerSoftmaxLse",
       .body = composite("softmaxMaxOut, softmaxSumOut = the statistics of the softmax of the indexer's scores", dense_indexer_softmax_lse, with_mode_before<S>("softmaxMaxOut", {
           {&S::query, "queryIndex"}, {&S::key, "keyIndex"}, {&S::weights, "weights", kFloats}, {&S::query_totals, "actualSeqLengthsQuery"},
           {&S::key_totals, "actualSeqLengthsKey"}, {&S::layout, "layout"}, {&S::largest, "softmaxMaxOut", {kFloat}},
           {&S::total, "softmaxSumOut", {kFloat}}})),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .limits = "the indexer has 8, 16, 32 or 64 heads of size 128\nsparseMode is 3"},
      {.name = "DenseLightningIndexerGradKLLoss", .header = guessed("dense_lightning_indexer_grad_kl_loss"),
       .body = composite("loss = the sum of KL(attention's mean softmax || the indexer's softmax), with its gradients for the indexer", dense_indexer_kl_loss, kl_loss_fields(true)),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "A share counts as at least 1e-8 in a logarithm.",
       .limits = "the indexer has 8, 16, 32 or 64 heads of size 128\nquery and key both have 32, 64 or 128 heads of size 128"},
      {.name = "SparseLightningIndexerGradKLLoss", .header = guessed("sparse_lightning_indexer_grad_kl_loss"),
       .body = composite("loss, with its gradients = those of DenseLightningIndexerGradKLLoss, over the keys in sparseIndices", sparse_indexer_kl_loss, kl_loss_fields(false)),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .limits = "the indexer has 8, 16, 32 or 64 heads of size 128\nquery has 32, 64 or 128 heads of size 512, and key has one",
       .guessed = "a share counts as at least 1e-8 in a logarithm, as in the dense form"},
  });
  // clang-format on
}

}  // namespace foothill::ops
