"""Activations and their gradients, which PyTorch derives."""

import numpy as np
import torch
import torch.nn.functional as F
from harness.arrays import array, close, exactly, gradients, zeros
from harness.samples import samples

from .gates import is_usual_rotation


def inputs(draw, shape=None):
    return draw.numbers(draw.shape() if shape is None else shape, scale=draw.choice([1, 5]))


def options(draw, *names):
    """Scalars with a value that every type holds, and those values."""
    scalars = [draw.scalar(name, draw.randint(1, 3), most="DOUBLE") for name in names]
    return scalars, [float(scalar.values) for scalar in scalars]


ACTIVATIONS = {
    "Celu": (F.celu, "alpha"),
    "Mish": (F.mish,),
    "Hardshrink": (F.hardshrink, "lambd"),
    "Softshrink": (F.softshrink, "lambd"),
}


@samples(*ACTIVATIONS)
def activation(draw):
    function, *names = ACTIVATIONS[draw.operator]
    x, (scalars, values) = inputs(draw), options(draw, *names)
    return x, *scalars, close(function(x.wide, *values), x.type, int(draw.operator == "Celu"))


@samples("Hardtanh")
def hardtanh(draw):
    x, low, high = (
        draw.small(draw.shape()),
        draw.scalar("clipValueMin", 0),
        draw.scalar("clipValueMax", draw.randint(1, 3)),
    )
    return x, low, high, close(x.exact.clamp(0, int(high.values.real)), x.type, units=0)


GRADIENTS = {
    "SiluBackward": (F.silu,),
    "MishBackward": (F.mish,),
    "GeluBackward": (lambda x: F.gelu(x, approximate="tanh"),),
    "ThresholdBackward": (lambda x, threshold: F.threshold(x, threshold, 0), "threshold"),
    "SoftplusBackward": (F.softplus, "beta", "threshold"),
    "HardshrinkBackward": (F.hardshrink, "lambd"),
    "SoftshrinkBackward": (F.softshrink, "lambd"),
    "HardsigmoidBackward": (lambda x: F.hardtanh(x, -3, 3) / 6,),
    "HardswishBackward": (lambda x: x * (x.clamp(-3, 3) + 3) / 6,),
    "HardswishBackwardV2": (lambda x: x * (F.hardtanh(x, -3, 3) + 3) / 6,),
}


def gradient(draw, function, x=None):
    """The gradient of the result, the input, and the gradient of that."""
    x = x or inputs(draw)
    grad = draw.numbers(x.shape)
    return grad, x, close(gradients(function, [x], grad)[0], x.type, grad.wide.abs())


@samples(*GRADIENTS)
def activation_gradient(draw):
    function, *names = GRADIENTS[draw.operator]
    scalars, values = options(draw, *names)
    grad, x, result = gradient(draw, lambda x: function(x, *values))
    return grad, x, *scalars, result


@samples("SigmoidBackward", "TanhBackward")
def gradient_from_result(draw):
    y = draw.uniform_numbers(draw.shape(), 0, 1)
    grad = draw.numbers(y.shape)
    function = getattr(torch.ops.aten, draw.operator[:-8].lower() + "_backward")
    return grad, y, close(function(grad.wide, y.wide), y.type, grad.wide.abs())


@samples("GeluBackwardV2")
def gelu_gradient(draw):
    form = draw.choice(["none", "tanh"])
    grad, x, result = gradient(draw, lambda x: F.gelu(x, approximate=form))
    return grad, x, form, result


@samples("LeakyReluBackward")
def leaky_relu_gradient(draw):
    scalars, values = options(draw, "negativeSlope")
    grad, x, result = gradient(draw, lambda x: F.leaky_relu(x, *values))
    return grad, x, *scalars, draw.chance(), result


@samples("HardtanhBackward")
def hardtanh_gradient(draw):
    scalars, values = options(draw, "max")
    grad, x, result = gradient(draw, lambda x: F.hardtanh(x, 0, *values))
    return grad, x, draw.scalar("min", 0, most="DOUBLE"), *scalars, result


@samples("EluBackward")
def elu_gradient(draw):
    (scalars, values), is_result, x = options(draw, "alpha", "scale", "inputScale"), draw.chance(), inputs(draw)
    grad = draw.numbers(x.shape)
    expected = torch.ops.aten.elu_backward(grad.wide, *values, is_result, x.wide)
    return grad, *scalars, is_result, x, close(expected, x.type, 27 * grad.wide.abs())


@samples("LogitGrad")
def logit_gradient(draw):
    eps = draw.choice([-1, 0.25])
    grad, x, result = gradient(
        draw, lambda x: x.logit(eps if eps > 0 else None), draw.uniform_numbers(draw.shape(), 0.01, 0.99)
    )
    return x, grad, eps, result


@samples("MaskedScale")
def masked_scale(draw):
    x = inputs(draw)
    mask = draw.numbers(x.shape, "BOOL")
    return x, array(mask.values, draw.type_of("mask")), 1.25, close(x.wide * mask.wide * 1.25, x.type, 0)


@samples("LogSigmoid", "LogSigmoidForward")
def log_sigmoid(draw):
    x = inputs(draw)
    buffer = [zeros((1,), x.type)] if draw.operator == "LogSigmoidForward" else []
    return x, close(F.logsigmoid(x.wide), x.type, 0), *buffer


@samples("LogSigmoidBackward")
def log_sigmoid_gradient(draw):
    grad, x, result = gradient(draw, F.logsigmoid)
    return grad, x, draw.maybe(zeros((1,), x.type)), result


@samples("Prelu", "PreluBackward")
def learned_relu(draw):
    x = inputs(draw, draw.shape(1, empty=False))
    weight = draw.numbers((x.shape[1] if x.rank > 1 and draw.chance() else 1,))
    if draw.operator == "Prelu":
        return x, weight, close(F.prelu(x.wide, weight.wide), x.type, 0)
    grad = draw.numbers(x.shape)
    of_x, of_weight = gradients(F.prelu, [x, weight], grad)
    return (
        grad,
        x,
        weight,
        close(of_x, x.type, 0),
        close(of_weight, x.type, (grad.wide * x.wide).abs().sum() / weight.values.size),
    )


GATES = {
    "Glu": F.glu,
    "GluBackward": F.glu,
    "SwiGluGrad": lambda x, dim: F.silu(x.chunk(2, dim)[0]) * x.chunk(2, dim)[1],
}


@samples(*GATES)
def gate(draw):
    grad = draw.numbers(draw.shape(1, empty=False))
    dim, function = draw.dim(grad), GATES[draw.operator]
    x = draw.numbers(np.concatenate([grad.values] * 2, dim).shape)
    if draw.operator == "Glu":
        return x, dim, close(function(x.wide, dim), x.type, 0)
    return grad, x, dim, close(gradients(lambda x: function(x, dim), [x], grad)[0], x.type)


def rotated(x, cos, sin, mode):
    if mode == 3:
        x, mode = torch.cat([x[..., 0::2], x[..., 1::2]], -1), 0
    pairs = x.unflatten(-1, [(1, 2, -1), (-1, 2, 1), (2, 2, -1)][mode])
    return x * cos + torch.stack([-pairs[..., 1, :], pairs[..., 0, :]], -2).flatten(-3) * sin


@samples("RotaryPositionEmbeddingGrad")
def rotary_gradient(draw):
    outer, depth, mode = draw.shape(2, 3, empty=False), 4 * draw.size(3, empty=False), draw.randint(0, 3)
    x, grad = (draw.numbers((*outer, depth)) for _ in range(2))
    shape = (*draw.ones_in(outer), depth)
    cos, sin = draw.numbers(shape), draw.numbers(shape)
    draw.not_portable_if(not is_usual_rotation(x, cos, mode))
    found = [close(each, x.type) for each in gradients(lambda *given: rotated(*given, mode), [x, cos, sin], grad)]
    return (
        (grad, cos, sin, x, mode, *found)
        if draw.chance(0.7)
        else (grad, cos, sin, None, mode, found[0], zeros(shape, x.type), None)
    )


@samples("FakeQuantPerTensorAffineCachemask", "FakeQuantPerChannelAffineCachemask")
def fake_quantize(draw):
    x = inputs(draw, draw.shape(1, empty=False))
    by_channel, axis = "Channel" in draw.operator, draw.randrange(x.rank)
    count = x.shape[axis] if by_channel else 1
    scale = array(2.0 ** draw.numpy.integers(-3, 1, count), draw.type_of("scale"))
    zero = array(draw.numpy.integers(-3, 3, count), draw.type_of("zeroPoint"))
    spread = [torch.from_numpy(np.resize(each.values, x.shape[axis]).astype(np.float32)) for each in (scale, zero)]
    y, mask = torch.ops.aten.fake_quantize_per_channel_affine_cachemask(
        x.wide.float(), spread[0], spread[1].int(), axis, -8, 7
    )
    if not by_channel and draw.chance(0.2):
        return x, scale, zero, 0.0, -8, 7, exactly(x.values, x.type), exactly(np.ones(x.shape), "BOOL")
    return x, scale, zero, axis if by_channel else 1.0, -8, 7, close(y, x.type, units=0), exactly(mask, "BOOL")
