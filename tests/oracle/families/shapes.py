"""Operators that join, cut, repeat, shift and pad, and Arange."""

import functools
import math
from fractions import Fraction

import numpy as np
import torch
from harness.arrays import BOOLEAN, INTEGER, array, cast, exactly, kind, moved, promoted, rounding, within
from harness.samples import samples


@samples("Cat", weight=1)
def cat(draw):
    first = draw.bits(draw.shape(1))
    dim, mixed = draw.dim(first), draw.chance(0.3)
    members = [first]
    for _ in range(draw.choice([0, 1, 1, 2, 3] if draw.large else [0, 1, 1, 2, 3, 20])):
        shape = list(first.shape)
        shape[dim] = draw.randint(0, min(shape[dim] + 2, 40))
        members.append(draw.bits(shape))
    if not mixed:
        return members, dim, exactly(np.concatenate([x.values for x in members], dim), draw.type)
    members = [draw.numbers(x.shape, draw.type_of("tensors")) for x in members]
    deduced = functools.reduce(promoted, [x.type for x in members])
    joined = np.concatenate([cast(x.values, deduced) for x in members], dim)
    type = draw.type_of("out", holding=deduced)
    return members, dim, exactly(cast(joined, type), type)


@samples("Permute", weight=1)
def permute(draw):
    x = draw.bits(draw.shape())
    dims = draw.dims(x, x.rank)
    return x, dims, moved(x, lambda t: t.permute(dims))


@samples("Slice", weight=1)
def slice_(draw):
    x = draw.bits(draw.shape(1)).but(format=draw.choice(["ND", "NCL"]))
    dim = draw.dim(x)
    size = x.shape[dim]
    start = draw.choice([0, 1, -(2**63), draw.randint(-size - 2, size + 2)])
    end = draw.choice([size, -1, 2**63 - 1, draw.randint(-size - 2, size + 2)])
    step = draw.choice([1, 1, 2, 3, size + 1, 2**63 - 1])
    return x, dim, start, end, step, exactly(x.values.take(range(size)[start:end:step], dim), x.type, format=x.format)


@samples("Repeat", weight=1)
def repeat(draw):
    x = draw.bits(draw.shape())
    repeats = [1] * draw.randint(x.rank, min(x.rank + 2, 8))
    for axis in draw.sample(range(len(repeats)), min(len(repeats), 1 if draw.large else draw.randint(1, 8))):
        repeats[axis] = 0 if draw.chance(0.03) else draw.randint(1, 3 if math.prod(repeats) < 8 else 2)
    draw.not_portable_if(sum(n > 1 for n in repeats[1:]) > 3)
    return x, repeats, exactly(np.tile(x.values, repeats), x.type)


@samples("RepeatInterleaveIntWithDim", weight=1)
def repeat_interleave(draw):
    x = draw.bits(draw.shape(1))
    dim, repeats = draw.dim(x), draw.choice([2, 3] if draw.large else [0, 1, 2, 3, 4, 17])
    return x, repeats, dim, repeats * x.shape[dim], exactly(np.repeat(x.values, repeats, dim), x.type)


@samples("Roll", weight=1)
def roll(draw):
    x = draw.bits(draw.shape())
    dims = [draw.dim(x) for _ in range(draw.randint(0, x.rank + 1) if x.rank else 0)]
    shifts = [draw.choice([1, -1, draw.randint(-300, 300), draw.randint(-(2**40), 2**40)]) for _ in dims or [None]]
    return x, shifts, dims, moved(x, lambda t: torch.roll(t, shifts, dims))


@samples("ConstantPadNd", weight=1)
def constant_pad(draw):
    x, value = draw.bits(draw.shape()).but(format=draw.choice(["ND", "NCL", "NCHW"])), draw.fill_value()
    pad = []
    for size in x.shape[::-1][: draw.randint(0, x.rank)]:
        most = 3 if len(pad) < 6 and not (draw.large and size < 8) else 1
        pad += [draw.randint(-min(size // 3, 2), most) for _ in range(2)]
    positions = np.arange(x.values.size).reshape(x.shape)
    for axis, (before, after) in zip(reversed(range(x.rank)), zip(pad[::2], pad[1::2], strict=True), strict=False):
        margins = [(max(before, 0), max(after, 0)) if other == axis else (0, 0) for other in range(x.rank)]
        kept = np.arange(max(-before, 0), x.shape[axis] + min(after, 0))
        positions = np.pad(positions.take(kept, axis), margins, constant_values=-1)
    return x, pad, value, exactly(np.append(x.values, cast(value.values, x.type))[positions], x.type, format=x.format)


@samples("ReflectionPad1d", weight=1)
def reflection_pad(draw):
    x = draw.bits((*draw.shape(1, 2), draw.size(6, empty=False)) if draw.chance(0.2) else draw.shape(2, 3, empty=False))
    padding = [draw.choice([0, x.shape[-1] - 1, draw.randrange(x.shape[-1])]) for _ in range(2)]
    return x, padding, exactly(np.pad(x.values, [(0, 0)] * (x.rank - 1) + [padding], "reflect"), x.type)


@samples("Arange", weight=1)
def arange(draw):
    def scalar(value, type):
        return array(abs(value) if type == "UINT8" else value, type)

    start = scalar(draw.choice([draw.uniform(-20, 20), 2**60 + 1 if draw.type == "INT64" else 0]), draw.type)
    step = scalar(draw.choice([-3, -1.25, 1, 1.1, 7]), draw.type_of("step"))
    if start.values > 2**53:
        step = array(3, "INT64")
    first, stride = start.values.item(), step.values.item()
    count = 100_003 if draw.large else draw.size()
    end = array(
        first + count * stride - (stride / 2 if count and kind(step.type) > INTEGER else 0), draw.type_of("end")
    )
    # An end that its type has wrapped or rounded too far gives way to one that is exact.
    if kind(end.type) == BOOLEAN and stride > 0 >= first:
        end = array(True, "BOOL")
    elif np.isinf(end.values) or not 0 <= (Fraction(end.values.item()) - Fraction(first)) / stride <= count + 1:
        end = array(first + count * stride, "INT64" if isinstance(first + stride, int) else "DOUBLE")
    count = math.ceil((Fraction(end.values.item()) - Fraction(first)) / Fraction(stride))
    type = draw.type_of("out")
    values = first + np.arange(count) * stride
    if values.dtype.kind == "i" or kind(type) == INTEGER:
        return start, end, step, exactly(cast(values, type), type)
    return start, end, step, within(2 * rounding(type) * (abs(first) + abs(values)), values, type)
