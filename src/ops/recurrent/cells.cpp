#include "ops/recurrent/cells.h"

#include "ops/composite/composite.h"
#include "ops/elementwise/formulas.h"
#include "ops/recurrent/families.h"

namespace foothill::ops {
namespace {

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

Val four_gates(const In& gates, const In& cell, OptionalIn bias) {
  require_rank(cell, 2);
  require_shape(gates, cell.shape_with(1, product(4, cell.size(1))));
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

Cell lstm_cell() { return {4, {4, 5}, lstm_step, lstm_step_back}; }
Cell gru_cell() { return {3, {4}, gru_step, gru_step_back}; }

std::vector<Operator> fused_cells() {
  // clang-format off
  return known_from(Source::kPlugIn, {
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
