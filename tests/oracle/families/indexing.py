"""Operators that read or write the slices that an index names."""

import numpy as np
from harness.arrays import cast, exactly
from harness.samples import samples


def table_and_dim(draw):
    x = draw.bits(draw.shape(most_rank=6))
    dim = draw.dim(x)
    return x, dim, np.atleast_1d(x.values).shape[dim]


def index_shape(draw, size):
    """Of rank 0 or 1."""
    if size == 0 or draw.chance(0.05):
        return (0,)
    return () if draw.chance(0.15) and not draw.large else (draw.randint(size // 2 + 1, 2 * size + 1),)


@samples("IndexSelect", weight=1)
def index_select(draw):
    x, dim, size = table_and_dim(draw)
    index = draw.integers(index_shape(draw, size) if x.rank else (1,), 0, max(size - 1, 0), draw.type_of("index"))
    slices = np.atleast_1d(x.values).take(np.atleast_1d(index.values), dim)
    return x, dim, index, exactly(slices if x.rank else slices[0], x.type)


@samples("GatherV2", weight=1)
def gather(draw):
    x, dim, size = table_and_dim(draw)
    shape = [draw.randint(1, 2) for _ in range(draw.randint(0, 2))] + list(index_shape(draw, size))
    index = draw.integers(draw.sample(shape, len(shape)), -size, max(size - 1, 0), draw.type_of("index"))
    return x, dim, index, exactly(np.atleast_1d(x.values).take(index.values, dim), x.type)


@samples("IndexCopy", weight=1)
def index_copy(draw):
    x, dim, size = table_and_dim(draw)
    index = draw.integers(index_shape(draw, size) if x.rank else (), 0, max(size - 1, 0), draw.type_of("index"))
    result, positions = np.atleast_1d(x.values).copy(), np.atleast_1d(index.values)
    source = draw.bits(result.take(positions, dim).shape if x.rank else ())
    # Of repeated indices the last wins.
    last = {position: i for i, position in enumerate(positions.tolist())}
    result.swapaxes(0, dim)[list(last)] = np.atleast_1d(source.values).swapaxes(0, dim)[list(last.values())]
    return x, dim, index, source, exactly(result.reshape(x.shape), x.type)


@samples("IndexFillTensor", weight=1)
def index_fill(draw):
    x, dim, size = table_and_dim(draw)
    index, value = [draw.randrange(-size, size) for _ in range(draw.randint(0, min(2 * size, 200)))], draw.fill_value()
    result = np.atleast_1d(x.values).copy()
    result.swapaxes(0, dim)[index] = cast(value.values, x.type)
    return x, dim, index, value, exactly(result.reshape(x.shape), x.type)
