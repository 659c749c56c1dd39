// LSTM and GRU, with PyTorch's order of gates and of parameters. Each step in time is a product and a Map.
#include <algorithm>

#include "lower/values/kinds.h"
#include "ops/composite/fields.h"
#include "ops/elementwise/formulas.h"
#include "ops/recurrent/families.h"

namespace foothill::ops {
namespace {

using Vals = std::vector<Val>;

// Gates are [batch, gate, hidden], and the others are [batch, hidden]. The first state is the result of a step.
struct Step {
  Vals states;
  Vals saved;  // what the backward pass needs, in the order of the operator's lists
};
struct StepGradients {
  Vals from_input;  // of the gates' two parts
  Vals from_hidden;
  Vals states;  // of those before the step, apart from what flows through the gates
};

struct Cell {
  int64_t gates;
  std::vector<size_t> saved_states;  // where the states are among the saved values
  Step (*step)(const Val& from_input, const Val& from_hidden, const Vals& before);
  StepGradients (*step_back)(const Vals& saved, const Vals& before, const Vals& grads);
};

Step lstm_step(const Val& from_input, const Val& from_hidden, const Vals& before) {
  const auto gate = [&](int64_t k) { return from_input.at(1, k) + from_hidden.at(1, k); };
  const Val in = sigmoid(gate(0)), forget = sigmoid(gate(1)), update = tanh(gate(2)), out = sigmoid(gate(3));
  const Val cell = forget * before[1] + in * update;
  const Val squashed = tanh(cell);
  const Val hidden = out * squashed;
  return {{hidden, cell}, {in, update, forget, out, hidden, cell, squashed}};
}

StepGradients lstm_step_back(const Vals& saved, const Vals& before, const Vals& grads) {
  const Val &in = saved[0], &update = saved[1], &forget = saved[2], &out = saved[3], &squashed = saved[6];
  const Val cell = grads[1] + grads[0] * out * (1 - squashed * squashed);
  const Vals gates{cell * update * in * (1 - in), cell * before[1] * forget * (1 - forget),
                   cell * in * (1 - update * update), grads[0] * squashed * out * (1 - out)};
  return {gates, gates, {cell.number(0), cell * forget}};
}

Step gru_step(const Val& from_input, const Val& from_hidden, const Vals& before) {
  const Val reset = sigmoid(from_input.at(1, 0) + from_hidden.at(1, 0));
  const Val keep = sigmoid(from_input.at(1, 1) + from_hidden.at(1, 1));
  const Val fresh = tanh(from_input.at(1, 2) + reset * from_hidden.at(1, 2));
  const Val hidden = fresh + keep * (before[0] - fresh);
  return {{hidden}, {reset, keep, fresh, from_hidden.at(1, 2), hidden}};
}

StepGradients gru_step_back(const Vals& saved, const Vals& before, const Vals& grads) {
  const Val &reset = saved[0], &keep = saved[1], &fresh = saved[2], &recalled = saved[3];
  const Val of_fresh = grads[0] * (1 - keep) * (1 - fresh * fresh);
  const Val of_reset = of_fresh * recalled * reset * (1 - reset);
  const Val of_keep = grads[0] * (before[0] - fresh) * keep * (1 - keep);
  return {{of_reset, of_keep, of_fresh}, {of_reset, of_keep, of_fresh * reset}, {grads[0] * keep}};
}

Cell lstm_cell() { return {4, {4, 5}, lstm_step, lstm_step_back}; }
Cell gru_cell() { return {3, {4}, gru_step, gru_step_back}; }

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

// A run is one direction of one layer. Sequences are [time, batch, feature].
class Network {
 public:
  Network(Cell cell, const In& input, const std::vector<In>& parameters, const std::vector<In>& starts,
          OptionalIn batch_sizes, bool has_biases, Int64 layers, bool is_bidirectional, bool is_batch_first)
      : cell_(std::move(cell)),
        input_(input),
        parameters_(parameters),
        per_run_(has_biases ? 4 : 2),
        directions_(is_bidirectional ? 2 : 1),
        runs_(directions_ * require_between(layers, 1, INT32_MAX)),
        is_batch_first_(is_batch_first) {
    require_absent(batch_sizes, "packed sequences");
    require_rank(input, 3);
    require_terms(input, {is_batch_first ? 1 : 0, 2});
    require_between("the length of params", std::ssize(parameters), runs_ * per_run_, runs_ * per_run_);
    require_rank(parameters[1], 2);
    require_not_empty(parameters[1]);
    hidden_ = parameters[1].size(1);
    for (int64_t p = 0; p < std::ssize(parameters); ++p) {
      const int64_t features = p / per_run_ < directions_ ? input.size(2) : directions_ * hidden_;
      const Shape matrix{cell_.gates * hidden_, p % per_run_ == 0 ? features : hidden_};
      require_shape(parameters[p], p % per_run_ < 2 ? matrix : Shape{matrix[0]});
      require_same_type(parameters[p], input);
    }
    if (!starts.empty())
      require_between("the length of hx", std::ssize(starts), std::ssize(cell_.saved_states),
                      std::ssize(cell_.saved_states));
    for (size_t s = 0; s < cell_.saved_states.size(); ++s)
      starts_.push_back(for_each_run(starts.empty() ? nullptr : &starts[s]));
  }

  // Without training, `saved` is empty.
  void forward(const Out& result, const std::vector<Out>& ends,
               const std::vector<const std::vector<Out>*>& saved) const {
    for (const auto* list : saved) require_saved(*list);
    Val x = by_time(input_);
    for (int64_t first = 0; first < runs_; first += directions_) {
      const Val y = scratch(x.shape_with(2, directions_ * hidden_), kFloat);
      for (int64_t run = first; run < first + directions_; ++run) {
        const Val from_input = stored_copy(gates(x, run, 0));
        Vals states = each_at(starts_, run);
        const Relay relay(states.size(), {batch(), hidden_});
        repeat(times(), Relay::kPeriod, [&](int64_t step) {
          const int64_t t = time_of(run, step);
          const Step next = cell_.step(from_input.at(0, t), gates(states[0], run, 1), states);
          states = relay.keep(step, next.states);
          for (size_t k = 0; k < saved.size(); ++k) store((*saved[k])[run].at(0, t), next.saved[k]);
          store(own_part(y, run).at(0, t), next.states[0]);
        });
        for (size_t s = 0; s < states.size(); ++s)
          store(ends[s].expect(starts_[s].shape(), input_.type()).at(0, run), states[s]);
      }
      x = y;
    }
    result = by_time(x).to(input_.type());
  }

  void backward(OptionalIn result_grad, const std::vector<std::optional<In>>& end_grads,
                const std::vector<const std::vector<In>*>& saved, const Out& input_grad,
                const std::vector<Out>& start_grads, const std::vector<Out>& parameter_grads) const {
    for (const auto* list : saved) require_saved(*list);
    require_between("the length of dparams", std::ssize(parameter_grads), runs_ * per_run_, runs_ * per_run_);
    if (result_grad) require_shape(*result_grad, input_.shape_with(2, directions_ * hidden_));
    Val y_grad = result_grad ? by_time(*result_grad).widened()
                             : zero(kFloat).broadcast({times(), batch(), directions_ * hidden_});
    const std::vector<In>& results = *saved[cell_.saved_states[0]];
    for (int64_t first = runs_ - directions_; first >= 0; first -= directions_) {
      const Val x = first == 0 ? by_time(input_)
                               : concatenate({results.begin() + first - directions_, results.begin() + first}, 2);
      Val x_grad = zero(kFloat);
      for (int64_t run = first; run < first + directions_; ++run) {
        Vals kept, grads;
        for (const auto* list : saved) kept.push_back((*list)[run].widened());
        for (const std::optional<In>& grad : end_grads)
          grads.push_back(for_each_run(grad ? &*grad : nullptr).at(0, run));
        const Val gate_grads = run_back(run, x, own_part(y_grad, run), kept, grads, parameter_grads);
        for (size_t s = 0; s < grads.size(); ++s)
          store(start_grads[s].expect(starts_[s].shape(), input_.type()).at(0, run), grads[s]);
        x_grad = stored_copy(x_grad + matmul(gate_grads, parameter(run, 0), kFloat));
      }
      y_grad = x_grad;
    }
    input_grad = by_time(y_grad).to(input_.type());
  }

 private:
  // Takes `grads` from the run's last states to its first. Returns the gradient of the input's part of the gates.
  Val run_back(int64_t run, const Val& x, const Val& y_grad, const Vals& saved, Vals& grads,
               const std::vector<Out>& parameter_grads) const {
    const Shape shape{times(), batch(), cell_.gates * hidden_};
    const std::array gate_grads{scratch(shape, kFloat), scratch(shape, kFloat)};
    const Val recalled = scratch({times(), batch(), hidden_}, kFloat);
    const Relay relay(grads.size(), {batch(), hidden_});
    repeat(times(), Relay::kPeriod, [&](int64_t done) {
      const int64_t step = times() - 1 - done;
      const int64_t t = time_of(run, step);
      Vals before = each_at(starts_, run);
      for (size_t s = 0; s < before.size() && step > 0; ++s)
        before[s] = saved[cell_.saved_states[s]].at(0, time_of(run, step - 1));
      grads[0] = grads[0] + y_grad.at(0, t);
      const StepGradients found = cell_.step_back(each_at(saved, t), before, grads);
      store(recalled.at(0, t), before[0]);
      store(gate_grads[0].at(0, t), concatenate(found.from_input, 1));
      store(gate_grads[1].at(0, t), concatenate(found.from_hidden, 1));
      grads = found.states;
      grads[0] = grads[0] + matmul(gate_grads[1].at(0, t), parameter(run, 1), kFloat);
      grads = relay.keep(step, grads);
    });
    const auto as_rows = [&](const Val& sequence) { return sequence.reshape({times() * batch(), sequence.size(2)}); };
    for (int64_t p = 0; p < per_run_; ++p) {
      const Val rows = as_rows(gate_grads[p % 2]);
      parameter_grads[run * per_run_ + p].assign(
          p < 2 ? matmul(transposed(rows), as_rows(p == 0 ? x : recalled), kFloat) : sum(rows, {0}).flat());
    }
    return gate_grads[0];
  }

  // `side` is 0 for the input's part, and 1 for that of the state.
  Val gates(const Val& x, int64_t run, int64_t side) const {
    const Val sums = matmul(x, transposed(parameter(run, side)), kFloat);
    return (per_run_ > 2 ? sums + parameter(run, 2 + side).widened() : sums).split(-1, cell_.gates, hidden_);
  }

  Val for_each_run(const In* states) const {
    const Shape shape{runs_, batch(), hidden_};
    if (states == nullptr) return zero(kFloat).broadcast(shape);
    require_shape(*states, shape);
    return states->widened();
  }

  template <class Tensor>
  void require_saved(const std::vector<Tensor>& list) const {
    require_between("the length of a list of saved values", std::ssize(list), runs_, runs_);
    for (const In& member : list) require_shape(member, {times(), batch(), hidden_});
    for (const In& member : list) require_same_type(member, input_);
  }

  const In& parameter(int64_t run, int64_t which) const { return parameters_[run * per_run_ + which]; }
  Val by_time(const Val& x) const { return is_batch_first_ ? x.move_axis(0, 1) : x; }
  Val own_part(const Val& y, int64_t run) const { return y.slice(2, run % directions_ * hidden_, hidden_); }
  int64_t times() const { return input_.size(is_batch_first_ ? 1 : 0); }
  int64_t batch() const { return input_.size(is_batch_first_ ? 0 : 1); }
  int64_t time_of(int64_t run, int64_t step) const { return run % directions_ == 0 ? step : times() - 1 - step; }

  Cell cell_;
  const In& input_;
  const std::vector<In>& parameters_;
  int64_t per_run_;
  int64_t directions_;
  int64_t runs_;
  bool is_batch_first_;
  int64_t hidden_ = 0;
  Vals starts_;
};

using Ins = const std::vector<In>&;
using OptionalIns = const std::optional<std::vector<In>>&;
using OptionalOuts = const std::optional<std::vector<Out>>&;

// The call has no seed.
void require_no_dropout(const Double& dropout, Int64 layers, bool training) {
  if (training && layers > 1 && dropout.inspect().real() != 0)
    refuse("dropout is {}, but Foothill does not have dropout between layers", dropout.inspect().real());
}

std::vector<const std::vector<Out>*> lists_to_save(
    bool training, std::initializer_list<const std::optional<std::vector<Out>>*> lists) {
  std::vector<const std::vector<Out>*> present;
  for (const auto* list : lists) {
    if (training && !*list) fail(ACLNN_ERR_PARAM_NULLPTR, "a list of saved values is null, but train needs them all");
    if (training) present.push_back(&**list);
  }
  return present;
}

std::vector<In> as_list(OptionalIn x) { return x ? std::vector{*x} : std::vector<In>(); }

struct LstmOptions {
  In input;
  std::vector<In> parameters;
  std::optional<std::vector<In>> starts;
  std::optional<In> batch_sizes;
  Int64 layers;
  Double dropout;
  bool has_biases, training, is_bidirectional, is_batch_first;
};

struct LstmArguments : LstmOptions {
  Out result, hidden_end, cell_end;
  std::optional<std::vector<Out>> in, update, forget, out, hidden, cell, squashed;
};

struct LstmBackwardArguments : LstmOptions {
  std::optional<In> result_grad, hidden_grad, cell_grad;
  std::vector<In> in, update, forget, out, hidden, cell, squashed;
  std::optional<OutputMask> mask;
  Out input_grad, first_hidden_grad, first_cell_grad;
  std::vector<Out> parameter_grads;
};

Network lstm_network(const LstmOptions& given) {
  require_no_dropout(given.dropout, given.layers, given.training);
  return {lstm_cell(),         given.input,      given.parameters, given.starts.value_or(std::vector<In>()),
          given.batch_sizes,   given.has_biases, given.layers,     given.is_bidirectional,
          given.is_batch_first};
}

void lstm(const LstmArguments& given) {
  lstm_network(given).forward(given.result, {given.hidden_end, given.cell_end},
                              lists_to_save(given.training, {&given.in, &given.update, &given.forget, &given.out,
                                                             &given.hidden, &given.cell, &given.squashed}));
}

void lstm_backward(const LstmBackwardArguments& given) {
  if (given.mask) refuse_present(given.mask->name, "a choice among this operator's outputs");
  lstm_network(given).backward(
      given.result_grad, {given.hidden_grad, given.cell_grad},
      {&given.in, &given.update, &given.forget, &given.out, &given.hidden, &given.cell, &given.squashed},
      given.input_grad, {given.first_hidden_grad, given.first_cell_grad}, given.parameter_grads);
}

// clang-format off
template <class A>
Fields<A> with_lstm_options(std::string_view next, const Fields<A>& fields) {
  return with_fields_before(next, fields, {
      {&A::batch_sizes, "batchSizes", kIndexTypes}, {&A::has_biases, "hasBiases"}, {&A::layers, "numLayers"},
      {&A::dropout, "dropout"}, {&A::training, "train"}, {&A::is_bidirectional, "bidirectional"},
      {&A::is_batch_first, "batchFirst"}});
}

Fields<LstmArguments> lstm_fields() {
  using A = LstmArguments;
  return with_lstm_options<A>("output", {
      {&A::input, "input"}, {&A::parameters, "params"}, {&A::starts, "hx"},
      {&A::result, "output"}, {&A::hidden_end, "hy"}, {&A::cell_end, "cy"},
      {&A::in, "iOut"}, {&A::update, "jOut"}, {&A::forget, "fOut"}, {&A::out, "oOut"}, {&A::hidden, "hOut"},
      {&A::cell, "cOut"}, {&A::squashed, "tanhCOut"}});
}

Fields<LstmBackwardArguments> lstm_backward_fields() {
  using A = LstmBackwardArguments;
  return with_lstm_options<A>("outputMask", {
      {&A::input, "input"}, {&A::starts, "hx"}, {&A::parameters, "params"},
      {&A::result_grad, "dy"}, {&A::hidden_grad, "dh"}, {&A::cell_grad, "dc"},
      {&A::in, "i"}, {&A::update, "j"}, {&A::forget, "f"}, {&A::out, "o"}, {&A::hidden, "h"}, {&A::cell, "c"},
      {&A::squashed, "tanhc"}, {&A::mask, "outputMask"},
      {&A::input_grad, "dxOut"}, {&A::first_hidden_grad, "dhPrevOut"}, {&A::first_cell_grad, "dcPrevOut"},
      {&A::parameter_grads, "dparamsOut"}});
}
// clang-format on

void gru(In input, Ins parameters, OptionalIn start, OptionalIn batch_sizes, bool has_biases, Int64 layers,
         Double dropout, bool training, bool is_bidirectional, bool is_batch_first, Out result, Out end,
         OptionalOuts reset, OptionalOuts keep, OptionalOuts fresh, OptionalOuts recalled, OptionalOuts hidden) {
  require_no_dropout(dropout, layers, training);
  Network(gru_cell(), input, parameters, as_list(start), batch_sizes, has_biases, layers, is_bidirectional,
          is_batch_first)
      .forward(result, {end}, lists_to_save(training, {&reset, &keep, &fresh, &recalled, &hidden}));
}

void gru_backward(In input, Ins parameters, OptionalIn start, OptionalIn result_grad, OptionalIn end_grad, Ins reset,
                  Ins keep, Ins fresh, Ins recalled, Ins hidden, OptionalIn batch_sizes, bool has_biases, Int64 layers,
                  bool is_bidirectional, bool is_batch_first, Out input_grad, Out start_grad,
                  const std::vector<Out>& parameter_grads) {
  Network(gru_cell(), input, parameters, as_list(start), batch_sizes, has_biases, layers, is_bidirectional,
          is_batch_first)
      .backward(result_grad, {end_grad}, {&reset, &keep, &fresh, &recalled, &hidden}, input_grad, {start_grad},
                parameter_grads);
}

Val four_gates(const In& gates, const In& cell, OptionalIn bias) {
  require_rank(cell, 2);
  require_shape(gates, cell.shape_with(1, 4 * cell.size(1)));
  if (bias) require_shape(*bias, {gates.size(1)});
  return (bias ? gates.widened() + bias->widened() : gates.widened()).split(1, 4, cell.size(1));
}

void fused_lstm_cell(In from_input, In from_hidden, In cell, OptionalIn input_bias, OptionalIn hidden_bias,
                     Out hidden_out, Out cell_out, Out gates_out) {
  const Val gates = stored_copy(four_gates(from_input, cell, input_bias) + four_gates(from_hidden, cell, hidden_bias));
  const Step next = lstm_step(gates, zero(kFloat).broadcast(gates.shape()), {cell, cell.widened()});
  hidden_out.assign(next.states[0]);
  cell_out.assign(next.states[1]);
  gates_out.assign(concatenate({next.saved[0], next.saved[2], next.saved[1], next.saved[3]}, 1));
}

void fused_lstm_cell_backward(OptionalIn hidden_grad, OptionalIn cell_grad, In before, In cell, In gates, bool has_bias,
                              Out gates_grad, Out before_grad, OptionalOut bias_grad) {
  require_same_shape(before, cell);
  const Val saved = four_gates(gates, cell, {});
  const auto given = [&](OptionalIn grad) {
    if (grad) require_same_shape(*grad, cell);
    return grad ? grad->widened() : zero(kFloat);
  };
  const StepGradients found =
      lstm_step_back({saved.at(1, 0), saved.at(1, 2), saved.at(1, 1), saved.at(1, 3), cell, cell, tanh(cell.widened())},
                     {before, before.widened()}, {given(hidden_grad), given(cell_grad)});
  const Val all = stored_copy(concatenate(found.from_input, 1));
  gates_grad.assign(all);
  before_grad.assign(found.states[1]);
  if (has_bias && !bias_grad) fail(ACLNN_ERR_PARAM_NULLPTR, "gradBias is null, but hasBias asks for it");
  if (has_bias) bias_grad->assign(sum(all, {0}).flat());
}

}  // namespace

std::vector<Operator> recurrences() {
  const Parameter packing = index_tensor("batchSizes");
  constexpr const char* kLimits =
      "The lists after the results are written only with `train`. `batchSizes` and dropout between layers are refused.";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "LSTM",
       .body = composite("output, hy, cy = those of PyTorch's LSTM", lstm, lstm_fields()), .computes = kFloats,
       .accepts = {tested(kFloat16And32), documented({kFloat})}, .note = kLimits},
      {.name = "LstmBackward",
       .body = composite("dxOut, dhPrevOut, dcPrevOut, dparamsOut = the gradients of LSTM", lstm_backward, lstm_backward_fields()),
       .computes = kFloats, .accepts = {like("LSTM")}},
      {.name = "GRU",
       .parameters = {"input", "params", "hx", packing, "hasBiases", "numLayers", "dropout", "train", "bidirectional",
                      "batchFirst", "output", "hy", "rOut", "zOut", "nOut", "hnOut", "hOut"},
       .body = composite("output, hy = those of PyTorch's GRU", gru), .computes = kFloats,
       .accepts = {tested(kFloat16And32)}, .note = kLimits},
      {.name = "GRUBackward",
       .parameters = {"input", "params", "hx", "dy", "dh", "r", "z", "n", "hn", "h", packing, "hasBiases", "numLayers",
                      "bidirectional", "batchFirst", "dxOut", "dhPrevOut", "dparamsOut"},
       .body = composite("dxOut, dhPrevOut, dparamsOut = the gradients of GRU", gru_backward), .computes = kFloats,
       .accepts = {like("GRU")}},
      {.name = "ThnnFusedLstmCell",
       .parameters = {"inputGates", "hiddenGates", "cx", "inputBias", "hiddenBias", "hyOut", "cyOut", "storageOut"},
       .body = composite("hyOut, cyOut = one step of an LSTM; storageOut = its gates", fused_lstm_cell), .computes = kFloats,
       .accepts = {tested(kFloat16And32)}},
      {.name = "ThnnFusedLstmCellBackward",
       .parameters = {"gradHy", "gradCy", "cx", "cy", "storage", "hasBias", "gradGates", "gradCx", "gradBias"},
       .body = composite("gradGates, gradCx, gradBias = the gradients of ThnnFusedLstmCell", fused_lstm_cell_backward), .computes = kFloats,
       .accepts = {tested({kFloat}), like("ThnnFusedLstmCell")}},
  });
  // clang-format on
}

}  // namespace foothill::ops
