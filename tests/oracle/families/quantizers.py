"""Quantisers. Where every step is one FLOAT operation, NumPy's float32 gives the very levels."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from harness.arrays import TYPES, Array, array, cast, close, exactly, pack_nibbles
from harness.samples import samples

RANGES = {"INT4": (-8, 7), "INT8": (-128, 127), "UINT8": (0, 255), "INT32": (-(2**31), 2**31 - 1)}


def f32(x):
    return x.values.astype(np.float32)


def rounded(steps, levels="INT8"):
    return np.clip(np.nan_to_num(np.rint(np.asarray(steps, np.float64))), *RANGES[levels]).astype(np.int64)


def levels_in(word):
    return "INT4" if word == "INT32" else "INT8"


def stored(steps, word, levels=None, error=0):
    """The nearest levels, packed if they are INT4. One that `error` leaves in doubt is not compared."""
    levels = levels or levels_in(word)
    values, sure = rounded(steps, levels), rounded(steps - error, levels) == rounded(steps + error, levels)
    if levels == "INT4":
        values = pack_nibbles(values).view(TYPES[word][1])
        sure = sure.reshape(*values.shape, 8 if word == "INT32" else 2).all(-1)
    return exactly(values, word, defined=sure)


def by_rows(real, levels="INT8"):
    """The steps and the scales of symmetrical dynamic quantisation."""
    scale = abs(real).max(-1) / real.dtype.type(RANGES[levels][1])
    return real / scale[..., None], scale


def rows_shape(draw, least_rank=2, most_rank=3, unit=8):
    rank = draw.sizes.randint(least_rank, most_rank)
    return (*(draw.size(17) for _ in range(rank - 1)), unit * draw.size(9, empty=False))


def groups(draw, shape, cover=True):
    """Each group's count of rows, and each row's group. Without `cover`, rows may be left after the last."""
    rows = math.prod(shape[:-1])
    ends = np.sort(draw.numpy.integers(0, rows, draw.randint(1, 5), endpoint=True))
    if cover:
        ends[-1] = rows
    counts = np.diff(ends, prepend=0)
    of_row = np.concatenate([np.repeat(np.arange(len(counts)), counts), np.full(rows - ends[-1], len(counts) - 1)])
    return counts, of_row.reshape(shape[:-1])


def with_ties(draw, shape):
    return draw.sprinkled(draw.numbers(shape, scale=60), 0.5, 1.5, -2.5, np.nan, np.inf, -1000, share=0.2)


def along(draw, x, dim):
    """A shape for factors along a dimension, and the one in which they broadcast."""
    full = tuple(n if axis == dim % x.rank else 1 for axis, n in enumerate(x.shape))
    return draw.choice([((1,), (1,)), ((x.shape[dim],), full), (full, full)])


def scales(draw, shape, type):
    return draw.sprinkled(draw.uniform_numbers(shape, 0.1, 2, type), 1, -0.5, share=0.4)


@samples("Quantize")
def quantize(draw):
    x, levels = with_ties(draw, draw.shape(1, 4)), draw.type_of("out")
    dim = draw.dim(x)
    shape, spread = along(draw, x, dim)
    scale, zero = scales(draw, shape, draw.type_of("scales")), draw.maybe(draw.small(shape, draw.type_of("zeroPoints")))
    steps = f32(x) / f32(scale).reshape(spread) + (f32(zero).reshape(spread) if zero else 0)
    return x, scale, zero, levels, dim, exactly(rounded(steps, levels), levels)


@samples("AscendQuant", "AscendQuantV3")
def ascend_quant(draw):
    x, word = with_ties(draw, rows_shape(draw)), draw.type_of("y")
    dims = [draw.choice([-1, -2])] * (draw.operator == "AscendQuantV3")
    shape, spread = along(draw, x, dims[0] if dims else -1)
    scale, offset = scales(draw, shape, x.type), draw.maybe(draw.numbers(shape))
    steps = f32(x) * f32(scale).reshape(spread) + (f32(offset).reshape(spread) if offset else 0)
    return x, scale, offset, False, "round", word, *dims, stored(steps, word)


@samples("AscendAntiQuant")
def ascend_anti_quant(draw):
    values = draw.numbers(rows_shape(draw, 1), levels_in(draw.type))
    x = Array(pack_nibbles(values.values).view(np.int32), "INT32") if draw.type == "INT32" else values
    shape, type, out = draw.choice([(1,), values.shape[-1:]]), draw.type_of("scale"), draw.type_of("y")
    scale, offset = draw.numbers(shape, type), draw.maybe(draw.numbers(shape, type))
    real = (f32(values) + (f32(offset) if offset else 0)) * f32(scale)
    return x, scale, offset, out, False, exactly(cast(real, out), out)


@samples("GroupQuant")
def group_quant(draw):
    x, word, type = with_ties(draw, rows_shape(draw, 2, 2)), draw.type_of("y"), draw.type_of("scale")
    counts, group = groups(draw, x.shape)
    scale, offset = scales(draw, (len(counts), x.shape[1]), type), draw.maybe(draw.numbers((1,), type))
    steps = f32(x) * f32(scale)[group] + (f32(offset) if offset else 0)
    return x, scale, array(counts.cumsum(), draw.type_of("groupIndex")), offset, word, stored(steps, word)


@samples("DequantBias")
def dequant_bias(draw):
    x, out = draw.small((draw.size(17), draw.size(65, empty=False)), least=-999, most=999), draw.type_of("out")
    weight = draw.numbers(x.shape[1:], draw.type_of("weightScale"))
    row, bias = (
        draw.maybe(draw.numbers(x.shape[:1], "FLOAT")),
        draw.maybe(draw.small(x.shape[1:], draw.type_of("bias"))),
    )
    before, after = (0, 0) if not bias else (bias.wide, 0) if bias.type == "INT32" else (0, bias.wide)
    real = (x.wide + before) * weight.wide * (row.wide[:, None] if row else 1) + after
    return x, weight, row, bias, TYPES[out][0], close(real, out, scale=4, units=8)


@samples("InplaceQuantScatter")
def quant_scatter(draw):
    shape = [*(draw.sizes.randint(1, 5) for _ in range(draw.sizes.randint(2, 3))), draw.sizes.choice([32, 32, 5])]
    draw.not_portable_if(shape[-1] % 32)
    cache, axis = draw.numbers(shape), draw.randint(1, len(shape) - 2)
    count, length = draw.randint(1, shape[0]), draw.randint(1, shape[axis])
    updates = draw.numbers((count, *shape[1:axis], length, *shape[axis + 1 :]), draw.type_of("updates"), scale=60)
    scale = scales(draw, shape[-1:], draw.type_of("quantScales"))
    zero = draw.maybe(draw.small(shape[-1:], draw.type_of("quantZeroPoints")))
    starts = [draw.randint(0, shape[axis] - length) for _ in range(count)]
    entries = draw.maybe(draw.sample(range(shape[0]), count))
    after, levels = cache.values.copy(), rounded(f32(updates) / f32(scale) + (f32(zero) if zero else 0))
    for entry, start, block in zip(entries or range(count), starts, levels, strict=True):
        after[entry].swapaxes(0, axis - 1)[start : start + length] = block.swapaxes(0, axis - 1)
    indices = array(np.column_stack([entries, starts]) if entries else starts, "INT32")
    return exactly(after, "INT8", before=cache), indices, updates, scale, zero, axis - len(shape), -1, 1


@samples("DynamicQuant", "DynamicQuantV2", "DynamicQuantV3", "DynamicQuantV4")
def dynamic_quant(draw):
    version = int(draw.operator.partition("V")[2] or 1)
    x, word = draw.numbers(rows_shape(draw)), draw.type_of("yOut")
    symmetrical, (counts, group) = version == 1 or draw.chance(), groups(draw, x.shape)
    x = x.but(values=np.where(draw.numpy.random((*x.shape[:-1], 1)) < 0.1, 0, x.values).astype(x.values.dtype))
    arguments, real = dict(x=x), f32(x)
    if version > 1 and draw.chance():
        smoothing = draw.numbers((len(counts), x.shape[-1]))
        arguments |= dict(smoothScales=smoothing, groupIndex=array(counts.cumsum(), "INT32"))
        real = real * f32(smoothing)[group]
    elif draw.chance():
        arguments["smoothScales"] = draw.numbers(x.shape[-1:])
        real = real * f32(arguments["smoothScales"])
    steps, scale = by_rows(real, levels_in(word))
    if not symmetrical:
        lowest, highest = map(np.float32, RANGES[levels_in(word)])
        scale = (real.max(-1) - real.min(-1)) / (highest - lowest)
        offset = highest - real.max(-1) / scale
        steps = real / scale[..., None] + offset[..., None]
        arguments["offsetOut"] = close(offset, "FLOAT", scale=0, units=1)
    options = [dict(dstType=word), dict(isSymmetrical=symmetrical, quantMode="pertoken"), dict(dstTypeMax=0.0)]
    for added in options[: version - 1]:
        arguments |= added
    return arguments | dict(yOut=stored(steps, word), scaleOut=close(scale, "FLOAT", scale=0, units=1))


@samples("DynamicBlockQuant", "DynamicBlockQuantV2")
def dynamic_block_quant(draw):
    x = draw.numbers((*rows_shape(draw)[:-1], draw.size(257, empty=False)))
    block, least = draw.choice([128, 128, 5]), draw.choice([0.0, 1 / 64])
    draw.not_portable_if(block != 128)
    blocks = np.split(f32(x), range(block, x.shape[-1], block), -1)
    scale = np.stack([np.maximum(by_rows(each)[1], np.float32(least)) for each in blocks], -1)
    steps = f32(x) / scale.repeat(block, -1)[..., : x.shape[-1]]
    further = [0.0] * draw.operator.endswith("V2")
    return x, least, "rint", "INT8", 1, block, *further, stored(steps, "INT8"), exactly(scale, "FLOAT")


def whole_numbers(draw, shape):
    """Their products are exact in any order."""
    return array(draw.numpy.integers(-3, 4, shape), draw.type)


@samples("FlatQuant", "FlatQuantV2")
def flat_quant(draw):
    count, rows, columns = rows_shape(draw, 3, 3)
    rows = max(rows, 1)
    x, left, right = (
        whole_numbers(draw, shape) for shape in ((count, rows, columns), (rows, rows), (columns, columns))
    )
    ratio, mixed = draw.choice([1.0, 0.75]), torch.einsum("im,kmn,nj->kij", left.wide, x.wide, right.wide).numpy()
    scale = abs(mixed).max((1, 2)) / (7 * ratio)
    out = stored(mixed / scale[:, None, None], "INT32", error=1e-5)
    return x, left, right, ratio, *[0.0] * draw.operator.endswith("V2"), out, close(scale, "FLOAT", scale=0, units=2)


@samples("RotateQuant", refused=("alpha",))
def rotate_quant(draw):
    block, word = draw.sizes.choice([8, 16, 32]), draw.type_of("y")
    x = whole_numbers(draw, (draw.size(17), block * draw.sizes.choice([1, 8, 9])))
    draw.not_portable_if(block < 16 or x.shape[1] < 128)
    rotation = array(draw.numpy.integers(-99, 99, (block, block)), draw.type)
    rotated = cast((x.wide @ torch.block_diag(*[rotation.wide] * (x.shape[1] // block))).numpy(), x.type)
    steps, scale = by_rows(rotated.astype(np.float32), levels_in(word))
    return x, rotation, None, -1, "rint", 0, 0.0, False, stored(steps, word), exactly(scale, "FLOAT")


def group_factors(draw, counts, group, width, type, least=0.5):
    """A value or a row for each group, and what each row of x gets."""
    shape = draw.choice([(len(counts),), (len(counts), width)])
    factors = draw.uniform_numbers(shape, least, 2, type)
    return factors, factors.wide.reshape(len(counts), -1)[torch.from_numpy(group)]


def optional_groups(draw, shape):
    if draw.chance():
        return True, *groups(draw, shape, cover=False)
    return False, np.ones(1), np.zeros(shape[:-1], np.int64)


def gate_and_value(real, left):
    return real.tensor_split(2, -1)[:: 1 if left else -1]


@samples("SwiGluQuantV2")
def swiglu_quant(draw):
    x = draw.numbers(rows_shape(draw, unit=4), scale=3)
    left, dynamic, by_counts, levels = draw.chance(), draw.chance(), draw.randint(0, 1), draw.choice(["INT8", "INT4"])
    grouped, counts, group = optional_groups(draw, x.shape)
    gate, value = gate_and_value(x.wide, left)
    smoothing, factor = group_factors(draw, counts, group, value.shape[-1], "FLOAT") if draw.chance(0.8) else (None, 1)
    offsets, shift = group_factors(draw, counts, group, value.shape[-1], "FLOAT") if draw.chance() else (None, 0)
    real, scale = F.silu(gate) * value * factor, None
    if dynamic:
        steps, reciprocal = by_rows(real.numpy(), levels)
        scale = close(1 / reciprocal, "FLOAT", scale=0)
    else:
        steps = (real + shift).numpy()
    index = array(counts if by_counts else counts.cumsum(), "INT32") if grouped else None
    mode, y = "dynamic" if dynamic else "static", stored(steps, "INT8", levels, error=1e-3)
    return x, smoothing, offsets, index, left, mode, by_counts, TYPES[levels][0], y, scale


@samples("DequantSwigluQuant", "DequantSwigluQuantV2")
def dequant_swiglu_quant(draw):
    shape = (draw.size(33), draw.sizes.choice([2, 10, 128]))
    x, width = draw.small(shape, least=-4, most=4), shape[1] // 2
    grouped, counts, group = optional_groups(draw, shape)
    left, dynamic = draw.chance(), draw.chance()
    arguments, real = dict(x=x, activateLeft=left, quantMode="dynamic" if dynamic else "static"), x.wide

    def factor(name, size, absent, least=0.5):
        if draw.chance(0.3):
            return absent
        arguments[name], values = group_factors(draw, counts, group, size, draw.type_of(name), least)
        return values

    if x.type == "INT32":
        real = (real + factor("bias", 2 * width, 0, least=-3)) * factor("weightScale", 2 * width, 1)
        if draw.chance():
            arguments["activationScale"] = draw.uniform_numbers((shape[0], 1), 0.5, 1, "FLOAT")
            real = real * arguments["activationScale"].wide
    mode = draw.randint(0, 2) if draw.operator.endswith("V2") else 0
    if draw.operator.endswith("V2"):
        arguments |= dict(dstType=2, roundMode="rint", activateDim=-1, swigluMode=mode)
        arguments |= dict(clampLimit=1.5, gluAlpha=1.75, gluBias=0.25)
    gate, value = (real[:, 0::2], real[:, 1::2]) if mode == 1 else gate_and_value(real, left)
    if mode == 0:
        real = F.silu(gate) * value
    else:
        real = F.silu(1.75 * gate.clamp(max=1.5)) / 1.75 * (value.clamp(-1.5, 1.5) + 0.25)
    if dynamic:
        steps, scale = by_rows((real * factor("quantScale", width, 1)).numpy())
        arguments["scaleOut"] = close(scale, "FLOAT", scale=1e-2, units=256)
    else:
        steps = (real / factor("quantScale", width, 1) + factor("quantOffset", width, 0)).numpy()
    if grouped:
        arguments["groupIndex"] = array(counts, "INT64")
        draw.not_portable_if(width % 64 or arguments.keys() & {"bias", "quantOffset"})
    return arguments | dict(yOut=stored(steps, "INT8", error=1e-2))
