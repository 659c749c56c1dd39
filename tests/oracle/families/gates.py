"""Gated activations and rotary positions."""

import math

import torch
import torch.nn.functional as F
from harness.arrays import UNDERFLOW, close, rounding, sum_error, within
from harness.samples import samples


def two_halves(draw):
    shape = list(draw.shape(1))
    dim = draw.randrange(-len(shape), len(shape))
    shape[dim] *= 2
    x = draw.numbers(shape, scale=draw.choice([1, 4]))
    return x, dim, x.wide.tensor_split(2, dim)


@samples("SwiGlu", weight=1)
def swi_glu(draw):
    x, dim, (gate, value) = two_halves(draw)
    draw.not_portable_if(x.values.size == 0)
    y = F.silu(gate) * value
    return x, dim, within(12 * rounding() * y.abs(), y, x.type)


@samples("GeGluV3", weight=1)
def ge_glu(draw):
    x, dim, halves = two_halves(draw)
    approximate, left = draw.randint(0, 1), draw.chance()
    gate, value = halves if left else halves[::-1]
    gelu = F.gelu(gate, approximate=["none", "tanh"][approximate])
    # In the left tail the rounding of the argument is magnified, and PyTorch's own 1 + erf(x) cancels.
    error = 12 * rounding() * (1 + gate.clamp(max=0).abs() ** 3) * gelu.abs() + 1e-15 * gate.abs() + UNDERFLOW
    return x, dim, approximate, left, within(error * value.abs(), gelu * value, x.type), within(error, gelu, x.type)


@samples("GeluMul")
def gelu_mul(draw):
    *rows, half = draw.shape(2)
    x, approximate = draw.numbers((*rows, 2 * half)), draw.choice(["none", "tanh"])
    draw.not_portable_if(half > 512)
    gate, value = x.wide.tensor_split(2, -1)
    return x, approximate, close(F.gelu(gate, approximate=approximate) * value, x.type, 1)


def rotated(x, mode):
    """What cos multiplies, and what sin does."""
    even, odd = x[..., 0::2], x[..., 1::2]
    if mode == 1:
        return x, torch.stack([-odd, even], -1).flatten(-2)
    if mode == 3:
        return torch.cat([even, odd], -1), torch.cat([-odd, even], -1)
    parts = x.tensor_split(2 if mode == 0 else 4, -1)
    return x, torch.cat([-parts[i + 1] if i % 2 == 0 else parts[i - 1] for i in range(len(parts))], -1)


def is_usual_rotation(x, cos, mode):
    """It is BSND or TND, small, and has factors of its type that are shared by the heads and the batch."""
    shared = (1, x.shape[-3], 1, x.shape[-1])[-x.rank :]
    return mode < 2 and (cos.shape, cos.type) == (shared, x.type) and math.prod(x.shape[:-3]) * x.shape[-2] < 1000


@samples("RotaryPositionEmbedding", "RotaryPositionEmbeddingV2", weight=1)
def rotary(draw):
    is_v2, mode = "rotate" in draw.parameters, draw.randint(0, 3)
    depth = 2 * draw.size(65)
    shape = (draw.size(3), draw.size(65), draw.size(9), depth + (depth % 4 if mode == 2 else 0))
    x = draw.numbers(shape[1:] if draw.chance(0.3) else shape)
    angles = (*draw.ones_in(x.shape[:-1], 0.5), x.shape[-1])
    mixes = draw.chance(0.3)
    cos, sin = (draw.numbers(angles, draw.type_of(name) if mixes else x.type) for name in ("cos", "sin"))
    draw.not_portable_if(sin.type != x.type or not is_usual_rotation(x, cos, mode))
    straight, turned = rotated(x.wide, mode)
    matrix, product_error = None, 0
    if is_v2 and mode != 3 and draw.chance(0.7):
        matrix = draw.numbers(x.shape[-1:] * 2, draw.type_of("rotate"))
        turned = x.wide @ matrix.wide
        product_error = sum_error(x.shape[-1]) * (x.wide.abs() @ matrix.wide.abs()) * sin.wide.abs()
    terms = straight * cos.wide, turned * sin.wide
    out = within(3 * rounding() * (terms[0].abs() + terms[1].abs()) + product_error, sum(terms), x.type)
    return x, cos, sin, mode, *[matrix] * is_v2, out
