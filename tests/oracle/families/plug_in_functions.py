"""The legacy operators behind the plug-in's own functions, apart from those for detection."""

import math

import numpy as np
import torch
from harness.arrays import array, close, exactly, gradients, within
from harness.samples import samples


@samples("LegacyApplyAdamD", "LegacyApplyAdamW", "LegacyApplyAdamV2")
def step_adam(draw):
    shape, beta1, beta2, lr, decay, eps = draw.shape(most_rank=3), 0.75, 0.875, 0.25, 0.125, 2**-6
    var, m, grad = (draw.numbers(shape) for _ in range(3))
    v, largest = (draw.uniform_numbers(shape, 0.5, 2) for _ in range(2))
    option, other_option, steps = draw.chance(), draw.chance(), draw.randint(1, 3)
    new_var, new_m, new_v, g = var.wide, m.wide, v.wide, grad.wide
    if draw.operator == "LegacyApplyAdamW":
        state = [new_var], [g], [new_m], [new_v], [largest.wide], [torch.tensor(float(steps))]
        options = dict(beta1=beta1, beta2=beta2, lr=lr, weight_decay=decay, eps=eps, foreach=False)
        torch.optim._functional.adamw(*state, amsgrad=option, maximize=other_option, **options)
        rest = (
            beta1**steps,
            beta2**steps,
            lr,
            decay,
            beta1,
            beta2,
            eps,
            grad,
            largest if option else None,
            option,
            other_option,
        )
    elif draw.operator == "LegacyApplyAdamD":
        new_m, new_v = g.lerp(new_m, beta1), g.square().lerp(new_v, beta2)
        rate = lr * math.sqrt(1 - beta2**steps) / (1 - beta1**steps)
        new_var -= rate * (g.lerp(new_m, beta1) if option else new_m) / (new_v.sqrt() + eps)
        rest = beta1**steps, beta2**steps, lr, beta1, beta2, eps, grad, option
    else:
        most_norm = draw.choice([-1.0, 2.0, 16.0])
        g = g / 4 if most_norm == 2 else g
        new_m, new_v = g.lerp(new_m, beta1), g.square().lerp(new_v, beta2)
        new_var = new_var * (1 - lr * decay) - (0.5 if option else lr) * new_m / (new_v.sqrt() + eps)
        rest = lr, beta1, beta2, eps, grad, most_norm, 8.0, decay, *((0.5, "mbart_adam") if option else (None, "adam"))
    return *(close(new, x.type, 4).but(before=x) for x, new in ((var, new_var), (m, new_m), (v, new_v))), *rest


@samples("LegacySignBitsPack", "LegacySignBitsUnpack")
def pack_signs(draw):
    rows, columns = draw.sizes.randint(1, 3), draw.size()
    if draw.operator.endswith("Unpack"):
        x, type = draw.numbers((rows * columns,)), draw.type_of("y")
        signs = np.where(np.unpackbits(x.values, bitorder="little"), 1, -1)
        return x, rows, type, exactly(signs.reshape(rows, 8 * columns), type)
    x = draw.sprinkled(draw.numbers((max(8 * rows * columns - draw.randint(0, 7), 0),)), 0)
    return x, rows, exactly(np.packbits(x.values >= 0, bitorder="little").reshape(rows, columns), "UINT8")


@samples("LegacyIFMR")
def search_for_a_scale(draw):
    values, has_offset = draw.numpy.normal(draw.choice([0, 1]), 1, (draw.size(9, empty=False), 97)), draw.chance()
    data = array(values, "FLOAT")
    counts, edges = np.histogram(data.wide, 32)
    low, high = (edges[np.searchsorted(counts.cumsum(), share * values.size)] for share in (1 / 64, 31 / 32))

    def candidate(factor):
        scale = (max(high, 0) * factor - min(low, 0)) / 255 if has_offset else max(-low, high) * factor / 127
        offset = -128 - round(min(low, 0) / scale) if has_offset else 0
        error = torch.fake_quantize_per_tensor_affine(data.wide, scale, offset, -128, 127) - data.wide
        return error.square().sum().item(), scale, offset

    _, scale, offset = min(map(candidate, (0.5, 0.75, 1, 1.25, 1.5)))
    inputs = data, array(edges[:1], "FLOAT"), array(edges[-1:], "FLOAT"), array(counts.cumsum(), "INT32")
    return (
        *inputs,
        63 / 64,
        31 / 32,
        [0.5, 1.5],
        0.25,
        has_offset,
        close([scale], "FLOAT"),
        within(0, [offset], "FLOAT"),
    )


@samples("LegacyNormalizeBatch")
def normalize_frames(draw):
    x, joins = draw.numbers((draw.size(3), draw.size(5, empty=False), 3 + draw.size(65))), draw.chance()
    lengths, result = draw.integers(x.shape[:1], 3, x.shape[2], "INT32"), x.wide
    for member, length in zip(result, lengths.values, strict=True):
        deviation, mean = torch.std_mean(member[:, :length], (0, 1) if joins else 1, keepdim=True)
        member.sub_(mean).div_(deviation + 0.125)
    return x, lengths, "all_features" if joins else "per_feature", 0.125, close(result, x.type, 16)


@samples("LegacyMaskedFillRange")
def fill_ranges(draw):
    x, rounds = draw.small([draw.size(9, empty=False) for _ in range(draw.sizes.randint(1, 3))]), draw.randint(1, 3)
    axis, values, result = draw.randrange(x.rank), draw.small((rounds,)), x.values.copy()
    starts, ends = (draw.integers((rounds, x.shape[0]), 0, x.shape[axis], "INT32") for _ in range(2))
    for i, j in np.ndindex(starts.shape):
        part = result[j : j + 1] if 0 < axis == x.rank - 1 else result
        part.swapaxes(0, axis)[starts.values[i, j] : ends.values[i, j]] = values.values[i]
    return x, starts, ends, values, axis - x.rank * draw.chance(), exactly(result, x.type)


@samples("LegacyAxpyWithSoftmaxAndDropOutDoMask", "LegacyDropoutWithMulsAndSoftmaxGrad")
def drop_after_softmax(draw):
    shape = draw.shape(1, 4)
    x1, x2, mask = draw.numbers(shape), draw.numbers(shape), draw.integers((math.prod(shape) + 5,), 0, 1, "UINT8")
    dim, factors = draw.dim(x1), mask.wide[:-5].reshape(shape) / 0.75
    shares = torch.softmax(x1.wide + x2.wide / 2, dim)
    if "Axpy" in draw.operator:
        return x1, x2, mask, 0.5, 0.75, [dim], close(shares, x1.type), close(shares * factors, x1.type)
    shares = array(shares, x1.type)
    slopes = torch._softmax_backward_data(x1.wide * factors, shares.wide, dim, torch.float64) / 2
    return x1, mask, shares, 0.5, 0.75, [dim], close(slopes, x1.type, 1)


@samples("LegacyScaledMaskedSoftmaxGrad")
def derive_masked_softmax(draw):
    grad = draw.numbers(draw.shape(2, 4))
    mask = draw.integers(draw.ones_in(grad.shape), 0, 1, draw.type_of("mask"))
    shares = array(draw.numbers(grad.shape).wide.masked_fill(mask.exact != 0, -1e4).softmax(-1), grad.type)
    slopes = torch._softmax_backward_data(grad.wide, shares.wide, -1, torch.float64) * (mask.exact == 0) / 2
    return grad, shares, mask, 0.5, False, close(slopes, grad.type, 1)


@samples("LegacyMultiHeadAttention", "LegacyMultiHeadAttentionGrad", weight=0.15)
def attend_with_linear_maps(draw):
    batch, heads, size, queries, keys = (draw.sizes.randint(1, 4) for _ in range(5))
    width, scores = heads * size, (batch, heads, queries, keys)
    tokens = [draw.numbers((batch * length, width)) for length in (queries, keys, keys)]
    learned_type = draw.type_of("query_weight")
    weights = [draw.numbers((width, width), learned_type, scale=0.5 / width**0.5) for _ in range(4)]
    biases, mask = (
        [draw.numbers((width,), learned_type, scale=0.25) for _ in range(4)],
        draw.numbers(draw.ones_in(scores)),
    )
    keep, has_float_shares = draw.choice([1.0, 0.5]), draw.chance()
    bits = draw.integers(((math.prod(scores) + 7) // 8,), 0 if keep < 1 else 255, 255, "UINT8")
    kept = torch.tensor(np.unpackbits(bits.values, count=math.prod(scores), bitorder="little")).reshape(scores)

    def steps(*inputs):
        def mapped(x, k):
            return torch.nn.functional.linear(x, inputs[3 + k], inputs[7 + k])

        q, k, v = (mapped(inputs[i], i).reshape(batch, -1, heads, size).transpose(1, 2) for i in range(3))
        shares = torch.softmax(q @ k.mT / size**0.5 + mask.wide, -1)
        context = (shares * kept / keep @ v).transpose(1, 2).reshape(-1, width)
        return mapped(context, 3), q / size**0.5, k, v, shares, shares * kept / keep, context

    def after_roundings(values, type="FLOAT16"):
        return within(2**-8 * (1 + values.abs().max().item()), values, type)

    inputs, options = tokens + weights + biases, (heads, size, keys, queries, keep, has_float_shares)
    types = ["FLOAT16"] * 4 + ["FLOAT" if has_float_shares else "FLOAT16"] + ["FLOAT16"] * 2
    result, *between = map(after_roundings, steps(*(x.wide for x in inputs)), types)
    given_bits = bits if keep < 1 else None
    if not draw.operator.endswith("Grad"):
        outputs = result, exactly(bits.values, "UINT8"), *between
        return *tokens, *weights[:3], mask, weights[3], *biases, None, *outputs, given_bits, *options
    grad = draw.numbers(result.shape)
    slopes = gradients(lambda *leaves: steps(*leaves)[0], inputs, grad)
    types = [learned_type] * 4 + ["FLOAT16"] * 3 + [learned_type] * 4
    outputs = map(after_roundings, [*slopes[3:7], *slopes[:3], *(x[None] for x in slopes[7:])], types)
    return *tokens, *weights, *(array(x.values, x.type) for x in between), grad, *outputs, given_bits, *options
