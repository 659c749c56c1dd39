"""Convolution, pooling and resampling."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from harness.arrays import exactly, moved, sum_error, within
from harness.samples import samples


def convolution_of(x, weight, bias, stride, padding, dilation, transposed, extra, groups, type):
    """The arguments up to the output."""

    def convolve(x, weight, bias):
        return torch.convolution(x, weight, bias, stride, padding, dilation, transposed, extra, groups)

    terms = x.shape[1] // groups * math.prod(weight.shape[2:])
    magnitude = convolve(x.wide.abs(), weight.wide.abs(), bias and bias.wide.abs())
    out = within(sum_error(terms) * magnitude, convolve(x.wide, weight.wide, bias and bias.wide), type, format=x.format)
    return x, weight, bias, stride, padding, dilation, transposed, extra, groups, out


@samples("Convolution", weight=3)
def convolution(draw):
    axes, transposed = draw.sizes.randint(1, 3), draw.chance(0.4)
    kernel = [draw.sizes.randint(1, 7 - 2 * axes + 1) for _ in range(axes)]
    stride, dilation = ([draw.choice([1, 1, 2, 3]) for _ in kernel] for _ in range(2))
    reach = [e * (k - 1) + 1 for k, e in zip(kernel, dilation, strict=True)]
    padding = [draw.randint(0, (r - 1) // 2 if transposed else 3) for r in reach]
    extra = [draw.randrange(max(s, e)) if transposed else 0 for s, e in zip(stride, dilation, strict=True)]
    most = ([1025, 65, 9] if draw.large else [65, 9, 4])[axes - 1]
    sizes = [
        max(draw.size(most, empty=False), 1 if transposed else r - 2 * p) for r, p in zip(reach, padding, strict=True)
    ]
    groups = draw.sizes.choice([1, 1, 2, 3])
    ins, outs = (draw.size(17 if draw.large else 9, empty=False) for _ in range(2))
    if draw.sizes.random() < 0.2:
        groups, ins, outs = draw.size(33, empty=False), 1, draw.sizes.randint(1, 2)

    format = ["NCL", "NCHW", "NCDHW"][axes - 1]
    x = draw.numbers((draw.size(2), groups * ins, *sizes)).but(format=format)
    channels = (groups * ins, outs) if transposed else (groups * outs, ins)
    weight = draw.numbers((*channels, *kernel), draw.type_of("weight")).but(format=format)
    bias = draw.maybe(draw.numbers((groups * outs,), draw.type_of("bias")))
    options = stride, padding, dilation, transposed, extra, groups
    return *convolution_of(x, weight, bias, *options, draw.type_of("output")), draw.cube_math_type()


def image_shape(draw, least, empty=False):
    """[N, C, H, W] or [C, H, W]."""
    sizes = [max(draw.size(129 if draw.large else 17, empty=False), n) for n in least]
    return (*[draw.size(2, empty)] * draw.sizes.randint(0, 1), draw.size(7 if draw.large else 4, empty=False), *sizes)


def pair(draw, least, most):
    return [draw.randint(least, most) for _ in range(2)]


@samples("Im2col", weight=1)
def im2col(draw):
    kernel, dilation, padding, stride = pair(draw, 1, 3), pair(draw, 1, 2), pair(draw, 0, 3), pair(draw, 1, 3)
    least = [e * (k - 1) + 1 - 2 * p for k, e, p in zip(kernel, dilation, padding, strict=True)]
    x = draw.bits(image_shape(draw, least, empty=True))
    # Position 0 stands for the padding.
    positions = torch.arange(1, x.values.size + 1, dtype=torch.float64).reshape(x.shape)
    columns = torch._C._nn.im2col(positions, kernel, dilation, padding, stride).long().numpy()
    elements = np.append(np.zeros(1, x.values.dtype), x.values)
    return x, kernel, dilation, padding, stride, exactly(elements[columns], x.type)


def pooling(draw):
    """An image, and the kernel, strides and paddings, each of one value or two."""
    kernel, strides = pair(draw, 1, 5)[: draw.randint(1, 2)], pair(draw, 1, 4)[: draw.randint(1, 2)]
    paddings = [draw.randint(0, k // 2) for k in (kernel * 2)[:2]]
    paddings = [min(paddings)] if draw.chance(0.3) else paddings
    x = draw.numbers(image_shape(draw, [k - 2 * p for k, p in zip((kernel * 2)[:2], (paddings * 2)[:2], strict=True)]))
    return x.but(format="NCHW" if x.rank == 4 else "NCL"), kernel, strides, paddings


@samples("AvgPool2d", weight=2)
def avg_pool(draw):
    x, kernel, strides, paddings = pooling(draw)
    ceil_mode, count_padding, divisor = draw.chance(), draw.chance(), draw.choice([0, 0, 0, 3, -7])
    y, magnitude = (
        F.avg_pool2d(t, kernel, strides, paddings, ceil_mode, count_padding, divisor or None)
        for t in (x.wide, x.wide.abs())
    )
    out = within(sum_error(kernel[0] * kernel[-1]) * magnitude.abs(), y, x.type, format=x.format)
    return x, kernel, strides, paddings, ceil_mode, count_padding, divisor, draw.cube_math_type(), out


@samples("MaxPool", weight=2)
def max_pool(draw):
    x, kernel, strides, pads = pooling(draw)
    x = draw.sprinkled(x, math.nan, -math.inf, math.inf) if draw.chance(0.3) else x
    strides, ceil_mode = [] if draw.chance(0.2) else strides, draw.randint(0, 1)
    y = F.max_pool2d(x.wide, kernel, strides, pads, 1, bool(ceil_mode))
    pads = draw.choice([pads, (pads * 4)[:4], pads if any(pads) else []])
    return x, kernel, strides, 0, pads, [1] * draw.randint(1, 2), ceil_mode, within(0, y, x.type, format=x.format)


@samples("UpsampleNearest2d", weight=1)
def upsample_nearest(draw):
    batch, channels, *sizes = draw.size(2), draw.size(5), draw.size(65, empty=False), draw.size(65, empty=False)
    wanted = [draw.choice([n, 2 * n, draw.randint(1, 3 * n)]) for n in sizes]
    last = draw.chance()
    x = draw.bits((batch, *sizes, channels) if last else (batch, channels, *sizes)).but(
        format="NHWC" if last else "NCHW"
    )

    # PyTorch takes the ratio of the sizes in FLOAT, which now and then picks a neighbour.
    def resample(image):
        for axis, (old, new) in enumerate(zip(sizes, wanted, strict=True), 1 if last else 2):
            image = image.index_select(axis, torch.tensor([i * old // new for i in range(new)]))
        return image

    return x, wanted, moved(x, resample)
