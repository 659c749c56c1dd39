// The legacy LSTM and GRU operators. Each is one direction of one layer, and the plug-in puts networks together from
// them. Their weights are [feature, gates * hidden].
#include "ops/legacy/operands.h"
#include "ops/recurrent/run.h"

namespace foothill::ops {
namespace {

using TensorNames = std::initializer_list<const char*>;

In floating(const In& x) {
  if (!kFloats.has(x.type()))
    refuse("{} is {}, but it must be one of {}", x.name(), name_of(x.type()), to_text(kFloats));
  return x;
}

// A state comes with or without a first dimension of 1, and so does a sequence of one step.
Val in_shape_of_run(const In& x, const Shape& shape) { return shaped(floating(x), shape); }

// Where the plug-in has no lengths for a gradient, it sends one floating 0.
std::optional<Val> live_steps(OptionalIn lengths, const Shape& shape) {
  if (!lengths || (lengths->rank() < 2 && lengths->count() == 1 && kFloats.has(lengths->type()))) return {};
  if (!kIndexTypes.has(lengths->type())) return in_shape_of_run(*lengths, shape);
  require_shape(*lengths, {shape[1]});
  return stored_copy((positions(shape[0]).unsqueeze(1) < lengths->to(kInt64)).to(kBool)).unsqueeze(2);
}

// A legacy call's Run, and its other tensors in the shapes that the Run needs.
class LegacyRun {
 public:
  LegacyRun(const Adapted& call, const Cell& cell, TensorNames starts, bool has_one_weight)
      : call_(call),
        run_(with_weights(call, cell, has_one_weight)),
        shape_(run_.x.shape_with(2, run_.weights[1].size(1))) {
    for (const char* name : starts) run_.starts.push_back(state(name));
    run_.is_reversed = call.integer("direction") == 1;
    run_.live = live_steps(call.get<std::optional<In>>("seq_length"), shape_);
  }

  void add_bias(size_t side, const char* name) {
    if (call_.has(name)) run_.biases[side] = in_shape_of_run(call_.in(name), {run_.weights[1].size(0)});
  }

  // The names are in the order in which the cell saves.
  void forward(TensorNames saved) const {
    Vals targets;
    for (const char* name : saved) targets.push_back(sequence(name));
    run_.forward(sequence("y"), targets);
  }

  // Stores the gradients of x and of the starts.
  Run::Gradients backward(TensorNames saved, TensorNames end_grads, TensorNames start_grads) const {
    Vals kept, grads;
    for (const char* name : saved) kept.push_back(sequence(name).widened());
    for (const char* name : end_grads) grads.push_back(state(name));
    Run::Gradients found = run_.backward(kept, sequence("dy").widened(), grads);
    put("dx", found.x);
    for (size_t s = 0; const char* name : start_grads) put(name, found.starts[s++]);
    return found;
  }

  void put(const char* name, const Val& value) const { store(in_shape_of_run(call_.out(name), value.shape()), value); }

 private:
  static Run with_weights(const Adapted& call, const Cell& cell, bool has_one_weight) {
    const In given = floating(call.in("x"));
    require_rank(given, 2, 3);
    require_terms(given, given.rank() == 3 ? Axes{0, 2} : Axes{1});
    const Val x = given.rank() == 3 ? Val(given) : given.unsqueeze(0);
    const In recurrent = floating(call.in(has_one_weight ? "w" : "weight_hidden"));
    require_rank(recurrent, 2);
    const int64_t hidden = require_between("the hidden size", recurrent.size(1) / cell.gates, 1, kLargestOption);
    const int64_t features = require_between("the last size of x", x.size(2), 1, kLargestOption);
    const int64_t first = has_one_weight ? features : 0;
    require_shape(recurrent, {first + hidden, cell.gates * hidden});
    const Val direct = has_one_weight ? recurrent.slice(0, 0, features)
                                      : in_shape_of_run(call.in("weight_input"), {features, cell.gates * hidden});
    return {.cell = cell,
            .x = x,
            .starts = {},
            .weights = {transposed(direct), transposed(recurrent.slice(0, first, hidden))}};
  }

  Val sequence(const char* name) const { return in_shape_of_run(call_.in(name), shape_); }
  Val state(const char* name) const { return in_shape_of_run(call_.in(name), {shape_[1], shape_[2]}).widened(); }

  const Adapted& call_;
  Run run_;
  Shape shape_;  // of y
};

template <bool kHasOneWeight>
void dynamic_rnn(const Adapted& call) {
  LegacyRun run(call, lstm_cell(), {"init_h", "init_c"}, kHasOneWeight);
  run.add_bias(0, "b");
  run.forward({"i", "j", "f", "o", "output_h", "output_c", "tanhc"});
}

template <bool kHasOneWeight>
void dynamic_rnn_grad(const Adapted& call) {
  const LegacyRun run(call, lstm_cell(), {"init_h", "init_c"}, kHasOneWeight);
  const Run::Gradients found =
      run.backward({"i", "j", "f", "o", "h", "c", "tanhc"}, {"dh", "dc"}, {"dh_prev", "dc_prev"});
  run.put("db", found.biases[0]);
  if (kHasOneWeight) return run.put("dw", concatenate({transposed(found.weights[0]), transposed(found.weights[1])}, 0));
  run.put("dw_input", transposed(found.weights[0]));
  run.put("dw_hidden", transposed(found.weights[1]));
}

void dynamic_gru(const Adapted& call) {
  LegacyRun run(call, gru_cell(), {"init_h"}, false);
  run.add_bias(0, "bias_input");
  run.add_bias(1, "bias_hidden");
  run.forward({"reset", "update", "new", "hidden_new", "output_h"});
}

void dynamic_gru_grad(const Adapted& call) {
  const LegacyRun run(call, gru_cell(), {"init_h"}, false);
  const Run::Gradients found = run.backward({"reset", "update", "new", "hidden_new", "h"}, {"dh"}, {"dh_prev"});
  run.put("dw_input", transposed(found.weights[0]));
  run.put("dw_hidden", transposed(found.weights[1]));
  run.put("db_input", found.biases[0]);
  run.put("db_hidden", found.biases[1]);
}

}  // namespace

std::vector<Operator> recurrence_adapters() {
  // Any value but these asks for something that PyTorch's networks lack.
  const std::string shared =
      "text direction: UNIDIRECTIONAL|REDIRECTIONAL = UNIDIRECTIONAL, int cell_depth: 0|1 = 1, "
      "float keep_prob: 1|-1 = 1, float cell_clip: -1 = -1, int num_proj: 0 = 0, bool time_major: true = true, "
      "text activation: tanh = tanh, ";
  const std::string lstm =
      shared +
      "text gate_order: ifjo|ifco, text cell_type: LSTM = LSTM, bool use_peephole: false = false, "
      "float forget_bias: 0 = 0, text recurrent_activation: sigmoid = sigmoid, bool stateful: false = false, "
      "text merge_mode: concat = concat, tuning is_training";
  const std::string gru = shared + "text gate_order: rzh, bool reset_after: true = true, tuning is_training bias_type";
  // clang-format off
  return adapters({
      {"DynamicRNN",
       "x, w, b, seq_length?, init_h, init_c -> y, output_h, output_c, i, j, f, o, tanhc; " + lstm,
       "one direction of one layer of LSTM, with the weights one above the other. seq_length has lengths, or a mask of "
       "y. Past a sequence's end y is 0, and the states stay", dynamic_rnn<true>},
      {"DynamicRNNGrad",
       "x, w, b, y, init_h, init_c, h, c, dy, dh, dc, i, j, f, o, tanhc, seq_length?, mask?, wci?, wcf?, wco? "
       "-> dw, db, dx, dh_prev, dc_prev; " + lstm,
       "the gradients of DynamicRNN", dynamic_rnn_grad<true>},
      {"DynamicRNNV2",
       "x, weight_input, weight_hidden, b?, seq_length?, init_h, init_c -> y, output_h, output_c, i, j, f, o, tanhc; " + lstm,
       "DynamicRNN, with the weights apart", dynamic_rnn<false>},
      {"DynamicRNNV2Grad",
       "x, weight_input, weight_hidden, y, init_h, init_c, h, c, dy, dh, dc, i, j, f, o, tanhc, seq_length?, wci?, wcf?, "
       "wco?, mask? -> dw_input, dw_hidden, db, dx, dh_prev, dc_prev; " + lstm,
       "the gradients of DynamicRNNV2", dynamic_rnn_grad<false>},
      {"DynamicGRUV2",
       "x, weight_input, weight_hidden, bias_input?, bias_hidden?, seq_length?, init_h "
       "-> y, output_h, update, reset, new, hidden_new; " + gru,
       "one direction of one layer of GRU", dynamic_gru},
      {"DynamicGRUV2Grad",
       "x, weight_input, weight_hidden, y, init_h, h, dy, dh, update, reset, new, hidden_new, seq_length?, mask? "
       "-> dw_input, dw_hidden, db_input, db_hidden, dx, dh_prev; " + gru,
       "the gradients of DynamicGRUV2", dynamic_gru_grad},
  });
  // clang-format on
}

}  // namespace foothill::ops
