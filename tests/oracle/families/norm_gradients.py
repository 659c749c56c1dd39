"""Batch normalisation, and the gradients of the other norms and of softmax."""

import math

import torch
import torch.nn.functional as F
from harness.arrays import array, close, gradients
from harness.samples import samples

from .norms import last_axes, layer_norm

EPS = 0.25


@samples("FastLayerNorm")
def fast_layer_norm(draw):
    return layer_norm(draw)


def statistics(x, axes, type="FLOAT"):
    return array(x.mean(axes, keepdim=True), type), array((x.var(axes, False, True) + EPS).rsqrt(), type)


def wanted(draw, found, type, terms):
    """A mask, and the results that it asks for."""
    mask = [draw.chance(0.8) for _ in found]
    return mask, *(
        close(each, type, 8 * terms**0.5) if chosen else None for each, chosen in zip(found, mask, strict=True)
    )


@samples("LayerNormBackward")
def layer_norm_gradient(draw):
    x = draw.numbers(draw.shape(1, empty=False))
    grad, (axes, tail) = draw.numbers(x.shape), last_axes(draw, x)
    mean, rstd = statistics(x.wide, axes, draw.type_of("mean"))
    weight = draw.maybe(draw.numbers(tail))
    factors = weight.wide if weight else torch.ones(tail).double()
    found = torch.ops.aten.native_layer_norm_backward(
        grad.wide, x.wide, tail, mean.wide, rstd.wide, factors, factors, [True] * 3
    )
    return grad, x, list(tail), mean, rstd, weight, weight, *wanted(draw, found, x.type, x.values.size)


@samples("GroupNormBackward")
def group_norm_gradient(draw):
    x = draw.numbers(draw.shape(2, 7, empty=False))
    batch, channels, area = *x.shape[:2], math.prod(x.shape[2:])
    sizes = batch, channels, area, draw.choice([n for n in range(1, 66) if channels % n == 0])
    mean, rstd = (
        each.but(values=each.values[..., 0]) for each in statistics(x.wide.reshape(batch, sizes[3], -1), 2, x.type)
    )
    grad, gamma = draw.numbers(x.shape), draw.maybe(draw.numbers((channels,)))
    factors = gamma.wide if gamma else torch.ones(channels).double()
    found = torch.ops.aten.native_group_norm_backward(
        grad.wide.contiguous(), x.wide.contiguous(), mean.wide, rstd.wide, factors, *sizes, [True] * 3
    )
    return grad, x, mean, rstd, gamma, *sizes, *wanted(draw, found, x.type, x.values.size)


@samples("RmsNormGrad")
def rms_norm_gradient(draw):
    x = draw.numbers(draw.shape(1, empty=False))
    grad, (axes, tail) = draw.numbers(x.shape), last_axes(draw, x)
    gamma = draw.numbers(tail)

    def rstd(x):
        return (x.square().mean(axes, keepdim=True) + EPS).rsqrt()

    found = gradients(lambda x, gamma: x * rstd(x) * gamma, [x, gamma], grad)
    return (
        grad,
        x,
        array(rstd(x.wide), "FLOAT"),
        gamma,
        *(close(each, x.type, 8 * x.values.size**0.5) for each in found),
    )


def batch(draw):
    """An input with several values in each channel, and the axes of those."""
    first, *rest = draw.shape(2, empty=False)
    x = draw.numbers((first + 1, *rest), centre=1)
    return x, (0, *range(2, x.rank))


def channel_vectors(draw, x, count, optional=False):
    vectors = [draw.uniform_numbers(x.shape[1:2], 0.5, 2) for _ in range(count)]
    return [draw.maybe(each) for each in vectors] if optional else vectors


def wide(x):
    return x and x.wide


def flat_statistics(x, axes):
    return [each.but(values=each.values.ravel()) for each in statistics(x.wide, axes, x.type)]


@samples("BatchNorm", weight=0.5)
def batch_norm(draw):
    (x, _), training = batch(draw), draw.chance(0.7)
    weight, bias = channel_vectors(draw, x, 2, optional=True)
    running = [None, None] if training and draw.chance(0.3) else channel_vectors(draw, x, 2)
    updated = [wide(each) for each in running]
    y, *saved = torch.native_batch_norm(x.wide, wide(weight), wide(bias), *updated, training, 0.125, EPS)
    if not training:
        saved = (updated[0], (updated[1] + EPS).rsqrt()) if draw.chance() else (torch.empty(0), torch.empty(0))
    running = [each and close(new, x.type).but(before=each) for each, new in zip(running, updated, strict=True)]
    return x, weight, bias, *running, training, 0.125, EPS, *(close(each, x.type, 4) for each in (y, *saved))


@samples("BatchNormBackward", weight=0.5)
def batch_norm_gradient(draw):
    (x, axes), training = batch(draw), draw.chance(0.7)
    grad, (weight,) = draw.numbers(x.shape), channel_vectors(draw, x, 1, optional=True)
    vectors = weight, *channel_vectors(draw, x, 2), *flat_statistics(x, axes)
    found = torch.ops.aten.native_batch_norm_backward(grad.wide, x.wide, *map(wide, vectors), training, EPS, [True] * 3)
    return grad, x, *vectors, training, EPS, *wanted(draw, found, x.type, x.values.size)


@samples("BatchNormStats")
def batch_statistics(draw):
    x, axes = batch(draw)
    return x, EPS, *(close(each.values.ravel(), x.type, 1) for each in statistics(x.wide, axes, "DOUBLE"))


@samples("BatchNormGatherStatsWithCounts")
def merge_statistics(draw):
    counts = array(draw.numpy.integers(1, 9, 3), draw.type_of("counts"))
    parts = [draw.numbers((int(n), 5), "DOUBLE").wide for n in counts.values]
    means, rstds = (
        array(torch.cat([each.wide for each in column]), draw.type)
        for column in zip(*(statistics(part, 0, "DOUBLE") for part in parts), strict=True)
    )
    x, whole = draw.numbers((2, 5)), torch.cat(parts)
    running = channel_vectors(draw, x, 2)
    updated = [each.wide for each in running]
    _, *merged = torch.native_batch_norm(whole, None, None, *updated, True, 0.125, EPS)
    units = {"FLOAT16": 2**15, "BFLOAT16": 2**18}.get(x.type, 64)
    running = [close(new, x.type, 1, units).but(before=each) for each, new in zip(running, updated, strict=True)]
    return x, means, rstds, *running, 0.125, EPS, counts, *(close(each, x.type, 1, units) for each in merged)


@samples("BatchNormElemt")
def normalize_by(draw):
    x, _ = batch(draw)
    (weight, bias), (mean, rstd) = channel_vectors(draw, x, 2, optional=True), channel_vectors(draw, x, 2)
    y = F.batch_norm(x.wide, mean.wide, rstd.wide**-2, wide(weight), wide(bias), eps=0)
    return x, weight, bias, mean, rstd, EPS, close(y, x.type, 4)


@samples("BatchNormReduceBackward", "BatchNormElemtBackward")
def gradient_in_pieces(draw):
    x, axes = batch(draw)
    grad, (weight,), (mean, rstd) = (
        draw.numbers(x.shape),
        channel_vectors(draw, x, 1, optional=True),
        flat_statistics(x, axes),
    )
    of_x, of_weight, of_bias = torch.ops.aten.native_batch_norm_backward(
        grad.wide, x.wide, wide(weight), None, None, mean.wide, rstd.wide, True, EPS, [True] * 3
    )
    sums, terms = [of_bias, of_weight / rstd.wide], x.values.size // x.shape[1]
    if "Reduce" in draw.operator:
        return (
            grad,
            x,
            mean,
            rstd,
            weight,
            True,
            True,
            True,
            *(close(each, x.type, 8 * terms**0.5) for each in (*sums, of_weight, of_bias)),
        )
    type = "DOUBLE" if x.type == "DOUBLE" else draw.type_of("sumDy")
    counts = array(torch.ones(terms), draw.type_of("counter"))
    units = {"FLOAT16": 2**15, "BFLOAT16": 2**18}.get(type, 64)
    return grad, x, mean, rstd, weight, *(array(each, type) for each in sums), counts, close(of_x, x.type, 8, units)


@samples("LogSoftmax")
def log_softmax(draw):
    x = draw.sprinkled(draw.numbers(draw.shape(), scale=draw.choice([1, 30]), centre=draw.choice([0, 1000])), -math.inf)
    dim = draw.dim(x)
    return x, dim, close(x.wide.log_softmax(dim), x.type, 1)


@samples("SoftmaxBackward", "LogSoftmaxBackward")
def softmax_gradient(draw):
    grad, prefix = draw.numbers(draw.shape(1)), "log_" * draw.operator.startswith("Log")
    dim = draw.dim(grad)
    y = array(getattr(draw.numbers(grad.shape).wide, f"{prefix}softmax")(dim), grad.type)
    found = getattr(torch, f"_{prefix}softmax_backward_data")(grad.wide, y.wide, dim, torch.float64)
    return grad, y, dim, close(found, grad.type, 4)


@samples("ScaledMaskedSoftmax")
def masked_softmax(draw):
    in_tiles = not draw.large and draw.sizes.random() < 0.4
    x = draw.numbers((draw.size(2), 1, 32, draw.sizes.choice([32, 96])) if in_tiles else draw.shape(2))
    mask = draw.integers(draw.ones_in(x.shape), 0, 1, draw.type_of("mask"))
    draw.not_portable_if(not in_tiles or mask.type != "BOOL")
    return x, mask, 0.5, False, close((x.wide / 2).masked_fill(mask.exact.bool(), -math.inf).softmax(-1), x.type, 0)
