"""The pools that are known from PyTorch's plug-in alone, and their gradients."""

import math

import numpy as np
import torch.nn.functional as F
from harness.arrays import FLOATING, array, close, exactly, gradients, kind
from harness.samples import samples


def axes_of(draw):
    return 3 if "3d" in draw.operator else 2


def image(draw, least):
    sizes = [max(draw.size(33 if len(least) == 2 else 9, empty=False), n) for n in least]
    return draw.small((*[draw.size(2, empty=False)] * draw.sizes.randint(0, 1), draw.size(4, empty=False), *sizes))


def windows(draw, most_dilation=1):
    """An image, and the kernel, stride, padding and dilation."""
    kernel, stride, dilation = ([draw.randint(1, most) for _ in range(axes_of(draw))] for most in (4, 3, most_dilation))
    x = image(draw, [(k - 1) * e + 1 for k, e in zip(kernel, dilation, strict=True)])
    return x, kernel, stride, [draw.randint(0, k // 2) for k in kernel], dilation


def gradient_of(draw, pool, x):
    grad = draw.numbers(pool(x.wide).shape)
    return grad, close(gradients(pool, [x], grad)[0], x.type)


@samples("AvgPool3d", "AvgPool2dBackward", "AvgPool3dBackward")
def average(draw):
    x, *options, _ = windows(draw)
    options += [draw.chance(), draw.chance()]
    divisor = draw.choice([0, 0, 3])

    def pool(x):
        return getattr(F, f"avg_pool{axes_of(draw)}d")(x, *options, divisor or None)

    if "Backward" not in draw.operator:
        return x, *options, divisor, close(pool(x.wide), x.type, 1)
    grad, result = gradient_of(draw, pool, x)
    return grad, x, *options, divisor, *[draw.cube_math_type()] * (axes_of(draw) == 2), result


@samples(
    *(f"Adaptive{which}Pool{axes}d{form}" for which in ("Avg", "Max") for axes in (2, 3) for form in ("", "Backward"))
)
def adaptive(draw):
    axes = axes_of(draw)
    x, sizes = image(draw, [1] * axes), [draw.randint(1, 7) for _ in range(axes)]
    if "Avg" in draw.operator:
        pool, places = getattr(F, f"adaptive_avg_pool{axes}d"), []
    else:
        pool = getattr(F, f"adaptive_max_pool{axes}d")
        places = [exactly(pool(x.wide, sizes, True)[1], draw.type_of("indices"))]
    if "Backward" not in draw.operator:
        return x, sizes, close(pool(x.wide, sizes), x.type, 1), *places
    grad, result = gradient_of(draw, lambda x: pool(x, sizes), x)
    return grad, x, *(array(each.values, each.type) for each in places), result


def mask_of(places, width, kernel, stride, padding, dilation):
    """The first row holds each winner's position within its window."""
    rows, columns = np.indices(places.shape[-2:])
    down = (places // width - (rows * stride[0] - padding[0])) // dilation[0]
    across = (places % width - (columns * stride[1] - padding[1])) // dilation[1]
    mask = np.zeros((*places.shape[:-2], math.prod(kernel), 32 * (math.ceil(rows.size / 16) + 1)), np.int8)
    mask[..., 0, : rows.size] = (down * kernel[1] + across).reshape(*places.shape[:-2], -1)
    return mask


@samples(
    *(f"MaxPool{name}{form}" for name in ("2dWithIndices", "2dWithMask", "3dWithArgmax") for form in ("", "Backward"))
)
def largest(draw):
    x, *options = windows(draw, 2)
    draw.not_portable_if(max(options[-1]) > 1)
    x = draw.sprinkled(x, -math.inf, 1, share=0.4) if kind(x.type) == FLOATING and draw.chance() else x
    pool, ceil_mode = getattr(F, f"max_pool{axes_of(draw)}d"), draw.chance()
    values, places = pool(x.wide, *options, ceil_mode, True)
    places = mask_of(places.numpy(), x.shape[-1], *options) if "Mask" in draw.operator else places
    type = draw.type_of("indices")
    if "Backward" not in draw.operator:
        return x, *options, ceil_mode, exactly(values, x.type), exactly(places, type)
    grad, result = gradient_of(draw, lambda x: pool(x, *options, ceil_mode), x)
    return grad, x, array(places, type), *options, ceil_mode, result


@samples("MaxUnpool2d", "MaxUnpool3d")
def unpool(draw):
    axes = axes_of(draw)
    whole = image(draw, [2] * axes)
    values, places = getattr(F, f"max_pool{axes}d")(whole.wide, 2, return_indices=True)
    sizes = list(whole.shape[-axes:])
    result = getattr(F, f"max_unpool{axes}d")(values, places, 2, output_size=sizes)
    options = [[2] * 3, [0] * 3] * (axes == 3)
    return (
        array(values, whole.type),
        array(places, draw.type_of("indices")),
        sizes,
        *options,
        exactly(result, whole.type),
    )
