"""Normalisations and softmax."""

import math

import numpy as np
import torch
from harness.arrays import UNDERFLOW, array, exactly, rounding, sum_error, within
from harness.samples import samples


def epsilon(draw):
    return draw.choice([1e-6, 1e-5, 0.01, 0.75])


def last_axes(draw, x):
    """The axes, and their sizes."""
    count = draw.choice([1, draw.randint(1, x.rank)])
    return tuple(range(-count, 0)), x.shape[-count:]


def rms_norm_of(draw, x):
    axes, tail = last_axes(draw, x)
    gamma, eps = draw.numbers(tail, draw.type_of("gamma")), epsilon(draw)
    draw.not_portable_if(gamma.type != x.type and (gamma.type, draw.operator) != ("FLOAT", "RmsNorm"))
    rstd = (x.wide.square().mean(axes, keepdim=True) + eps).rsqrt()
    y, error = x.wide * rstd * gamma.wide, sum_error(math.prod(tail))
    return gamma, eps, within(error * y.abs(), y, x.type), within(error * rstd, rstd, "FLOAT")


@samples("RmsNorm", weight=1)
def rms_norm(draw):
    x = draw.numbers(draw.shape(1), scale=draw.choice([0.01, 1, 300]))
    return x, *rms_norm_of(draw, x)


@samples("AddRmsNorm", weight=1)
def add_rms_norm(draw):
    x1 = draw.numbers(draw.shape(1))
    x2 = draw.numbers(x1.shape)
    draw.not_portable_if(x1.values.size == 0)
    total = array(x1.wide + x2.wide, x1.type)
    return x1, x2, *rms_norm_of(draw, total), exactly(total.values, total.type)


def far_from_zero(draw, shape):
    """Sometimes so far that a variance from the sum of squares would have no correct digit."""
    return draw.numbers(shape, centre=draw.choice([0, 1, 3000 if draw.type == "FLOAT" else 30]))


def standardized(x, axes, eps):
    """The result, the mean and rstd, each as a pair of its error and its value."""
    relative = sum_error(math.prod(x.shape[axis] for axis in axes))
    mean, mean_error = x.mean(axes, keepdim=True), relative * x.abs().mean(axes, keepdim=True)
    rstd = ((x - mean).square().mean(axes, keepdim=True) + eps).rsqrt()
    relative = relative + (mean_error * rstd).square()
    y = (x - mean) * rstd
    return (mean_error * rstd + relative * y.abs(), y), (mean_error, mean), (relative * rstd, rstd)


def scaled_and_shifted(error, y, weight, bias, shape):
    if weight is not None:
        error, y = error * weight.wide.abs().reshape(shape), y * weight.wide.reshape(shape)
    if bias is not None:
        y = y + bias.wide.reshape(shape)
    return error + rounding() * y.abs(), y


@samples("LayerNorm", weight=1)
def layer_norm(draw):
    x, eps = far_from_zero(draw, draw.shape(1)), epsilon(draw)
    axes, tail = last_axes(draw, x)
    weight, bias = (draw.maybe(draw.numbers(tail, draw.type_of(name))) for name in ("weight", "bias"))
    y, mean, rstd = standardized(x.wide, axes, eps)
    out = within(*scaled_and_shifted(*y, weight, bias, tail), x.type)
    if mean[1].numel() == 0 and draw.chance():
        mean = rstd = (0, torch.zeros(0, dtype=torch.float64))
    statistics = [draw.maybe(within(*pair, draw.type_of("meanOut"))) for pair in (mean, rstd)]
    return x, list(tail), weight, bias, eps, out, *statistics


@samples("GroupNorm", weight=1)
def group_norm(draw):
    x, eps = far_from_zero(draw, draw.shape(2)), epsilon(draw)
    batch, channels, area = *x.shape[:2], math.prod(x.shape[2:])
    groups = draw.choice([n for n in range(1, 66) if channels % n == 0])
    gamma, beta = (draw.maybe(draw.numbers((channels,))) for _ in range(2))
    y, *statistics = standardized(x.wide.reshape(batch, groups, channels // groups, area), (2, 3), eps)
    y = scaled_and_shifted(*y, gamma, beta, (groups, channels // groups, 1))
    out = within(*(part.reshape(x.shape) for part in y), x.type)
    statistics = [within(*(part.reshape(batch, groups) for part in pair), x.type) for pair in statistics]
    return x, gamma, beta, batch, channels, area, groups, eps, out, *statistics


def softmax_error(x, dim, type):
    """Relative. An exponential turns the rounding of its argument into one of its result."""
    logarithms = x.log_softmax(dim).abs().nan_to_num(0, 0)
    return 2 * sum_error(np.atleast_1d(x).shape[dim], type) + 2 * rounding(type) * logarithms


@samples("Softmax", weight=1)
def softmax(draw):
    x = draw.numbers(draw.shape(), scale=draw.choice([1, 30]), centre=draw.choice([0, 1000, -1000]))
    x = draw.sprinkled(x, -math.inf, share=draw.choice([0.1, 0.9])) if draw.chance(0.3) else x
    dim = draw.dim(x)
    y = x.wide.softmax(dim)
    underflow = 0 if x.type == "DOUBLE" else UNDERFLOW
    type = x.type if draw.chance(0.7) else draw.type_of("out")
    return x, dim, within(softmax_error(x.wide, dim, x.type) * y + underflow, y, type)


@samples("SoftmaxCrossEntropyWithLogits", weight=1)
def softmax_cross_entropy(draw):
    x = draw.numbers(draw.shape(2, 2), scale=draw.choice([1, 60]), centre=draw.choice([0, 1000]))
    labels = array(draw.numbers(x.shape, scale=3).wide.softmax(1), x.type)
    y, terms = x.wide.softmax(1), -labels.wide * x.wide.log_softmax(1)
    loss_error = 2 * sum_error(x.shape[1]) * (terms + labels.wide).sum(1)
    error = softmax_error(x.wide, 1, x.type) * y + rounding() * torch.maximum(y, labels.wide) + UNDERFLOW
    return x, labels, within(loss_error, terms.sum(1), x.type), within(error, y - labels.wide, x.type)
