#include "ops/recurrent/run.h"

#include <algorithm>

#include "lower/values/kinds.h"
#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

Vals each_at(Vals arrays, int64_t index) {
  for (Val& array : arrays) array = array.at(0, index);
  return arrays;
}

// What the steps in time hand on to each other. Two sets of scratch memory take turns, so that a step reads one and
// writes the other.
class Relay {
 public:
  Relay(size_t count, const Shape& shape) {
    for (Vals& set : sets_) std::generate_n(std::back_inserter(set), count, [&] { return scratch(shape, kFloat); });
  }

  // Returns the values as they are kept.
  const Vals& keep(int64_t step, const Vals& values) const {
    const Vals& set = sets_[step % kPeriod];
    for (size_t s = 0; s < set.size(); ++s) store(set[s], values[s]);
    return set;
  }

  static constexpr int64_t kPeriod = 2;

 private:
  std::array<Vals, kPeriod> sets_;
};

Val by_gate(const Run& run, const Val& sums) { return sums.split(-1, run.cell.gates, run.weights[1].size(1)); }

Val gates_of_state(const Run& run, const Val& state) {
  const Val sums = matmul(state, transposed(run.weights[1]), kFloat);
  return by_gate(run, run.biases[1] ? sums + run.biases[1]->widened() : sums);
}

int64_t time_of(const Run& run, int64_t step) { return run.is_reversed ? run.x.size(0) - 1 - step : step; }

// The `usual` value for the sequences that have an element at this time.
Val if_live(const Run& run, int64_t time, const Val& usual, Term otherwise) {
  return run.live ? where(run.live->at(0, time), usual, otherwise) : usual;
}

}  // namespace

Vals Run::forward(const Val& y, const Vals& saved) const {
  // This is the largest array of the call, so its bias is added in place.
  const Val sums = stored_copy(matmul(x, transposed(weights[0]), kFloat));
  if (biases[0]) store(sums, sums + biases[0]->widened());
  const Val from_input = by_gate(*this, sums);
  Vals states = starts;
  const Relay relay(states.size(), starts[0].shape());
  repeat(x.size(0), Relay::kPeriod, [&](int64_t step) {
    const int64_t t = time_of(*this, step);
    Step next = cell.step(from_input.at(0, t), gates_of_state(*this, states[0]), states);
    for (size_t s = 0; s < states.size(); ++s)
      next.saved[cell.saved_states[s]] = next.states[s] = if_live(*this, t, next.states[s], states[s]);
    states = relay.keep(step, next.states);
    for (size_t k = 0; k < saved.size(); ++k) store(saved[k].at(0, t), next.saved[k]);
    store(y.at(0, t), if_live(*this, t, next.states[0], 0));
  });
  return states;
}

Run::Gradients Run::backward(const Vals& saved, const Val& y_grad, Vals end_grads) const {
  const int64_t times = x.size(0);
  const Shape shape = x.shape_with(2, weights[1].size(0));
  const std::array gate_grads{scratch(shape, kFloat), scratch(shape, kFloat)};
  const Val recalled = scratch(y_grad.shape(), kFloat);
  Vals grads = std::move(end_grads);
  const Relay relay(grads.size(), starts[0].shape());
  repeat(times, Relay::kPeriod, [&](int64_t done) {
    const int64_t step = times - 1 - done;
    const int64_t t = time_of(*this, step);
    Vals before = starts;
    for (size_t s = 0; s < before.size() && step > 0; ++s)
      before[s] = saved[cell.saved_states[s]].at(0, time_of(*this, step - 1));
    Vals after = grads;
    after[0] = after[0] + y_grad.at(0, t);
    StepGradients found = cell.step_back(each_at(saved, t), before, after);
    for (Vals* gates : {&found.from_input, &found.from_hidden}) {
      for (Val& gate : *gates) gate = if_live(*this, t, gate, 0);
    }
    store(recalled.at(0, t), before[0]);
    store(gate_grads[0].at(0, t), concatenate(found.from_input, 1));
    store(gate_grads[1].at(0, t), concatenate(found.from_hidden, 1));
    for (size_t s = 0; s < grads.size(); ++s) grads[s] = if_live(*this, t, found.states[s], grads[s]);
    grads[0] = grads[0] + matmul(gate_grads[1].at(0, t), weights[1], kFloat);
    grads = relay.keep(step, grads);
  });

  const auto as_rows = [&](const Val& sequence) { return sequence.reshape({times * x.size(1), sequence.size(2)}); };
  const auto of_weight = [&](size_t side, const Val& source) {
    return matmul(transposed(as_rows(gate_grads[side])), as_rows(source), kFloat);
  };
  const auto of_bias = [&](size_t side) { return sum(as_rows(gate_grads[side]), {0}).flat(); };
  // Padding may hold NaN, which a gradient of 0 would not remove.
  const Val used = live ? where(largest(live->to(kBool).to(kFloat), {2}), x.widened(), 0) : x;
  return {matmul(gate_grads[0], weights[0], kFloat),
          grads,
          {of_weight(0, used), of_weight(1, recalled)},
          {of_bias(0), of_bias(1)}};
}

}  // namespace foothill::ops
