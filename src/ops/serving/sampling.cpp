// Choosing the next token: dropping the unlikely ones, and drawing from the rest.
#include <cmath>

#include "lower/values/conditional.h"
#include "lower/values/kinds.h"
#include "ops/composite/fields.h"
#include "ops/composite/option_checks.h"
#include "ops/rows/softmax.h"
#include "ops/serving/families.h"

namespace foothill::ops {
namespace {

// A setting for each row of the logits, as a column.
Val for_each_request(const In& setting, const In& logits) {
  require_count(setting, logits.size(0));
  if (!is_integral(setting.type())) require_same_type(setting, logits);
  return setting.reshape({logits.size(0), 1}).to(is_integral(setting.type()) ? kInt64 : kFloat);
}

void apply_top_k_top_p(In logits, OptionalIn p, OptionalIn k, Out out) {
  require_rank(logits, 2);
  const int64_t words = logits.size(1);
  const Val target = out.expect(logits.shape(), logits.type());
  const std::optional<Val> dropped_share = p ? std::optional(1 - for_each_request(*p, logits)) : std::nullopt;
  const std::optional<Val> below_k = k ? std::optional(max(words - for_each_request(*k, logits), 0)) : std::nullopt;
  if (logits.count() == 0 || (!p && !k)) return store(target, logits);

  const Val order = stored_copy(argsort(logits, 1, false));
  const auto top_k = [&](const Val& x) {
    if (!below_k) return x.widened();
    return select(x.widened() < pick(logits, {{1, pick(order, {{1, *below_k}})}}).widened(), -HUGE_VAL, x.widened());
  };
  if (!dropped_share) return store(target, top_k(logits));
  const Val sorted = stored_copy(top_k(pick(logits, {{1, order}})));
  const Val is_dropped = scan(Primitive::kAdd, softmax_of(sorted, {1}), 1) <= *dropped_share;
  store(pick(target, {{1, order}}), select(is_dropped * (positions(words) < words - 1).to(kFloat), -HUGE_VAL, sorted));
}

struct SampleArguments {
  In logits, top_k, top_p;
  std::optional<In> q, min_p;
  Double eps;
  Int64 guess{}, most_k{"ksMax", 1024};
  bool gives_logits = false, is_logits = true, gives_candidates = false;
  Out choice, kept_logits, candidates, candidate_shares;
};

// The words of each row in falling order, and which of them the three filters keep.
struct Candidates {
  Val words;
  Val shares;  // their probabilities
  Val kept;    // INT64, 1 or 0
  Val places;  // of those kept, in the list that a draw is made from
};

Candidates candidates_of(const SampleArguments& given) {
  const In& logits = given.logits;
  const int64_t most_k = std::min({(require_between(given.most_k, 1) + 7) / 8 * 8, int64_t{1024}, logits.size(1)});
  const Val k = for_each_request(given.top_k, logits), p = for_each_request(given.top_p, logits);
  const Val least = given.min_p ? for_each_request(*given.min_p, logits) : constant(0, kFloat);
  const Val words = stored_copy(argsort(logits, 1, true));
  const Val sorted = pick(logits, {{1, words}}).widened();
  const Val rank = positions(logits.size(1));

  const Val has_k = (k >= 1) * (k <= most_k);
  const Val in_top_k = max(1 - has_k, rank < k);
  const Val shares = stored_copy(given.is_logits ? softmax_of(where(in_top_k, sorted, -HUGE_VAL), {1}) : sorted);
  const Val in_top_p = max(p >= 1, (p > 0) * (scan(Primitive::kAdd, shares, 1) - shares < p));
  const Val is_salient = max(least <= 0, (least < 1) * (shares >= shares.slice(1, 0, 1) * least));
  const Val kept = stored_copy(max(equal(rank, 0), in_top_k * (in_top_p * is_salient).to(kInt64)));

  // A row that needs no sorting lists its candidates in the order of their words.
  const Val kept_words = scratch(logits.shape(), kInt64);
  store(pick(kept_words, {{1, words}}), kept);
  const Val kept_so_far = pick(stored_copy(scan(Primitive::kAdd, kept_words, 1)), {{1, words}});
  const Val is_sorted = max(has_k, (p < 1).to(kInt64));
  // With p at most 0, the one candidate is certain.
  return {words, given.is_logits ? select(p <= 0, 1, shares) : shares, kept,
          stored_copy(select(is_sorted, rank, kept_so_far - 1) * kept)};
}

void top_k_top_p_sample(const SampleArguments& given) {
  const In& logits = given.logits;
  require_rank(logits, 2);
  require_not_empty(logits);
  const Candidates found = candidates_of(given);

  Val scores = found.shares;
  if (given.q && !given.gives_candidates) {
    if (given.q->type() != kFloat) refuse("q is INT64, but without isNeedSampleResult it must be FLOAT");
    require_same_shape(*given.q, logits);
    scores = scores / (abs(pick(*given.q, {{1, found.places}})) + given.eps.to(kFloat));
  }
  scores = stored_copy(where(found.kept, scores, -HUGE_VAL));
  const Val best = first_place_of(largest(scores, {1}), scores, positions(logits.size(1)), {1});
  const Val choice = pick(found.words, {{1, best}});
  given.choice = given.gives_candidates ? choice : choice.flat();

  if (given.gives_logits) {
    const Val values = pick(logits, {{1, found.words}}).widened();
    store(pick(given.kept_logits.expect(logits.shape(), kFloat), {{1, found.words}}),
          where(found.kept, values, given.is_logits ? -HUGE_VAL : 0.0));
  }
  if (!given.gives_candidates) return;
  for (const auto& [out, values] :
       {std::pair(given.candidates, found.words), std::pair(given.candidate_shares, found.shares)}) {
    const Val list = out.expect(logits.shape(), values.type());
    store(list, list.number(0));
    store(only_where(found.kept, pick(list, {{1, found.places}})), values);
  }
}

Fields<SampleArguments> sample_fields(TypeSet q_types) {
  using A = SampleArguments;
  return {{&A::logits, "logits"},
          {&A::top_k, "topK", {kInt32}},
          {&A::top_p, "topP"},
          {&A::q, "q", q_types},
          {&A::eps, "eps"},
          {&A::gives_logits, "isNeedLogits"},
          {&A::guess, "topKGuess"},
          {&A::choice, "logitsSelectIdx", {kInt64}},
          {&A::kept_logits, "logitsTopKpSelect", {kFloat}}};
}

Fields<SampleArguments> sample_v2_fields() {
  using A = SampleArguments;
  Fields<A> fields = with_fields_before("eps", sample_fields({kFloat, kInt64}), {{&A::min_p, "minPs"}});
  fields = with_fields_before(
      "logitsSelectIdx", fields,
      {{&A::most_k, "ksMax"}, {&A::is_logits, "inputIsLogits"}, {&A::gives_candidates, "isNeedSampleResult"}});
  fields.emplace_back(&A::candidates, "logitsIdx", TypeSet{kInt64});
  fields.emplace_back(&A::candidate_shares, "logitsSortMasked", TypeSet{kFloat});
  return fields;
}

}  // namespace

std::vector<Operator> sampling() {
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "ApplyTopKTopP", .parameters = {"logits", "p", {"k", {kInt32}}, "out"},
       .body = composite("out = logits, with -infinity below the k-th largest, and then for the least whose softmax sums to at "
                         "most 1 - p", apply_top_k_top_p),
       .computes = kFloats, .accepts = {documented(kFloats)},
       .note = "`logits` is [B, V], and `p` and `k` are [B]. The largest always stays. Of equal values the earlier go first. "
               "A `k` above V keeps all, and one below 1 is an index out of range.",
       .limits = "The plug-in's documents end `k` at 1,024. vLLM sends V, and the values are not checked.",
       .missing_on = chips_before_a2()},
      {.name = "TopKTopPSample",
       .body = composite("logitsSelectIdx = the candidate i with the largest probability[i] / (abs(q[i]) + eps)",
                         top_k_top_p_sample, sample_fields({kFloat})),
       .computes = kFloats, .accepts = {documented(kFloats)},
       .note = "The candidates of a row are its `topK` largest logits, if that is from 1 to 1,024 and at most V. Their softmax is "
               "their probability. Of those, the fewest stay that reach `topP`, and at least one. They are numbered from the "
               "largest, or in their own order if neither filter applies. Without `q` the largest is chosen. With "
               "`isNeedLogits`, `logitsTopKpSelect` is the logits with -infinity for the others. `topKGuess` only tunes a card.",
       .missing_on = chips_before_a2()},
      {.name = "TopKTopPSampleV2", .body = composite("as TopKTopPSample", top_k_top_p_sample, sample_v2_fields()),
       .computes = kFloats, .accepts = {documented(kFloats)},
       .note = "`ksMax`, rounded up to a multiple of 8, lowers the bound on `topK`. A candidate also needs `minPs` times the "
               "largest probability. Without `inputIsLogits` the inputs are the probabilities, and 0 stands for -infinity. "
               "`isNeedSampleResult` leaves the draw to the caller: `logitsIdx` and `logitsSortMasked` list the candidates and "
               "their probabilities, followed by zeros, `q` is not read, and `logitsSelectIdx` is [B, 1].",
       .missing_on = chips_before_a2()},
  });
  // clang-format on
}

}  // namespace foothill::ops
