"""The gradients of convolutions, and the special forms of those."""

import torch
import torch.nn.functional as F
from harness.arrays import close, gradients
from harness.samples import samples

from .windows import convolution, im2col


@samples("ConvolutionBackward", weight=1)
def convolution_gradient(draw):
    draw.parameters |= {"bias": draw.parameters["weight"], "output": draw.parameters["weight"]}
    x, weight, _, *options, y, cube_math_type = convolution(draw)
    grad, bias, mask = draw.numbers(y.shape, y.type), draw.numbers(y.shape[1:2]), [draw.chance(0.8) for _ in range(3)]
    found = gradients(lambda *given: torch.convolution(*given, *options), [x, weight, bias], grad)
    results = [close(each, x.type, units=256) if wanted else None for each, wanted in zip(found, mask, strict=True)]
    return grad, x, weight, draw.maybe(list(bias.shape)), *options, mask, cube_math_type, *results


@samples("ConvDepthwise2d")
def depthwise(draw):
    channels, kernel = draw.size(9, empty=False), [draw.sizes.randint(1, 3) for _ in range(2)]
    x = draw.numbers((draw.size(2, empty=False), channels, 5 + draw.size(33), 5 + draw.size(33)))
    weight = draw.numbers((channels * draw.sizes.randint(1, 2), 1, *kernel))
    bias, options = (
        draw.maybe(draw.numbers(weight.shape[:1])),
        [[draw.randint(1, 2) for _ in range(2)] for _ in range(3)],
    )
    y = F.conv2d(x.wide, weight.wide, bias and bias.wide, *options, channels)
    return x, weight, kernel, bias, *options, close(y, x.type), draw.cube_math_type()


@samples("ConvTbc", "ConvTbcBackward")
def along_time(draw):
    x, padding = (
        draw.numbers((3 + draw.size(65), draw.size(3, empty=False), draw.size(9, empty=False))),
        draw.randint(0, 2),
    )
    weight = draw.numbers((draw.sizes.randint(1, 3), x.shape[2], draw.size(9, empty=False)))
    bias = draw.numbers(weight.shape[2:])
    y = torch.conv_tbc(x.wide, weight.wide, bias.wide, padding)
    if draw.operator == "ConvTbc":
        return x, weight, bias, padding, close(y, x.type), draw.cube_math_type()
    grad = draw.numbers(y.shape)
    found = gradients(lambda *given: torch.conv_tbc(*given, padding), [x, weight, bias], grad)
    return grad, x, weight, bias, padding, draw.cube_math_type(), *(close(each, x.type, units=256) for each in found)


@samples("Im2colBackward")
def col2im(draw):
    x, *options, columns = im2col(draw)
    grad = draw.numbers(columns.shape)
    return grad, list(x.shape[-2:]), *options, close(torch._C._nn.col2im(grad.wide, x.shape[-2:], *options), x.type)
