"""Joining, cutting, reordering and repeating."""

import numpy as np
import torch
import torch.nn.functional as F
from harness.arrays import INTEGER, array, close, exactly, gradients, kind, moved
from harness.samples import samples


def tensor_and_dim(draw, **limits):
    x = draw.bits(draw.shape(1, 7, **limits))
    return x, draw.dim(x)


@samples("Stack")
def stack(draw):
    shape = draw.shape(most_rank=7)
    members, dim = [draw.bits(shape) for _ in range(draw.randint(1, 3))], draw.randint(-len(shape) - 1, len(shape))
    return members, dim, exactly(np.stack([x.values for x in members], dim), draw.type)


@samples("ChunkCat")
def chunk_cat(draw):
    outer, chunks = [draw.size(3, empty=False)] * draw.randint(0, 1), draw.randint(1, 4)
    members = [draw.small((*outer, draw.size(9, empty=False), 3)) for _ in range(draw.randint(1, 3))]
    parts = [F.pad(x.exact, (0, 0, 0, -x.shape[-2] % chunks)).reshape(*outer, chunks, -1) for x in members]
    return members, len(outer), chunks, exactly(torch.cat(parts, -1), draw.type)


@samples("SplitTensor", "SplitWithSize")
def split(draw):
    x, dim = tensor_and_dim(draw)
    size = x.shape[dim]
    if draw.operator == "SplitTensor":
        sizes = draw.randint(size // 3 + 1, size + 1)
    else:
        sizes = np.diff([0, *sorted(draw.randint(0, size) for _ in range(2)), size]).tolist()
    count = len(torch.empty(x.shape).split(sizes, dim))
    return x, sizes, dim, [moved(x, lambda x, i=i: x.split(sizes, dim)[i]) for i in range(count)]


@samples("SliceV2")
def slice_many(draw):
    x, _ = tensor_and_dim(draw)
    dims, slices = draw.dims(x), [slice(None)] * x.rank
    for dim in dims:
        slices[dim] = slice(draw.randint(-3, 2), draw.randint(-1, 300), draw.randint(1, 3))
    starts, ends, steps = ([getattr(slices[dim], part) for dim in dims] for part in ("start", "stop", "step"))
    return x, starts, ends, dims, steps, exactly(x.values[tuple(slices)], x.type)


@samples("Flip")
def flip(draw):
    x, _ = tensor_and_dim(draw)
    dims = draw.dims(x)
    return x, dims, exactly(np.flip(x.values, tuple(dims)), x.type)


@samples("Expand")
def expand(draw):
    shape = draw.shape()
    x = draw.bits(draw.ones_in(shape)[draw.randint(0, len(shape)) :])
    size = [-1 if d >= len(shape) - x.rank and n > 1 and draw.chance(0.2) else n for d, n in enumerate(shape)]
    return x, size, moved(x, lambda x: x.expand(size))


@samples("ChannelShuffle")
def channel_shuffle(draw):
    groups = draw.sizes.randint(1, 4)
    x = draw.bits((draw.size(3, empty=False), groups * draw.size(9, empty=False), draw.size(empty=False)))
    return x, groups, moved(x, lambda x: torch.channel_shuffle(x, groups))


@samples("UnfoldGrad")
def unfold_gradient(draw):
    shape = draw.shape(1, 7, empty=False)
    dim = draw.randrange(len(shape))
    size, step = draw.randint(1, min(shape[dim], 4)), draw.randint(1, 3)
    places = torch.arange(np.prod(shape)).reshape(shape).unfold(dim, size, step)
    grad = draw.small(places.shape)
    sums = torch.zeros(np.prod(shape), dtype=grad.exact.dtype).index_add(0, places.flatten(), grad.exact.flatten())
    return grad, list(shape), dim, size, step, close(sums.reshape(shape), grad.type)


def counts(draw, size):
    return draw.integers((size if draw.chance(0.8) else 1,), 0, 3, draw.type_of("repeats"))


@samples("RepeatInterleaveInt", "RepeatInterleave")
def interleave_flat(draw):
    x, _ = tensor_and_dim(draw)
    repeats = draw.randint(0, 3) if draw.operator.endswith("Int") else counts(draw, x.values.size)
    result = x.values.repeat(repeats if isinstance(repeats, int) else repeats.values)
    return x, repeats, result.size, exactly(result, x.type)


@samples("RepeatInterleaveWithDim")
def interleave(draw):
    x, dim = tensor_and_dim(draw)
    repeats = counts(draw, x.shape[dim])
    result = x.values.repeat(repeats.values, dim)
    return x, repeats, dim, result.shape[dim], exactly(result, x.type)


@samples("RepeatInterleaveTensor")
def interleave_positions(draw):
    repeats = draw.integers((draw.size(),), 0, 3, draw.type)
    result = np.arange(repeats.values.size).repeat(repeats.values)
    return repeats, result.size, exactly(result, repeats.type)


@samples("RepeatInterleaveGrad")
def interleave_gradient(draw):
    x = draw.numbers(draw.shape(1, empty=False))
    dim = draw.dim(x)
    repeats = array(draw.numpy.integers(0, 4, x.shape[dim]), draw.type_of("repeats"))
    grad = draw.numbers(x.values.repeat(repeats.values, dim).shape)
    return grad, repeats, dim, close(gradients(lambda x: x.repeat_interleave(repeats.exact, dim), [x], grad)[0], x.type)


PADS = [
    f"{edge}Pad{axes}d{form}"
    for edge in ("Reflection", "Replication")
    for axes in (1, 2, 3)
    for form in ("", "Backward")
]


@samples(*PADS[1:])
def edge_pad(draw):
    axes, mode = int(draw.operator.split("Pad")[1][0]), "reflect" if "Reflection" in draw.operator else "replicate"
    shape = [draw.size(3, empty=False) for _ in range(draw.sizes.randint(1, 2))] + [
        draw.size(33, empty=False) for _ in range(axes)
    ]
    padding = [
        draw.randint(-(n > 2), min(n - 1, 4) if mode == "reflect" else 4)
        for n in shape[: -axes - 1 : -1]
        for _ in range(2)
    ]
    if "Backward" not in draw.operator:
        x = draw.bits(shape)
        return x, padding, moved(x, lambda x: F.pad(x.double(), padding, mode).long())
    x = draw.numbers(shape)
    grad = draw.numbers(F.pad(x.wide, padding, mode).shape)
    return grad, x, padding, close(gradients(lambda x: F.pad(x, padding, mode), [x], grad)[0], x.type)


@samples("Eye")
def eye(draw):
    rows, columns = draw.size(), draw.size()
    return rows, columns, exactly(np.eye(rows, columns), draw.type)


@samples("Range")
def inclusive_range(draw):
    start, step, end = (
        draw.scalar("start", 1),
        draw.scalar("step", draw.randint(1, 3)),
        draw.scalar("end", draw.randint(1, 100)),
    )
    return start, end, step, exactly(np.arange(1, int(end.values) + 1, int(step.values)), draw.type)


@samples("Linspace", "LogSpace")
def spaced(draw):
    start, end, type = draw.scalar("start", 0), draw.scalar("end", 4.75), draw.type_of("out")
    steps = draw.choice([0, 1, 2, 5, 2 ** draw.randint(1, 9) + 1])
    last = float(end.values.real)
    values = np.linspace(0, int(last) if kind(type) == INTEGER else last, steps)
    if draw.operator == "Linspace":
        return start, end, steps, close(values, type)
    return start, end, steps, 2.0, close(2**values, type)
