// A run is one direction of one layer of a recurrent network. Each step in time is a product and a Map.
#pragma once

#include <array>
#include <optional>

#include "ops/recurrent/cells.h"

namespace foothill::ops {

// Sequences are [time, batch, feature], and states are FLOAT [batch, hidden]. Nothing here checks them.
struct Run {
  using Val = lower::Val;
  // Pairs have the input's part of the gates first, and then the state's.
  struct Gradients {
    Val x;
    Vals starts;
    std::array<Val, 2> weights;
    std::array<Val, 2> biases;
  };

  // Stores to `y` and to each of `saved`, which has all that the cell saves or nothing. Returns the last states.
  Vals forward(const Val& y, const Vals& saved) const;
  // The gradients are FLOAT. Each is computed when it is stored.
  Gradients backward(const Vals& saved, const Val& y_grad, Vals end_grads) const;

  Cell cell;
  Val x;
  Vals starts;
  std::array<Val, 2> weights;                  // [gates * hidden, feature]
  std::array<std::optional<Val>, 2> biases{};  // [gates * hidden]
  bool is_reversed = false;
  // For sequences of different lengths: a mask of y. Where it is 0, y is 0 and the states stay as they are.
  std::optional<Val> live{};
};

}  // namespace foothill::ops
