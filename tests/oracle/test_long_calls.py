"""Operators that are loops of tasks, at the largest sizes that users bring."""

import numpy as np
import pytest
import torch
from harness.arrays import array, close, exactly, zeros
from harness.call import Call, check

STEPS = 32_000


def room(*shape):
    return exactly(np.zeros(shape), "FLOAT")


def test_a_long_lstm_has_pytorchs_values():
    random = np.random.default_rng(0)
    x, weights = array(random.normal(size=(STEPS, 1, 2)), "FLOAT"), array(random.normal(size=(8, 2)) / 2, "FLOAT")
    start, options = zeros((1, 1, 2), "FLOAT"), (False, 1, 0.0, False, False, False)
    results = [close(each, "FLOAT", 4) for each in torch.lstm(x.wide, [start.wide] * 2, [weights.wide] * 2, *options)]
    check("LSTM", (x, [weights] * 2, None, None, *options, *results, *[None] * 7))


@pytest.mark.parametrize(("operator", "gates"), [("LstmBackward", 4), ("GRUBackward", 3)])
def test_the_gradients_of_a_long_deep_network_take_workspace_in_proportion(operator, gates):
    layers, runs, x = 4, 8, zeros((STEPS, 1, 2), "FLOAT")
    shapes = [(gates, 2), (gates, 1), (gates,), (gates,)] * runs
    weights, saved = [zeros(shape, "FLOAT") for shape in shapes], [zeros((STEPS, 1, 1), "FLOAT")] * runs
    x_grad, weight_grads = room(*x.shape), [room(*shape) for shape in shapes]
    if operator == "LstmBackward":
        inputs = x, None, weights, x, None, None, *[saved] * 7, None, True, layers, 0.0, True, True, False, None
        arguments = *inputs, x_grad, room(runs, 1, 1), room(runs, 1, 1), weight_grads
    else:
        inputs = x, weights, None, x, None, *[saved] * 5, None, True, layers, True, False
        arguments = *inputs, x_grad, room(runs, 1, 1), weight_grads
    with Call(operator, arguments) as call:
        assert call.plan(repeatable=True).workspace_size < 32 * 4 * STEPS


def test_a_large_svd_takes_workspace_for_a_few_copies():
    size = 2048
    with Call(
        "Svd", (zeros((size, size), "FLOAT"), True, True, room(size), room(size, size), room(size, size))
    ) as call:
        assert call.plan(repeatable=True).workspace_size < 6 * 8 * size**2
