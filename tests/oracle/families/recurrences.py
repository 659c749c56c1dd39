"""LSTM and GRU, beside PyTorch's."""

import numpy as np
import torch
from harness.arrays import array, close, gradients, zeros
from harness.samples import samples
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def lstm_step(from_input, from_hidden, states):
    i, f, g, o = (from_input + from_hidden).chunk(4, 1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    c = f * states[1] + i * g
    return [o * c.tanh(), c], [i, g, f, o, o * c.tanh(), c, c.tanh()]


def gru_step(from_input, from_hidden, states):
    (r, z), (_, _, x_n), (_, _, h_n) = (
        (from_input + from_hidden).sigmoid().chunk(3, 1)[:2],
        from_input.chunk(3, 1),
        from_hidden.chunk(3, 1),
    )
    n = (x_n + r * h_n).tanh()
    h = (1 - z) * n + z * states[0]
    return [h], [r, z, n, h_n, h]


def saved_values(step, x, starts, parameters, per_run, directions, live):
    """For each kind of value, a [time, batch, hidden] array for each run. They mean nothing where `live` is false."""
    runs = []
    for first in range(0, len(parameters) // per_run, directions):
        for run in range(first, first + directions):
            weights, states, steps = (
                parameters[run * per_run : (run + 1) * per_run] + [0, 0],
                [each[run] for each in starts],
                {},
            )
            for t in range(len(x))[:: -1 if run > first else 1]:
                new, steps[t] = step(x[t] @ weights[0].T + weights[2], states[0] @ weights[1].T + weights[3], states)
                states = [after.where(live[t], before) for after, before in zip(new, states, strict=True)]
                steps[t][4 : 4 + len(states)] = states
            runs.append([torch.stack(each) for each in zip(*(steps[t] for t in range(len(x))), strict=True)])
        x = torch.cat([run[4] for run in runs[first:]], 2)
    return list(zip(*runs, strict=True))


@samples("LSTM", "LstmBackward", "GRU", "GRUBackward")
def network(draw):
    is_lstm, layers, directions = draw.operator.startswith("L"), draw.randint(1, 2), draw.randint(1, 2)
    has_biases, batch_first, type = draw.chance(0.7), draw.chance(), draw.type
    times, batch = draw.choice([1, 2, 5, 9, 12]), draw.size(17)
    features, hidden = draw.size(17, empty=False), draw.size(17, empty=False)
    is_packed = batch > 0 and not batch_first and draw.chance()
    lengths = sorted((draw.randint(1, times) if is_packed and i > 0 else times for i in range(batch)), reverse=True)
    live = (torch.arange(times)[:, None] < torch.tensor(lengths))[..., None]
    sizes = array(live.sum((1, 2)).numpy(), draw.type_of("batchSizes")) if is_packed else None
    x = draw.numbers((batch, times, features) if batch_first else (times, batch, features))
    starts = [draw.numbers((layers * directions, batch, hidden)) for _ in range(1 + is_lstm)]
    rows, parameters = (3 + is_lstm) * hidden, []
    for run in range(layers * directions):
        shapes = [(rows, features if run < directions else directions * hidden), (rows, hidden)] + [
            (rows,)
        ] * 2 * has_biases
        parameters += [draw.numbers(shape, scale=0.3) for shape in shapes]

    def run(x, *rest):
        states, weights = rest[: len(starts)], rest[len(starts) :]
        options = has_biases, layers, 0.0, True, directions == 2, batch_first
        network, hx = (torch.lstm, states) if is_lstm else (torch.gru, states[0])
        if not is_packed:
            return network(x, hx, weights, *options)
        packed = pack_padded_sequence(x.reshape(times, batch, features), lengths)
        y, *ends = network(packed.data, packed.batch_sizes, hx, weights, *options[:-1])
        return pad_packed_sequence(packed._replace(data=y))[0], *ends

    by_time = x.wide.transpose(0, 1) if batch_first else x.wide
    if is_packed:
        x = x.but(values=np.where(live, x.values, np.nan).astype(x.values.dtype).reshape(-1, features))
    inputs = [x, *starts, *parameters]
    results = run(*(each.wide for each in inputs))
    saved = saved_values(
        lstm_step if is_lstm else gru_step,
        by_time,
        [s.wide for s in starts],
        [p.wide for p in parameters],
        2 + 2 * has_biases,
        directions,
        live,
    )
    hx = starts if is_lstm else starts[0]
    if "Backward" not in draw.operator:
        training = draw.chance(0.7)
        defined = live.numpy()
        lists = [[close(each, type, 4).but(defined=defined) for each in kind] if training else None for kind in saved]
        return (
            x,
            parameters,
            hx,
            sizes,
            has_biases,
            layers,
            0.0,
            training,
            directions == 2,
            batch_first,
            *(close(each, type, 4) for each in results),
            *lists,
        )
    grads, lists = (
        [draw.numbers(each.shape) for each in results],
        [[array(each, type) for each in kind] for kind in saved],
    )
    # The saved values were rounded to the type.
    found = [
        close(each, type, 4, {"FLOAT16": 2**16, "BFLOAT16": 2**19}.get(type, 256))
        for each in gradients(run, inputs, *grads)
    ]
    outputs = *found[: 1 + len(starts)], found[1 + len(starts) :]
    if is_lstm:
        return (
            x,
            hx,
            parameters,
            *grads,
            *lists,
            sizes,
            has_biases,
            layers,
            0.0,
            True,
            directions == 2,
            batch_first,
            None,
            *outputs,
        )
    return x, parameters, hx, *grads, *lists, sizes, has_biases, layers, directions == 2, batch_first, *outputs


@samples("ThnnFusedLstmCell", "ThnnFusedLstmCellBackward")
def lstm_cell(draw):
    cell, type = draw.numbers((draw.size(9), draw.size(33, empty=False))), draw.type
    gates = [draw.numbers((cell.shape[0], 4 * cell.shape[1])) for _ in range(2)]
    bias = draw.maybe(draw.numbers(gates[0].shape[1:]))

    def step(from_input, cell):
        return lstm_step(from_input, gates[1].wide + (2 * bias.wide if bias else 0), [None, cell])

    states, (i, g, f, o, *_) = step(gates[0].wide, cell.wide)
    kept = torch.cat([i, f, g, o], 1)
    if "Backward" not in draw.operator:
        return *gates, cell, bias, bias, *(close(each, type, 4) for each in (*states, kept))
    grads = [draw.maybe(draw.numbers(cell.shape)) for _ in range(2)]
    found = gradients(
        lambda *given: step(*given)[0], [gates[0], cell], *(grad or zeros(cell.shape, type) for grad in grads)
    )
    results = [
        close(each, type, 16, {"FLOAT16": 2**15, "BFLOAT16": 2**18}.get(type, 64)) for each in (*found, found[0].sum(0))
    ]
    return (
        *grads,
        cell,
        array(states[1], type),
        array(kept, type),
        bool(bias),
        *results[:2],
        results[2] if bias else None,
    )
