"""The plug-in's own ways to slice and to update, beside NumPy's indexing."""

import numpy as np
import torch
from harness.arrays import array, close, exactly, moved
from harness.samples import samples


@samples("ConfusionTranspose", weight=0.1)
def confusion_transpose(draw):
    x, first = draw.bits(draw.shape()), draw.chance()
    shape = draw.sample(x.shape, x.rank)
    order = draw.sample(range(x.rank), x.rank)
    result = moved(x, lambda at: at.permute(order).reshape(shape) if first else at.reshape(shape).permute(order))
    return x, order, shape, first, result


@samples("StridedSlice")
def strided_slice(draw):
    x = draw.bits(draw.shape(most_rank=6))

    def entry(size):
        if size > 0 and draw.chance(0.2):
            return draw.randrange(-size, size)
        return slice(*(draw.maybe(draw.randint(-size - 2, size + 2)) for _ in range(2)), draw.choice([1, 1, 2, -1, -3]))

    entries = [entry(size) for size in x.shape]
    first, last = sorted(draw.randint(0, x.rank) for _ in range(2))
    entries = [*entries[:first], ..., *entries[last:]] if draw.chance() else entries[:last]
    for _ in range(draw.randint(0, 2)):
        entries.insert(draw.randint(0, len(entries)), None)

    def mask(holds):
        return sum(holds(each) << i for i, each in enumerate(entries))

    slices = [
        each if isinstance(each, slice) else slice(each if isinstance(each, int) else 0, 0, 1) for each in entries
    ]
    return (
        x,
        *([getattr(each, name) or 0 for each in slices] for name in ("start", "stop", "step")),
        mask(lambda each: isinstance(each, slice) and each.start is None),
        mask(lambda each: isinstance(each, slice) and each.stop is None),
        mask(lambda each: each is ...),
        mask(lambda each: each is None),
        mask(lambda each: isinstance(each, int)),
        exactly(x.values[tuple(entries)], x.type),
    )


@samples("GatherV3", weight=0.1)
def gather(draw):
    x = draw.bits(draw.shape(1, 4, empty=False))
    dim = draw.dim(x)
    index = draw.index([draw.size(3) for _ in range(draw.randint(0, 2))], x.shape[dim])
    return x, dim, index, 0, draw.randint(0, 1), exactly(x.values.take(index.values, dim), x.type)


@samples("IndexAddV2", weight=0.1)
def index_add(draw):
    x, count = draw.small(draw.shape(1, 3, empty=False)), draw.size(5)
    index, source = draw.index((count,), x.shape[0]), draw.small((count, *x.shape[1:]))
    sums = x.exact.index_add(0, torch.from_numpy(index.values.astype(np.int64)), source.exact)
    return x, 0, index, source, draw.scalar("alpha", 1, most=x.type), 0, close(sums, x.type, 8)


@samples("ScatterNdUpdate")
def scatter_nd_update(draw):
    x = draw.bits(draw.shape(1, 6, empty=False))
    named, rows = draw.randint(1, x.rank), [draw.size(4) for _ in range(draw.randint(1, 2))]
    places = draw.numpy.integers(0, x.shape[:named], (*rows, named))
    places[draw.numpy.random(places.shape) < draw.choice([0, 0.2, 1])] = -1
    updates, after = draw.bits((*rows, *x.shape[named:])), x.values.copy()
    for row in np.ndindex(*rows):
        if (places[row] >= 0).all():
            after[tuple(places[row])] = updates.values[row]
    return exactly(after, x.type, before=x), array(places, draw.type_of("indices")), updates


@samples("InplaceScatterUpdate", "ScatterList", weight=0.1)
def scatter_update(draw):
    is_list = draw.operator == "ScatterList"
    x = draw.bits((draw.size(3, empty=False), *draw.shape(1, 5, empty=False)))
    axis, names_members = draw.randrange(1, x.rank), not is_list and draw.chance()
    members = (
        draw.sample(range(len(x.values)), draw.randint(1, len(x.values))) if names_members else range(len(x.values))
    )
    length = draw.randint(1, x.shape[axis])
    starts = [draw.randint(0, x.shape[axis] - length) for _ in members]
    updates = draw.bits((len(members), *x.shape[1:axis], length, *x.shape[axis + 1 :]))
    mask = draw.maybe(draw.integers((len(members),), 0, 1, draw.type_of("mask"))) if is_list else None
    after = x.values.copy()
    for i, (member, start) in enumerate(zip(members, starts, strict=True)):
        if mask is None or mask.values[i]:
            after[member].swapaxes(0, axis - 1)[start : start + length] = updates.values[i].swapaxes(0, axis - 1)
    indices = array(np.transpose([members, starts]) if names_members else starts, draw.type_of("indices"))
    axis -= x.rank * draw.chance()
    if not is_list:
        return exactly(after, x.type, before=x), indices, updates, axis
    caches = [exactly(after[i], x.type, before=x.but(values=x.values[i])) for i in members]
    return caches, indices, updates, mask, "update", axis


@samples("CoalesceSparse", weight=0.1)
def coalesce(draw):
    indices = draw.integers((draw.size(33, empty=False), 2), 0, 3, draw.type_of("indices"))
    values = draw.small((len(indices.values), *draw.shape(0, 2)[:1]), draw.type_of("values"))
    sparse = torch.sparse_coo_tensor(indices.exact.T, values.exact, (4, 4, *values.shape[1:])).coalesce()
    distinct, ranks = np.unique(indices.values @ [4, 1], return_inverse=True)
    return (
        array(distinct, draw.type),
        array(ranks, draw.type_of("uniqueIndices")),
        indices,
        values,
        exactly(sparse.indices().T.numpy(), indices.type),
        close(sparse.values(), values.type, 16),
    )
