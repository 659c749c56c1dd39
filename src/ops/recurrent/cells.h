// One step in time of an LSTM and of a GRU, and its gradient. Gates are in PyTorch's order.
#pragma once

#include <vector>

#include "lower/values/val.h"

namespace foothill::ops {

using Vals = std::vector<lower::Val>;

// Gates are [batch, gate, hidden], and the others are [batch, hidden]. The first state is the result of a step.
struct Step {
  Vals states;
  Vals saved;  // what the backward pass needs
};
struct StepGradients {
  Vals from_input;  // of the gates' two parts
  Vals from_hidden;
  Vals states;  // of those before the step, apart from what flows through the gates
};

struct Cell {
  int64_t gates;
  std::vector<size_t> saved_states;  // where the states are among the saved values
  Step (*step)(const lower::Val& from_input, const lower::Val& from_hidden, const Vals& before);
  StepGradients (*step_back)(const Vals& saved, const Vals& before, const Vals& grads);
};

// It saves the input gate, the update, the forget gate, the output gate, the hidden state, the cell and its tanh.
Cell lstm_cell();
// It saves the reset gate, the keep gate, the fresh state, the state's part of that, and the hidden state.
Cell gru_cell();

}  // namespace foothill::ops
