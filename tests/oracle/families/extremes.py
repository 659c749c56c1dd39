"""Order statistics, searches, and the reductions that are no plain sums."""

import math

import numpy as np
import torch
from harness.arrays import BOOLEAN, FLOATING, array, cast, close, exactly, kind
from harness.samples import samples


def keys(draw, shape=None, nan=True):
    """With ties, and at times NaN."""
    x = draw.small(draw.shape(empty=False) if shape is None else shape)
    if kind(x.type) != FLOATING:
        return x
    return draw.sprinkled(x, 1, math.inf, -math.inf, math.nan if nan else 1, share=draw.choice([0, 0.02, 0.5]))


def same(values, type):
    return close(values, type, units=0)


def along(draw, x):
    """An array of dimensions, whether they stay, and what NumPy takes for them."""
    dims = draw.dims(x)
    return dims, draw.chance(), tuple(dims or range(x.rank))


@samples("Max", "Min", "AminmaxAll")
def extreme_of_all(draw):
    x = keys(draw)
    least, most = same(x.values.min(), x.type), same(x.values.max(), x.type)
    return x, *{"Max": [most], "Min": [least], "AminmaxAll": [least, most]}[draw.operator]


@samples("Amax", "Amin", "Aminmax", "AminmaxDim")
def extreme_along(draw):
    x = keys(draw)
    dims, keep, axes = along(draw, x)
    if draw.operator == "AminmaxDim":
        dims = draw.dim(x)
        axes = (dims,)[: x.rank]
    least, most = (same(f(x.values, axes, keepdims=keep), x.type) for f in (np.min, np.max))
    return x, dims, keep, *{"Amax": [most], "Amin": [least]}.get(draw.operator, [least, most])


@samples("MaxDim", "MinDim", "ArgMin")
def extreme_with_position(draw):
    x, keep = keys(draw), draw.chance()
    dim = draw.dim(x)
    values, indices = (torch.max if draw.operator == "MaxDim" else torch.min)(x.exact, dim, keep)
    if draw.operator == "ArgMin":
        return x, dim, keep, exactly(indices, draw.type_of("out"))
    return x, dim, keep, same(values, x.type), exactly(indices, draw.type_of("indices"))


def with_indices(draw, x, values, indices):
    return same(values, x.type), exactly(indices, draw.type_of("indicesOut"))


@samples("Cummax", "Cummin")
def running_extreme(draw):
    x = keys(draw, draw.shape())
    dim = draw.dim(x)
    return x, dim, *with_indices(draw, x, *getattr(x.exact, draw.operator.lower())(dim))


@samples("Sort", "Topk", "Kthvalue")
def sort(draw):
    x, descending = (
        keys(draw, draw.shape(1, empty=draw.operator == "Sort")),
        draw.operator != "Kthvalue" and draw.chance(),
    )
    dim = draw.dim(x)
    pair = x.exact.sort(stable=True, dim=dim, descending=descending)
    if draw.operator == "Sort":
        return x, draw.chance(), dim, descending, *with_indices(draw, x, *pair)
    k = draw.randint(1, x.shape[dim])
    if draw.operator == "Topk":
        return x, k, dim, descending, draw.chance(), *with_indices(draw, x, *(part.narrow(dim, 0, k) for part in pair))
    return x, k, dim, False, *with_indices(draw, x, *(part.select(dim, k - 1) for part in pair))


@samples("Median", "NanMedian")
def median(draw):
    x = keys(draw)
    return x, same(getattr(x.exact, draw.operator.lower())(), x.type)


@samples("MedianDim", "NanMedianDim")
def median_along(draw):
    x, keep = keys(draw), draw.chance()
    dim = draw.dim(x)
    values, indices = with_indices(draw, x, *getattr(x.exact, draw.operator[:-3].lower())(dim, keep))
    # PyTorch may name any NaN.
    return x, dim, keep, values, indices.but(defined=values.values == values.values)


@samples("SearchSorted", "SearchSorteds", "Bucketize")
def search(draw):
    is_batch, right, narrow = draw.operator == "SearchSorted" and draw.chance(), draw.chance(), draw.chance()
    x = draw.scalar("self", 1) if draw.operator == "SearchSorteds" else keys(draw, draw.shape(int(is_batch)), nan=False)
    unsorted = keys(draw, (*x.shape[: -1 if is_batch else 0], draw.size(33)), nan=False)
    table, order = unsorted.wide.sort(stable=True, dim=-1)
    ranks = exactly(torch.searchsorted(table, x.wide.contiguous(), right=right), "INT32" if narrow else "INT64")
    if draw.operator == "Bucketize":
        return x, array(table, draw.type), narrow, right, ranks
    if draw.chance():
        return unsorted, x, narrow, right, array(order, draw.type_of("sorter")), ranks
    return array(table, draw.type), x, narrow, right, None, ranks


@samples("IsInScalarTensor", "IsInTensorScalar")
def is_in(draw):
    x, number, invert = keys(draw, draw.shape()), draw.scalar("element", 1), draw.chance()
    pair = (number, x) if draw.operator == "IsInScalarTensor" else (x, number)
    return *pair, False, invert, exactly(np.isin(pair[0].values, pair[1].values, invert=invert), "BOOL")


@samples("All", "Any")
def truth(draw):
    x = draw.sprinkled(draw.small(draw.shape()), 0, share=draw.choice([0.05, 0.95]))
    dims, keep, axes = along(draw, x)
    return (
        x,
        dims,
        keep,
        exactly(getattr(x.values != 0, draw.operator.lower())(axes, keepdims=keep), draw.type_of("out")),
    )


@samples("Equal")
def equal(draw):
    x = keys(draw, draw.shape())
    y = draw.choice([x, x, draw.sprinkled(x, 0), keys(draw)])
    return x, y, exactly([np.array_equal(x.values, y.values)], "BOOL")


@samples("ReduceNansum")
def nan_sum(draw):
    x = draw.small(draw.shape())
    x = draw.sprinkled(x, math.nan) if kind(x.type) == FLOATING else x
    dims, keep, axes = along(draw, x)
    size = np.nansum(abs(x.wide.numpy()), axes, keepdims=keep)
    return x, dims, keep, x.type, close(np.nansum(x.exact.numpy(), axes, keepdims=keep), x.type, size)


@samples("Prod", "ProdDim", "Cumprod")
def product(draw):
    shape = draw.shape()
    x = draw.small(shape) if kind(draw.type) < FLOATING else draw.numbers(shape, scale=0.002, centre=1)
    dim, keep, units = draw.dim(x), draw.chance(), 8 + 4 * x.values.size
    if draw.operator == "Prod":
        return x, x.type, close(x.exact.prod(), x.type, units=units)
    if draw.operator == "ProdDim":
        return x, dim, keep, x.type, close(x.exact.prod(dim, keep), x.type, units=units)
    return x, array(dim, "INT64"), x.type, close(x.exact.cumprod(dim), x.type, units=units)


@samples("LogSumExp")
def log_sum_exp(draw):
    x = keys(draw, draw.shape(1, empty=False))
    dims, keep, axes = along(draw, x)
    return x, dims, keep, close(x.wide.logsumexp(axes, keep), x.type if kind(x.type) == FLOATING else "FLOAT", 1)


@samples("Trace")
def trace(draw):
    x = draw.small(draw.shape(2, 2))
    type = "INT64" if kind(x.type) == BOOLEAN else x.type
    return x, close(
        cast(x.exact.numpy().trace(), type) if kind(type) < FLOATING else x.wide.trace(), type, x.wide.abs().trace()
    )


@samples("VarCorrection", "VarMean", "Std", "StdMeanCorrection")
def variance(draw):
    x, correction = draw.numbers(draw.shape(1, empty=False), centre=draw.choice([0, 30])), draw.randint(0, 1)
    dims, keep, axes = along(draw, x)
    spread = x.wide.numpy().var(axes, ddof=correction, keepdims=keep)
    results = [close(np.sqrt(spread) if "Std" in draw.operator else spread, x.type, 30)]
    return x, dims, correction, keep, *results + [close(x.wide.mean(axes, keep), x.type, 1)] * ("Mean" in draw.operator)
