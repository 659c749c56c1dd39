"""The legacy forms of LSTM, GRU and the gradient of cdist, beside PyTorch's."""

import numpy as np
import pytest
import torch
from harness.arrays import array, close, exactly, gradients, zeros
from harness.call import check_legacy
from harness.library import Failure

TIMES, BATCH, FEATURES, HIDDEN = 11, 3, 5, 4
RANDOM = np.random.default_rng(0)
NOTHING = zeros((), "FLOAT")
# As the plug-in sets them.
OPTIONS = dict(
    cell_depth=1, keep_prob=1.0, cell_clip=-1.0, num_proj=0, time_major=True, activation="tanh", is_training=True
)
LSTM_OPTIONS = OPTIONS | dict(gate_order="ifjo", cell_type="LSTM", use_peephole=False, forget_bias=0.0, stateful=False)
GRU_OPTIONS = OPTIONS | dict(gate_order="rzh", reset_after=True)


def noise(*shape):
    return array(RANDOM.normal(size=shape) / 2, "FLOAT")


def near(values):
    return close(values, "FLOAT", 4)


def rooms(count, *shape):
    return [exactly(np.zeros(shape), "FLOAT", defined=False) for _ in range(count)]


def each_alone(network, lengths, direction):
    """A function that runs each sequence by itself. It gives y, padded with 0, and the last states."""

    def run(x, starts, parameters):
        ys, ends = [], []
        for b, length in enumerate(lengths):
            turn = (lambda steps: steps.flip(0)) if direction == "REDIRECTIONAL" else (lambda steps: steps)
            own = [start[None, None, b] for start in starts]
            hx = own if network is torch.lstm else own[0]
            y, *last = network(turn(x[:length, b, None]), hx, parameters, True, 1, 0.0, True, False, False)
            ys.append(torch.cat([turn(y), y.new_zeros(len(x) - length, 1, HIDDEN)]))
            ends.append(last)
        return torch.cat(ys, 1), *(torch.cat(each, 1)[0] for each in zip(*ends, strict=True))

    return run


@pytest.mark.parametrize("direction", ["UNIDIRECTIONAL", "REDIRECTIONAL"])
@pytest.mark.parametrize("lengths_as", [None, "mask", "numbers"])
@pytest.mark.parametrize(("name", "gradient"), [("DynamicRNN", "DynamicRNNGrad"), ("DynamicRNNV2", "DynamicRNNV2Grad")])
def test_an_lstm_and_its_gradients(name, gradient, lengths_as, direction):
    lengths = [TIMES, 1, 6] if lengths_as else [TIMES] * BATCH
    mask = np.broadcast_to((np.arange(TIMES)[:, None] < lengths)[..., None], (TIMES, BATCH, HIDDEN))
    given = {None: None, "mask": array(mask.copy(), "FLOAT16"), "numbers": array(lengths, "INT32")}[lengths_as]
    x, bias, starts = noise(TIMES, BATCH, FEATURES), noise(4 * HIDDEN), [noise(1, BATCH, HIDDEN) for _ in range(2)]
    rows = [FEATURES + HIDDEN] if name == "DynamicRNN" else [FEATURES, HIDDEN]
    weights, options = [noise(count, 4 * HIDDEN) for count in rows], LSTM_OPTIONS | dict(direction=direction)

    def run(*leaves):
        *matrices, bias, x, h, c = leaves
        direct, recurrent = torch.cat(matrices).T.split([FEATURES, HIDDEN], 1)
        return each_alone(torch.lstm, lengths, direction)(x, [h[0], c[0]], [direct, recurrent, bias, 0 * bias])

    leaves = [*weights, bias, x, *starts]
    y, *ends = run(*(each.wide for each in leaves))
    outputs, _ = check_legacy(name, [x, *weights, bias, given, *starts], [near(y), *rooms(7, *y.shape)], **options)
    last = -1 if direction == "UNIDIRECTIONAL" else 0
    for states, end in zip(outputs[1:3], ends, strict=True):
        assert np.allclose(states[last], end, atol=1e-5)

    y, h, c, *gates = (array(each, "FLOAT") for each in outputs)
    grads = [noise(*y.shape), noise(BATCH, HIDDEN), noise(BATCH, HIDDEN)]
    first = [x, *weights, bias] if name == "DynamicRNN" else [x, *weights]
    inputs = [*first, y, *starts, h, c, *grads, *gates, given or NOTHING, *[NOTHING] * 4]
    check_legacy(gradient, inputs, [near(each) for each in gradients(run, leaves, *grads)], **options)


def test_a_gru_and_its_gradients():
    x, start = noise(TIMES, BATCH, FEATURES), noise(BATCH, HIDDEN)
    weights, biases = [noise(count, 3 * HIDDEN) for count in (FEATURES, HIDDEN)], [noise(3 * HIDDEN) for _ in range(2)]

    def run(direct, recurrent, first_bias, second_bias, x, h):
        return each_alone(torch.gru, [TIMES] * BATCH, "")(x, [h], [direct.T, recurrent.T, first_bias, second_bias])

    leaves = [*weights, *biases, x, start]
    y, _ = run(*(each.wide for each in leaves))
    sums = x.wide @ weights[0].wide + torch.cat([start.wide[None], y[:-1]]) @ weights[1].wide
    reset, update, _ = (sums + biases[0].wide + biases[1].wide).sigmoid().chunk(3, 2)
    results = [*map(near, (y, y, update, reset)), *rooms(2, *y.shape)]
    outputs, _ = check_legacy("DynamicGRUV2", [x, *weights, *biases, None, start], results, **GRU_OPTIONS)

    y, h, *gates = (array(each, "FLOAT") for each in outputs)
    grads = [noise(*y.shape), noise(BATCH, HIDDEN)]
    found = [near(each) for each in gradients(run, leaves, *grads)]
    check_legacy("DynamicGRUV2Grad", [x, *weights, y, start, h, *grads, *gates, NOTHING], found, **GRU_OPTIONS)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (FEATURES + HIDDEN - 1, {}, "w has shape"),
        (FEATURES + HIDDEN, dict(num_proj=2), "num_proj"),
        (FEATURES + HIDDEN, dict(time_major=False), "time_major"),
        (FEATURES + HIDDEN, dict(use_peephole=True), "use_peephole"),
        (FEATURES + HIDDEN, dict(keep_prob=0.5), "keep_prob"),
        (FEATURES + HIDDEN, dict(gate_order="ijfo"), "gate_order"),
    ],
)
def test_what_an_lstm_refuses(rows, options, cause):
    inputs = [noise(1, 1, FEATURES), noise(rows, 4 * HIDDEN), noise(4 * HIDDEN), None, *[noise(1, 1, HIDDEN)] * 2]
    with pytest.raises(Failure, match=cause):
        check_legacy("DynamicRNN", inputs, rooms(8, 1, 1, HIDDEN), **LSTM_OPTIONS | options)


@pytest.mark.parametrize("p", [0.5, 1.0, 2.0, -1.0])
def test_the_gradient_of_distances(p):
    x1, x2, grad = noise(2, 3, 5), noise(2, 4, 5), noise(2, 3, 4)

    def distances(x1, x2):
        return torch.cdist(x1, x2, p if p >= 0 else np.inf)

    spread = grad.values[..., None], x1.values[:, :, None], x2.values[:, None], distances(x1.wide, x2.wide)[..., None]
    inputs = [array(np.broadcast_to(each, (2, 3, 4, 5)).copy(), "FLOAT") for each in spread]
    check_legacy("CdistGrad", inputs, [near(gradients(distances, [x1, x2], grad)[0])], p=p)
