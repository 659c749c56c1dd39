// Connectionist temporal classification (Graves et al., 2006). A path runs through states: a blank, the first label, a
// blank, and so on. Probabilities are logarithms throughout, and each step in time is a task.
#include "ops/training/ctc_loss.h"

#include <algorithm>
#include <cmath>

#include "ops/training/families.h"

namespace foothill::ops {
namespace {

Val log_add(const Val& a, const Val& b, const Val& c) {
  const Val top = max(max(a, b), c);
  const Val shift = select(equal(top, -HUGE_VAL), 0, top);
  return log(exp(a - shift) + exp(b - shift) + exp(c - shift)) + shift;
}

struct Lattice {
  Val scores;      // [time, batch, class]
  Val steps;       // [batch, 1]
  Val last_state;  // [batch, 1]
  Val classes;     // [batch, state]
  Val may_skip;    // [batch, state]: a path can come from two states back
  Val emissions;   // [time, batch, state]

  int64_t states() const { return classes.size(1); }
  // With two impossible states on either side.
  Val impossible(int64_t times) const {
    return stored_copy(scores.number(-HUGE_VAL).broadcast({times, classes.size(0), states() + 4}));
  }
  Val shifted(const Val& padded, int64_t by) const { return padded.slice(-1, 2 + by, states()); }
};

Val scores_in(const In& log_probs, const In& targets, Int64 blank) {
  require_rank(log_probs, 2, 3);
  require_not_empty(log_probs);
  require_rank(targets, 1, 2);
  Val scores = log_probs.rank() == 2 ? log_probs.unsqueeze(1) : Val(log_probs);
  require_between(blank, 0, scores.size(2) - 1);
  if (targets.rank() == 2) require_shape(targets, targets.shape_with(0, scores.size(1)));
  return scores;
}

// INT64 vectors, with a number for each entry of the batch.
struct Extents {
  Val steps;
  Val lengths;
  Val starts;  // among all of the targets
};

Lattice lattice_with(const Val& scores, const In& targets, const Extents& extents, int64_t states, Int64 blank) {
  const Val state = positions(states);
  const Val last_state = stored_copy(2 * extents.lengths.unsqueeze(-1));
  const Val labels = concatenate({argument(Value::of(blank.value), kInt64).reshape({1}), targets.flat().to(kInt64)}, 0);
  const Val is_label = (state & 1) * (state < last_state);
  const Val classes = stored_copy(take(labels, 0, is_label * (1 + extents.starts.unsqueeze(-1) + state / 2)));
  const Val may_skip = stored_copy(is_label * not_equal(classes, take(classes, 1, max(state - 2, 0))));
  const Val emissions = stored_copy(where(state <= last_state, pick(scores, {{2, classes}}).widened(), -HUGE_VAL));
  return {scores.widened(), extents.steps.unsqueeze(-1), last_state, classes, may_skip, emissions};
}

Lattice lattice_of(const In& log_probs, const In& targets, const Ints& steps, const Ints& lengths, Int64 blank) {
  const Val scores = scores_in(log_probs, targets, blank);
  const int64_t batch = scores.size(1);
  for (const Ints& array : {steps, lengths}) require_length(array, {static_cast<size_t>(batch)});
  Shape starts;
  for (int64_t b = 0, used = 0; b < batch; ++b) {
    require_between(steps[b], 0, scores.size(0));
    starts.push_back(targets.rank() == 2 ? b * targets.size(1) : used);
    used += require_between(lengths[b], 0, targets.size(-1) - (targets.rank() == 2 ? 0 : used));
  }
  return lattice_with(scores, targets, {vector_of(steps.values), vector_of(lengths.values), vector_of(starts)},
                      2 * std::ranges::max(lengths.values) + 1, blank);
}

// Clients round the number of states up.
Val states_in(const In& log_alpha, const Lattice& lattice) {
  require_rank(log_alpha, 3);
  const int64_t room = std::clamp(log_alpha.size(2), lattice.states(), (lattice.states() + 7) / 8 * 8);
  require_shape(log_alpha, {lattice.scores.size(1), lattice.scores.size(0), room});
  return log_alpha.move_axis(0, 1);
}

// The client replaces an infinite loss by itself.
void ctc_loss(In log_probs, In targets, Ints steps, Ints lengths, Int64 blank, bool /*zero_infinity*/, Out loss,
              Out log_alpha) {
  const Lattice lattice = lattice_of(log_probs, targets, steps, lengths, blank);
  const int64_t times = lattice.scores.size(0);
  const Val alpha = lattice.impossible(times + 1);
  store(lattice.shifted(alpha.at(0, 0), 0).at(1, 0), alpha.number(0));
  for (int64_t t = 0; t < times; ++t) {
    const auto before = [&](int64_t by) { return lattice.shifted(alpha.at(0, t), -by); };
    store(lattice.shifted(alpha.at(0, t + 1), 0),
          log_add(before(0), before(1), where(lattice.may_skip, before(2), -HUGE_VAL)) + lattice.emissions.at(0, t));
  }
  const auto ending = [&](int64_t back) {
    return pick(alpha, {{0, lattice.steps}, {2, lattice.last_state + (2 - back)}});
  };
  const Val losses = -log_add(ending(0), ending(1), alpha.number(-HUGE_VAL));
  loss = losses.reshape(log_probs.rank() == 2 ? Shape() : Shape{losses.count()}).to(log_probs.type());
  const Val kept = states_in(log_alpha, lattice);
  const Padding rest{0, kept.size(2) - lattice.states()};
  store(kept, pad(lattice.shifted(alpha.slice(0, 1, times), 0), {&rest, 1}, alpha.number(-HUGE_VAL)));
}

void store_gradient(const Lattice& lattice, const In& grad, const In& log_probs, const In& loss, const In& log_alpha,
                    bool zero_infinity, const Out& out) {
  const Val& scores = lattice.scores;
  const auto for_each_entry = [&](const In& x) {
    require_count(x, scores.size(1));
    return x.to(scores.type()).reshape({scores.size(1), 1});
  };
  const Val state = positions(lattice.states());
  const Val at_end =
      where((state <= lattice.last_state) * (state >= lattice.last_state - 1), scores.number(0), -HUGE_VAL);
  const Val skips = stored_copy(take(lattice.may_skip, 1, min(state + 2, lattice.states() - 1)));

  // beta leaves out the emission of its own step, and `onward` has it.
  const Val beta = scratch(lattice.emissions.shape(), scores.type());
  const Val onward = lattice.impossible(1).at(0, 0);
  for (int64_t t = scores.size(0); t-- > 0;) {
    const auto after = [&](int64_t by) { return lattice.shifted(onward, by); };
    store(beta.at(0, t),
          where(equal(lattice.steps, t + 1), at_end, log_add(after(0), after(1), where(skips, after(2), -HUGE_VAL))));
    store(after(0), where(lattice.steps > t, beta.at(0, t) + lattice.emissions.at(0, t), -HUGE_VAL));
  }
  const Val alpha = states_in(log_alpha, lattice).slice(2, 0, lattice.states()).to(scores.type());
  const Val shares = zeros(scores.shape(), scores.type());
  accumulate(pick(shares, {{2, lattice.classes}}), exp(alpha + beta + for_each_entry(loss)));
  Val counts = (positions_along(scores, 0) < lattice.steps).to(scores.type());
  if (zero_infinity) counts = counts * not_equal(for_each_entry(loss), HUGE_VAL);
  out =
      select(counts, (exp(scores) - shares) * for_each_entry(grad), 0).reshape(log_probs.shape()).to(log_probs.type());
}

void ctc_loss_backward(In grad, In log_probs, In targets, Ints steps, Ints lengths, In loss, In log_alpha, Int64 blank,
                       bool zero_infinity, Out out) {
  store_gradient(lattice_of(log_probs, targets, steps, lengths, blank), grad, log_probs, loss, log_alpha, zero_infinity,
                 out);
}

}  // namespace

void ctc_loss_backward_by_tensors(const In& grad, const In& log_probs, const In& targets, const In& steps,
                                  const In& lengths, const In& loss, const In& log_alpha, Int64 blank,
                                  bool zero_infinity, const Out& out) {
  const Val scores = scores_in(log_probs, targets, blank);
  const int64_t batch = scores.size(1);
  require_rank(log_alpha, 3);
  require_not_empty(log_alpha);
  const int64_t states = log_alpha.size(2);
  // As indices, the numbers are checked on the device.
  const auto at_most = [&](const In& numbers, int64_t most) {
    require_shape(numbers, {batch});
    return stored_copy(take(positions(most + 1), 0, numbers.to(kInt64)));
  };
  const Val labels = at_most(lengths, std::min((states - 1) / 2, targets.size(-1)));
  const Val starts =
      targets.rank() == 2 ? positions(batch) * targets.size(1) : scan(Primitive::kAdd, labels, 0) - labels;
  store_gradient(lattice_with(scores, targets, {at_most(steps, scores.size(0)), labels, starts}, states, blank), grad,
                 log_probs, loss, log_alpha, zero_infinity, out);
}

std::vector<Operator> ctc_losses() {
  const Parameter targets = index_tensor("targets");
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "CtcLoss",
       .parameters = {"logProbs", targets, "inputLengths", "targetLengths", "blank", "zeroInfinity", "negLogLikelihoodOut", "logAlphaOut"},
       .body = composite("negLogLikelihoodOut = -log(the probability of all paths that spell targets)", ctc_loss),
       .computes = {kFloat, kDouble}, .accepts = {tested({kFloat}), documented({kFloat, kDouble})},
       .note = "`zeroInfinity` concerns only the gradient."},
      {.name = "CtcLossBackward",
       .parameters = {"gradOut", "logProbs", targets, "inputLengths", "targetLengths", "negLogLikelihood", "logAlpha", "blank",
                      "zeroInfinity", "out"},
       .body = composite("out = the gradient of CtcLoss, by the scores under the log-softmax", ctc_loss_backward),
       .computes = {kFloat, kDouble}, .accepts = {like("CtcLoss")}},
  });
  // clang-format on
}

}  // namespace foothill::ops
