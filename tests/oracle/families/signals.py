"""Spectra beside PyTorch's, and the gated delta rule a token at a time."""

import numpy as np
import torch
from harness.arrays import array, close
from harness.samples import samples


@samples("Stft")
def stft(draw):
    size, hop = draw.size(65, empty=False), draw.randint(1, 9)
    x = draw.numbers((*[draw.size(3, empty=False)] * draw.randint(0, 1), size + draw.size(257)))
    window_size = draw.choice([size, draw.randint(1, size)])
    window = draw.maybe(draw.numbers((window_size,), draw.type_of("window")))
    weights = window.wide if window else torch.ones(window_size, dtype=torch.float64)
    is_real = not (x.wide.is_complex() or weights.is_complex())
    normalized, one_sided, returns_complex = draw.chance(), is_real and draw.chance(), draw.chance()
    y = torch.stft(x.wide, size, hop, window_size, weights, False, "reflect", normalized, one_sided, True)
    part, whole = ("DOUBLE", "COMPLEX128") if x.type in ("DOUBLE", "COMPLEX128") else ("FLOAT", "COMPLEX64")
    out = close(y, whole, size) if returns_complex else close(torch.view_as_real(y), part, size)
    return x, window, out, size, hop, window_size, normalized, one_sided, returns_complex


@samples("RecurrentGatedDeltaRule", "ChunkGatedDeltaRule", weight=0.15)
def gated_delta_rule(draw):
    decodes = draw.operator.startswith("Recurrent")
    choices = draw.choice([[1], range(1, 9)]) if decodes else [0, 1, 5, 31, 32, 33, 64, 150]
    lengths = [draw.choice(choices) for _ in range(draw.randint(1, 3))]
    lengths[-1] += sum(lengths) == 0
    count, heads, group = sum(lengths), draw.randint(1, 2), draw.randint(1, 2)
    columns, value_columns = (draw.size(33, empty=False) for _ in range(2))
    query, key = (draw.numbers((count, heads, columns)) for _ in range(2))
    key = array(torch.nn.functional.normalize(key.wide, dim=2).numpy(), draw.type)
    value, beta = (
        draw.numbers((count, heads * group, value_columns)),
        draw.uniform_numbers((count, heads * group), 0, 1),
    )
    g = draw.maybe(draw.uniform_numbers(beta.shape, -1, 0, "FLOAT"))
    gk = draw.maybe(draw.uniform_numbers((*beta.shape, columns), -1, 0, "FLOAT")) if decodes else None
    states = draw.numbers((count + 2 if decodes else len(lengths), heads * group, value_columns, columns))
    blocks = draw.sample(range(count + 2), count)
    accepted = draw.maybe([draw.randint(1, length) for length in lengths]) if decodes else None

    before, after, out = states.wide, states.wide, value.wide
    queries, keys = (x.wide.repeat_interleave(group, 1).unsqueeze(3) for x in (query, key))
    decays = ((g.wide if g else 0 * beta.wide)[..., None] + (gk.wide if gk else 0)).exp()
    values, betas = value.wide.unsqueeze(3), beta.wide[..., None, None]
    for i, start in enumerate(np.cumsum([0, *lengths[:-1]])):
        state = before[blocks[start + (accepted[i] - 1 if accepted else 0)] if decodes else i]
        for t in range(start, start + lengths[i]):
            state = state * decays[t].unsqueeze(1)
            state = state + betas[t] * (values[t] - state @ keys[t]) @ keys[t].mT
            out[t], after[blocks[t] if decodes else i] = 0.5 * (state @ queries[t])[..., 0], state

    out, after, lengths = close(out, draw.type, units=256), close(after, draw.type, units=256), array(lengths, "INT32")
    if not decodes:
        return query, key, value, beta, states, lengths, 0.5, g, out, after
    accepted = accepted and array(accepted, "INT32")
    return query, key, value, beta, after.but(before=states), lengths, array(blocks, "INT32"), g, gk, accepted, 0.5, out
