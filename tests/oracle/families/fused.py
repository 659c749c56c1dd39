"""Fused activations and norms."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from harness.arrays import array, close, exactly, gradients, rounding, sum_error, within, zeros
from harness.samples import samples

from .gates import two_halves
from .norms import epsilon, last_axes, rms_norm_of


def untouched(shape, type):
    """An output that must not be written."""
    return exactly(np.zeros(shape), type, before=zeros(shape, type))


def levels(values, error, most=127, **options):
    """The nearest INT8, or either neighbour of a value that is within `error` of a tie."""
    low, high = (np.clip(np.rint(np.asarray(values + sign * error)), -most - 1, most) for sign in (-1, 1))
    return within((high - low) / 2, (high + low) / 2, "INT8", **options)


def quantised(values, error, type):
    """Likewise, but an INT32 holds eight INT4."""
    if type == "INT8":
        return levels(values, error)
    found = levels(values, error, 7)
    shape = (*found.shape[:-1], found.shape[-1] // 8, 8)
    nibbles = (found.values.astype(np.int64) & 15).reshape(shape)
    words = (nibbles << np.arange(0, 32, 4)).sum(-1).astype(np.uint32).view(np.int32)
    return exactly(words, "INT32", defined=(found.error == 0).reshape(shape).all(-1))


@samples("FastGelu", "FastGeluBackward", weight=0.15)
def fast_gelu(draw):
    def function(x):
        return x / (1 + torch.exp(-1.702 * x))

    x = draw.numbers(draw.shape(), scale=3)
    if draw.operator == "FastGelu":
        return x, close(function(x.wide), x.type, scale=0)
    grad = draw.numbers(x.shape)
    return grad, x, close(*gradients(function, [x], grad), x.type)


@samples("GeGluV3Backward", weight=0.15)
def ge_glu_backward(draw):
    x, dim, halves = two_halves(draw)
    approximate, left = draw.randint(0, 1), draw.chance()
    gate, value = halves if left else halves[::-1]
    grad, gate = draw.numbers(gate.shape), gate.requires_grad_()
    gelu = F.gelu(gate, approximate=["none", "tanh"][approximate])
    saved = array(gelu.detach(), x.type)
    parts = [*torch.autograd.grad(gelu * value, gate, grad.wide), grad.wide * saved.wide]
    return grad, x, saved, dim, approximate, left, close(torch.cat(parts if left else parts[::-1], dim), x.type)


@samples("ClippedSwiglu", weight=0.15)
def clipped_swiglu(draw):
    x, dim, (half, _) = two_halves(draw)
    draw.not_portable_if(x.rank < 2)
    rows = x.wide.reshape(math.prod(x.shape[:dim]), math.prod(x.shape[dim:]))
    alpha, limit, bias, interleaved = draw.choice([1.702, 0.5]), draw.choice([7.0, 0.75]), draw.random(), draw.chance()
    a, b = (rows[:, 0::2], rows[:, 1::2]) if interleaved else rows.tensor_split(2, 1)
    y = F.silu(alpha * a.clamp(max=limit)) / alpha * (b.clamp(-limit, limit) + bias)
    groups = draw.maybe(draw.integers((3,), 0, len(rows) // 2, "INT64"))
    if groups is not None:
        y[groups.values.sum() :] = 0
    return x, groups, dim, alpha, limit, bias, interleaved, close(y.reshape(half.shape), x.type)


@samples("MaskedSoftmaxWithRelPosBias", weight=0.15)
def masked_softmax(draw):
    x, scale = draw.numbers(draw.shape(2, 5)), draw.choice([1.0, 0.3])
    mask, bias = draw.maybe(draw.numbers(draw.ones_in(x.shape))), draw.numbers(draw.ones_in(x.shape))
    scores = x.wide * scale + bias.wide + (0 if mask is None else mask.wide)
    return x, mask, bias, scale, 0, close(scores.softmax(-1), x.type)


def standardised(x, axes, eps):
    """The result, the mean and rstd."""
    mean = x.mean(axes, keepdim=True)
    rstd = ((x - mean).square().mean(axes, keepdim=True) + eps).rsqrt()
    return (x - mean) * rstd, mean, rstd


def near(values, type, terms=1):
    """For sums of this many numbers of about 1, which may cancel."""
    values = values.detach()
    return close(values, type, scale=np.nan_to_num(values.abs().numpy()).max(initial=0) + terms**0.5, units=256)


def rows_and_factors(draw):
    """The epsilon is large enough that a row of equal numbers does not magnify the roundings."""
    x = draw.numbers(draw.shape(1, empty=False))
    axes, tail = last_axes(draw, x)
    gamma, beta = (draw.numbers(tail, draw.type_of("gamma")) for _ in range(2))
    return x, axes, gamma, beta, draw.choice([0.05, 0.75])


@samples("AddLayerNorm", "AddLayerNormGrad", weight=0.15)
def add_layer_norm(draw):
    x1, axes, gamma, beta, eps = rows_and_factors(draw)
    x2 = draw.numbers(x1.shape, draw.choice([x1.type, draw.type_of("x2")]))
    type, rows = x1.type if x1.type == x2.type else "FLOAT", (*x1.shape[: -len(axes)], 1)
    bias = draw.maybe(draw.numbers(gamma.shape)) if draw.operator == "AddLayerNorm" else None

    def function(x1, x2, gamma, beta):
        total = x1 + x2 + (0 if bias is None else bias.wide)
        return standardised(total, axes, eps)[0] * gamma + beta, total

    y, total = function(x1.wide, x2.wide, gamma.wide, beta.wide)
    mean, rstd = (each.reshape(rows) for each in standardised(total, axes, eps)[1:])
    if draw.operator == "AddLayerNorm":
        gives_sum = draw.chance(0.7)
        outputs = near(y, type), near(mean, "FLOAT"), near(rstd, "FLOAT")
        return (
            x1,
            x2,
            gamma,
            beta,
            bias,
            eps,
            gives_sum,
            *outputs,
            near(total, type) if gives_sum else untouched((), type),
        )
    grad, sum_grad = draw.numbers(x1.shape, type), draw.maybe(draw.numbers(x1.shape, type))
    dx, _, *of_factors = gradients(function, [x1, x2, gamma, beta], grad, sum_grad or zeros(x1.shape, type))
    outputs = near(dx, x1.type, 100), *(near(each, "FLOAT", math.prod(rows)) for each in of_factors)
    return grad, x1, x2, array(rstd, "FLOAT"), array(mean, "FLOAT"), gamma, sum_grad, *outputs


@samples("DeepNorm", "DeepNormGrad", weight=0.15)
def deep_norm(draw):
    x, axes, gamma, beta, eps = rows_and_factors(draw)
    gx, alpha = draw.numbers(x.shape), draw.choice([0.3, 1.0, 2.5])

    def function(x, gx, beta, gamma):
        return F.layer_norm(alpha * x + gx, gamma.shape, gamma, beta, eps)

    _, mean, rstd = standardised(alpha * x.wide + gx.wide, axes, eps)
    if draw.operator == "DeepNorm":
        y = function(x.wide, gx.wide, beta.wide, gamma.wide)
        return x, gx, beta, gamma, alpha, eps, near(mean, "FLOAT"), near(rstd, "FLOAT"), near(y, x.type)
    grad = draw.numbers(x.shape)
    found = gradients(function, [x, gx, beta, gamma], grad)
    outputs = [near(each, x.type, 100) for each in found[:2]] + [
        near(each, "FLOAT", mean.numel()) for each in found[2:]
    ]
    return grad, x, gx, gamma, array(mean, "FLOAT"), array(rstd, "FLOAT"), alpha, *outputs


def rms_normed(x, gamma, eps):
    return x * (x.square().mean(tuple(range(-gamma.dim(), 0)), keepdim=True) + eps).rsqrt() * gamma


@samples("GemmaRmsNorm", weight=0.15)
def gemma_rms_norm(draw):
    x = draw.numbers(draw.shape(1))
    gamma, eps, _, rstd = rms_norm_of(draw, x)
    return x, gamma, eps, close(rms_normed(x.wide, 1 + gamma.wide, eps), x.type, scale=0), rstd


@samples("AddRmsNormCast", "InplaceAddRmsNorm", weight=0.15)
def add_rms_norm_variants(draw):
    x1 = draw.numbers(draw.shape(1))
    x2 = draw.numbers(x1.shape)
    draw.not_portable_if(x1.values.size == 0)
    total = array(x1.wide + x2.wide, x1.type)
    gamma, eps, y, rstd = rms_norm_of(draw, total)
    if draw.in_place:
        return y.but(before=x1), exactly(total.values, total.type, before=x2), gamma, eps, rstd
    return x1, x2, gamma, eps, y.but(type="FLOAT"), y, rstd, exactly(total.values, total.type)


def norm_of_sum(draw, shape, tail, has_beta):
    """The first three arguments, beta and epsilon; the norm and its error; and the sum."""
    x1, x2, gamma, eps = draw.numbers(shape), draw.numbers(shape), draw.numbers(tail), epsilon(draw)
    beta = draw.maybe(draw.numbers(tail)) if has_beta else None
    y = rms_normed(x1.wide + x2.wide, gamma.wide, eps)
    error = sum_error(math.prod(tail)) * y.abs()
    if beta is not None:
        y, error = y + beta.wide, error + 4 * rounding() * beta.wide.abs()
    return (x1, x2, gamma), beta, eps, y, error, close(x1.wide + x2.wide, x1.type, scale=0, units=1)


@samples("AddRmsNormQuant", "AddRmsNormQuantV2", weight=0.15, refused=("rmsNormOut",))
def add_rms_norm_quant(draw):
    is_v2, shape, divides = "beta" in draw.parameters, draw.shape(1), draw.chance()
    tail = shape[-draw.randint(1, len(shape)) :]
    inputs, beta, eps, y, error, total = norm_of_sum(draw, shape, tail, is_v2)
    types = ("FLOAT", "INT32") if draw.type == "FLOAT16" else ("BFLOAT16", "BFLOAT16")
    if draw.chance():
        types = draw.type_of("scales1"), draw.type_of("zeroPoints1")
        draw.not_portable_if(True)

    def path():
        scales = draw.uniform_numbers(tail, *((0.01, 0.1) if divides else (10, 100)), types[0])
        zero_points, factor = draw.maybe(draw.small(tail, types[1])), scales.wide ** (-1 if divides else 1)
        shifted = y * factor + (0 if zero_points is None else zero_points.wide)
        return scales, zero_points, levels(shifted, error * factor + 1e-4)

    first, second = path(), path() if draw.chance() else (None, None, untouched(shape, "INT8"))
    factors = first[0], second[0], first[1], second[1]
    return *inputs, *factors, *[beta] * is_v2, -1, eps, divides, first[2], second[2], total, *[None] * is_v2


def rows_for(draw, type, least_rank):
    *leading, width = draw.shape(least_rank, 7, empty=False)
    return (*leading, -(-width // 8) * 8 if type == "INT32" else width)


@samples("AddRmsNormDynamicQuantV2", weight=0.15)
def add_rms_norm_dynamic_quant(draw):
    type = draw.type_of("y1Out")
    shape, most = rows_for(draw, type, 2), 127 if type == "INT8" else 7
    inputs, beta, eps, y, error, total = norm_of_sum(draw, shape, shape[-1:], True)
    smooths = [draw.maybe(draw.numbers(shape[-1:])) for _ in range(2)]
    mask = draw.choice([None, [True, False], [False, True], [True, True]])
    outputs = []
    for smooth, wanted in zip(smooths, mask or [True, None not in smooths], strict=True):
        draw.not_portable_if(smooth is not None and not wanted)
        factor = torch.ones(()) if smooth is None else smooth.wide
        scale, slack = ((each * factor).abs().amax(-1, keepdim=True) / most for each in (y, 2 * error))
        found = (
            quantised(y * factor / scale, 2 * most * slack / scale, type),
            within(slack[..., 0], scale[..., 0], "FLOAT"),
        )
        outputs.append(found if wanted else (untouched((), type), untouched((), "FLOAT")))
    (y1, scale1), (y2, scale2) = outputs
    return *inputs, *smooths, beta, eps, mask, y1, y2, total, scale1, scale2


@samples("RmsNormQuant", weight=0.15)
def rms_norm_quant(draw):
    type, eps = draw.type_of("y"), epsilon(draw)
    x = draw.numbers(rows_for(draw, type, 1))
    gamma, beta = (draw.numbers((*draw.choice([(), (1,)]), x.shape[-1])) for _ in range(2))
    scale, offset = draw.uniform_numbers((1,), 0.02, 0.5), draw.small((1,), "INT8", -3, 3)
    y = (rms_normed(x.wide, gamma.wide.flatten(), eps) + beta.wide.flatten()) / scale.wide + offset.wide
    return x, gamma, beta, scale, offset, eps, quantised(y, 2e-3, type)


@samples("GroupNormSilu", "GroupNormSwish", "GroupNormSwishGrad", weight=0.15)
def activated_group_norm(draw):
    x, eps = draw.numbers(draw.shape(2, 5, empty=False)), draw.choice([0.05, 0.75])
    batch, channels = x.shape[:2]
    groups = draw.choice([n for n in range(1, 66) if channels % n == 0])
    gamma, beta = draw.numbers((channels,)), draw.numbers((channels,))
    is_silu = draw.operator == "GroupNormSilu"
    scale, activates = (
        1.0 if is_silu else draw.choice([1.0, 1.702]),
        draw.operator != "GroupNormSwish" or draw.chance(0.8),
    )

    def function(x, gamma, beta):
        y = standardised(x.reshape(batch, groups, -1), 2, eps)[0].reshape(x.shape)
        y = (y.movedim(1, -1) * gamma + beta).movedim(-1, 1)
        return y * torch.sigmoid(scale * y) if activates else y

    statistics = [each[..., 0] for each in standardised(x.wide.reshape(batch, groups, -1), 2, eps)[1:]]
    if draw.operator == "GroupNormSwishGrad":
        draw.not_portable_if(channels // groups > 4000)
        grad, wanted = draw.numbers(x.shape), [draw.chance(0.8), draw.chance(0.8)]
        mean, rstd = (array(each, draw.type_of("mean")) for each in statistics)
        # From the statistics as they were saved, which are rounded.
        y = ((x.wide.reshape(batch, groups, -1) - mean.wide[..., None]) * rstd.wide[..., None]).reshape(
            batch, channels, -1
        )
        y = (y * gamma.wide[:, None] + beta.wide[:, None]).requires_grad_()
        (of_y,) = torch.autograd.grad(y * torch.sigmoid(scale * y), y, grad.wide.reshape(y.shape))
        saved = (each.contiguous() for each in (of_y, x.wide.reshape(y.shape), mean.wide, rstd.wide, gamma.wide))
        dx, *of_factors = torch.ops.aten.native_group_norm_backward(*saved, *y.shape, groups, [True] * 3)
        outputs = [near(each, x.type, y.numel() // channels) for each in of_factors]
        outputs = [each if flag else untouched(each.shape, x.type) for each, flag in zip(outputs, wanted, strict=True)]
        dx = near(dx.reshape(x.shape), x.type, 100)
        return grad, mean, rstd, x, gamma, beta, groups, "NCHW", scale, *wanted, dx, *outputs
    if is_silu:
        gamma, beta = draw.maybe(gamma), draw.maybe(beta)
    y = function(x.wide, 1 if gamma is None else gamma.wide, 0 if beta is None else beta.wide)
    options = (eps,) if is_silu else ("NCHW", eps, activates, scale)
    return x, gamma, beta, groups, *options, near(y, x.type), *(near(each, x.type) for each in statistics)
