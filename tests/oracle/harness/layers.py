"""A weight with its scales and bias, drawn at random, and what a product with it must give."""

import numpy as np
import torch

from .arrays import Array, array, exactly, pack_nibbles, sum_error, tiled, within

FLOATS = ("FLOAT", "FLOAT16", "BFLOAT16")
NIBBLES = ("INT4", "INT32")
PACKED = ("INT64", "UINT64")


def in_words(weight, axis):
    """Eight INT4 in each INT32, along this axis."""
    words = pack_nibbles(np.moveaxis(weight.values, axis, -1)).view(np.int32)
    return Array(np.moveaxis(words, -1, axis), "INT32", innermost=axis % weight.rank)


def packed(scale, type, offset=0):
    """A FLOAT in the low half of a word, and nine bits of offset from bit 37 on."""
    low = np.ascontiguousarray(scale.values).view(np.uint32).astype(np.int64).reshape(scale.shape)
    return array(low + np.asarray(offset, np.int64) % 512 * 2**37 + 2**46, type)


def levels_between(value, error):
    return [torch.clamp(torch.round(value + sign * error), -128, 127) for sign in (-1, 1)]


def result(value, error, type):
    if type == "INT32":
        return exactly(value.numpy(), type)
    if type != "INT8":
        return within(error, value, type)
    low, high = levels_between(value, error + 1e-6 * value.abs())
    return within((high - low) / 2, (high + low) / 2, type)


def activated(function, value, error):
    """None of the functions has a slope above 1.2."""
    return function(value), 1.2 * error + 1e-6 * value.abs()


def sizes(draw, halves=1):
    """M, K and N. Some fill the strips of a tiled weight, and groups of the depth."""
    if draw.large:
        return 67, 256, 96 * halves
    return draw.size(17), draw.sizes.choice([8, 40, 64, 96]), draw.sizes.choice([8, 24, 32, 64]) * halves


def tokens(draw, shape, type=None):
    """The tensor, and its numbers."""
    type = type or draw.type
    x = draw.numbers(shape, "INT4" if type in NIBBLES else type)
    return (in_words(x, -1) if type == "INT32" else x.but(contiguous=type == "INT4")), x.wide


def cuts(draw, total, count, whole=False):
    """The ends of groups, of which some are empty. The last may end early."""
    ends = sorted(draw.choice([0, total, *[draw.randint(0, total)] * 3]) for _ in range(count))
    return np.array([*ends[:-1], total] if whole else ends)


def group_list(ends, type):
    return array(np.diff(ends, prepend=0) if type else ends, "INT64")


def group_of_each(ends, rows):
    """A row that is in none gets their number."""
    return torch.from_numpy(np.searchsorted(ends, np.arange(rows), side="right"))


class Layer:
    """`leading` is (E,) for the weights of groups, and `batch` is for those of a batch that share their scales.

    `scale` and `bias` are types, or None. The arguments of a call are the attributes that are Arrays.
    """

    def __init__(self, draw, x_type, type, k, n, leading=(), batch=(), scale=None, bias=None, groups=1, offsets=False):
        self.draw, self.k, self.leading = draw, k, leading
        numbers = draw.numbers((*leading, *batch, k, n), "INT4" if type in NIBBLES else type)
        self.axis = draw.choice([-1, -2])
        self.numbers, self.type = numbers, type
        self.weight = in_words(numbers, self.axis) if type == "INT32" else numbers
        self.real, self.magnitude = numbers.wide, numbers.wide.abs()
        self.lowered = 8 if x_type == "INT8" and type in NIBBLES else 0
        self.scale = self.zero_point = self.bias = None
        self.factor, self.inner, self.outer, self.offset = (
            torch.full((*leading, 1, n), v).double() for v in (1, 0, 0, 0)
        )
        if scale:
            shape = (*leading, groups, n) if groups > 1 else (*leading, n)
            self.scale = draw.numbers(shape, "FLOAT" if scale in PACKED else scale, scale=0.003)
            factor = self.scale.wide.reshape(*leading, groups, n)
            if scale in PACKED:
                offset = draw.numpy.integers(-256, 256, shape) * offsets
                self.offset = torch.from_numpy(offset).reshape(factor.shape)[..., :1, :]
                self.scale = packed(self.scale, scale, offset)
            if x_type in FLOATS or self.lowered or groups > 1:
                if x_type in FLOATS and draw.chance():
                    self.add_zero_point(draw.numbers(shape, scale, scale=3), 1)
                for_each_depth = factor.repeat_interleave(k // groups, -2)
                self.for_each_depth = for_each_depth
                self.real, self.magnitude = self.real * for_each_depth, self.magnitude * for_each_depth.abs()
            else:
                self.factor = factor
        if bias:
            self.bias = draw.small((*leading, n), bias, -999, 999)
            setattr(self, "inner" if bias == "INT32" or self.lowered else "outer", self.bias.wide.unsqueeze(-2))

    def add_zero_point(self, zero_point, sign, factor=1):
        self.zero_point = zero_point
        rows = zero_point.wide.reshape(*self.leading, -1, zero_point.shape[-1])
        shift = sign * rows.repeat_interleave(self.k // rows.shape[-2], -2) * factor
        self.real, self.magnitude = self.real + shift, self.magnitude + shift.abs()

    def tiled(self):
        if self.type == "INT32":
            return tiled(self.weight.but(innermost=None), width=8, turned=self.axis == -2)
        return tiled(self.weight, turned=self.draw.chance(0.25))

    def tiles(self):
        """The tiles as a tensor of rank 5, or else as tiled()."""
        width = 32 if self.type == "INT8" else 64
        (count, k, n), values = self.numbers.shape, self.numbers.values
        if self.type == "INT4" or n % width or self.draw.chance():
            return self.tiled()
        padded = np.pad(values, [(0, 0), (0, -k % 16), (0, 0)])
        tiles = Array(padded.reshape(count, -1, 16, n // width, width).transpose(0, 3, 1, 2, 4), self.type)
        return (in_words(tiles, -1) if self.type == "INT32" else tiles).but(format="FRACTAL_NZ")

    def times(self, x, token_scale=None, group=None, type=None, x_error=0):
        """The value, and its error. `group` has each row's, and `type` is the result's."""
        parts = [self.real, self.magnitude, self.inner, self.factor, self.outer, self.offset]
        token = 1 if token_scale is None else token_scale.wide.reshape(-1, 1)
        x, x_error = x - self.lowered, torch.zeros_like(x) + x_error
        if group is not None:
            parts = [torch.cat([part, torch.zeros_like(part[:1])])[group] for part in parts]
            x, x_error, token = x[:, None], x_error[:, None], token if token_scale is None else token[:, None]
        real, magnitude, inner, factor, outer, offset = parts
        factor = 1 if type == "INT32" else factor * token
        value = (x @ real + inner) * factor + outer + offset * (type == "INT8")
        size = (x.abs() @ magnitude + inner.abs()) * abs(factor) + outer.abs()
        error = sum_error(self.k) * size + x_error @ magnitude * abs(factor)
        return (value, error) if group is None else (value[:, 0], error[:, 0])


def groups_for(draw, k, possible=True):
    return draw.choice([1, k // 32]) if possible and k % 32 == 0 else 1
