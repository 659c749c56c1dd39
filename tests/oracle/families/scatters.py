"""Indexing by elements, by lists and by masks."""

import numpy as np
import torch
from harness.arrays import FLOATING, cast, close, exactly, kind, moved, zeros
from harness.samples import samples


def table(draw, least_rank=0):
    return draw.small(draw.shape(least_rank, 6, empty=False))


def element_index(draw, x, dim):
    shape = [draw.randint(1, n) for n in x.shape]
    if x.rank:
        shape[dim] = draw.size(5)
    return draw.index(shape, np.atleast_1d(x.values).shape[dim])


def positions(x):
    return torch.arange(x.values.size).reshape(x.shape)


def combined(x, places, values, combine=None):
    """x, after each value went to the element at its row-major place, one by one."""
    result, values = x.exact.numpy().flatten(), np.broadcast_to(values, places.shape).ravel()
    if combine:
        combine.at(result, places.numpy().ravel(), values)
    else:
        result[places.numpy().ravel()] = values
    return close(result.reshape(x.shape), x.type, units=64 * (places.numel() + 1) ** 0.5 if combine else 0)


@samples("Gather")
def gather(draw):
    x = table(draw)
    dim = draw.dim(x)
    index = element_index(draw, x, dim)
    return x, dim, index, moved(x, lambda x: x.gather(dim, index.exact))


@samples("Take", "Put")
def flat_index(draw):
    x = table(draw)
    index = draw.index(draw.shape(most_rank=3), x.values.size, negative=True)
    if draw.operator == "Take":
        return x, index, moved(x, lambda x: x.take(index.exact))
    source, adds = draw.small(index.shape), draw.chance()
    return x, index, source, adds, combined(x, positions(x).take(index.exact), source.exact, np.add if adds else None)


@samples("Index", "IndexPutImpl", weight=1)
def index_by_list(draw):
    x, common = table(draw, 1), [draw.size(4, empty=False) for _ in range(draw.randint(0, 2))]
    length = draw.randint(1, x.rank)
    indices = [
        None
        if axis < length - 1 and draw.chance(0.4)
        else draw.integers(draw.ones_in(common), -n, n - 1, draw.choice(["INT32", "INT64"]))
        for axis, n in enumerate(x.shape[:length])
    ]
    places = torch.from_numpy(
        np.asarray(positions(x).numpy()[tuple(slice(None) if i is None else i.values for i in indices)])
    )
    given = [zeros((0,), x.type) if index is None else index for index in indices]
    if draw.operator == "Index":
        return x, given, moved(x, lambda _: places)
    values, adds = draw.small(draw.ones_in(places.shape)), draw.chance()
    return combined(x, places, values.exact, np.add if adds else None).but(before=x), given, values, adds, draw.chance()


@samples("IndexAdd", "IndexFill")
def index_slices(draw):
    x = table(draw, 1)
    dim = draw.dim(x)
    index = draw.index((draw.size(9),), x.shape[dim], negative=draw.operator == "IndexFill")
    places = positions(x).index_select(dim, index.exact % x.shape[dim])
    if draw.operator == "IndexFill":
        value = draw.scalar("value", draw.randint(0, 9))
        return x, dim, index, value, combined(x, places, cast(value.values, x.type))
    source, alpha = draw.small(places.shape), draw.scalar("alpha", draw.randint(0, 3))
    return x, dim, index, source, alpha, combined(x, places, source.exact * int(alpha.values.real), np.add)


@samples("Scatter", "ScatterValue", "ScatterAdd", "ScatterReduce", weight=0.5)
def scatter(draw):
    x = table(draw)
    dim = draw.dim(x)
    index = element_index(draw, x, dim)
    places = positions(x).gather(dim, index.exact)
    source = draw.small([n + draw.randint(0, 1) for n in index.shape])
    part = source.exact[tuple(map(slice, index.shape))]
    reduce = draw.randint(0, 2)
    combine = [None, np.add, np.multiply][reduce]
    if draw.operator == "ScatterValue":
        value = draw.scalar("value", draw.randint(0, 2))
        return x, dim, index, value, reduce, combined(x, places, cast(value.values, x.type), combine)
    if draw.operator == "Scatter":
        return x, dim, index, source, reduce, combined(x, places, part, combine)
    if draw.operator == "ScatterAdd":
        return x, dim, index, source, combined(x, places, part, np.add)
    reduce, with_self = draw.randint(1, 5), draw.chance()
    name = ["sum", "prod", "amax", "amin", "mean"][reduce - 1]
    result = x.exact.scatter_reduce(dim, index.exact, source.exact, name, include_self=with_self)
    return x, dim, index, source, reduce, with_self, close(result, x.type, 9 if kind(x.type) == FLOATING else None)


@samples("MaskedScatter")
def masked_scatter(draw):
    x = draw.small(draw.shape())
    mask, source = draw.integers(draw.ones_in(x.shape), 0, 1, draw.type_of("mask")), draw.small((x.values.size + 1,))
    return x, mask, source, close(x.exact.masked_scatter(mask.exact.bool(), source.exact), x.type, units=0)


@samples("FillDiagonal")
def fill_diagonal(draw):
    x = draw.small(draw.shape(2, 2) if draw.chance(0.7) else [draw.size(5)] * 3)
    value, wraps = draw.scalar("value", draw.randint(0, 9)), draw.chance()
    result = x.values.copy()
    np.fill_diagonal(result, cast(value.values, x.type), wraps)
    return x, value, wraps, exactly(result, x.type)


@samples("OneHot")
def one_hot(draw):
    x, classes = draw.small(draw.shape(most_rank=5), least=-1), draw.size(9)
    type, axis = draw.type_of("onValue"), draw.randint(-1, x.rank)
    on, off = draw.numbers((1,), type), draw.numbers((1,), type)
    hot = np.where(x.values[..., None] == np.arange(classes), on.values, off.values)
    return x, classes, on, off, axis, exactly(np.moveaxis(hot, -1, axis), type)
