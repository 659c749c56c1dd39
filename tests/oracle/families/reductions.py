"""Reductions, scans and sorting."""

import math

import numpy as np
import torch
from harness.arrays import BOOLEAN, COMPLEX, FLOATING, INTEGER, array, cast, exactly, kind, rounding, sum_error, within
from harness.samples import samples


def axes_and_terms(x, dims):
    axes = tuple(dims or range(x.rank))
    return axes, math.prod(x.shape[axis] for axis in axes)


def summands(draw, holding):
    """The input, the type that it converts to first, and the input in that type."""
    dtype = (
        draw.type
        if draw.chance() and draw.type in draw.parameters["dtype"]["types"]
        else draw.type_of("dtype", holding)
    )
    x = draw.numbers(draw.shape(empty=kind(dtype) < COMPLEX), scale=3, centre=draw.choice([0, 2]))
    if kind(x.type) == INTEGER and kind(dtype) > INTEGER:
        x = draw.integers(x.shape, 0 if x.type == "UINT8" else -100, 100, x.type)
    return x, dtype, array(x.values, dtype)


def result_type(draw, x, dtype):
    type = draw.type_of("out", holding=dtype)
    return dtype if draw.chance() or (x.values.size == 0 and kind(type) == COMPLEX) else type


@samples("ReduceSum", weight=2)
def reduce_sum(draw):
    x, dtype, terms = summands(draw, holding="COMPLEX64" if kind(draw.type) == COMPLEX else "BOOL")
    dims, keep, type = draw.dims(x), draw.chance(), result_type(draw, x, dtype)
    axes, count = axes_and_terms(x, dims)
    if kind(dtype) <= INTEGER:
        return (
            x,
            dims,
            keep,
            dtype,
            exactly(cast(terms.values.sum(axes, terms.values.dtype, keepdims=keep), type), type),
        )
    wide = terms.wide.numpy()
    error = sum_error(count, dtype) * abs(wide).sum(axes, keepdims=keep)
    return x, dims, keep, dtype, within(error, wide.sum(axes, keepdims=keep), type)


@samples("Mean", weight=2)
def mean(draw):
    x, dtype, terms = summands(draw, holding=draw.type)
    if kind(dtype) == INTEGER:
        x = draw.integers([max(n, 1) for n in x.shape], 0 if x.type == "UINT8" else -100, 100, x.type)
        terms = array(x.values, dtype)
    dims, keep, type = draw.dims(x), draw.chance(), result_type(draw, x, dtype)
    axes, count = axes_and_terms(x, dims)
    wide = terms.wide.numpy()
    means = wide.sum(axes, keepdims=keep) / np.float64(count)
    if kind(dtype) == INTEGER:
        return x, dims, keep, dtype, exactly(cast(cast(means, dtype), type), type)
    return (
        x,
        dims,
        keep,
        dtype,
        within(sum_error(count, dtype) * abs(wide).sum(axes, keepdims=keep) / count, means, type),
    )


@samples("Norm", weight=2)
def norm(draw):
    x = draw.numbers(draw.shape(), scale=draw.choice([1, 1, 1 if draw.type == "FLOAT16" else 1e25]))
    x = draw.sprinkled(x, 0, share=0.02) if draw.chance(0.3) else x
    order = draw.choice([0, 1, 2, 2, 3, -1, -2, 0.5, 2.5, math.inf, -math.inf])
    p = array(order, draw.type_of("pScalar", holding="INT64" if isinstance(order, int) else "FLOAT"))
    dims, keep = draw.dims(x), draw.chance()
    axes, count = axes_and_terms(x, dims)
    if x.values.size == 0:
        norms = np.zeros(x.shape).sum(axes, keepdims=keep)
    else:
        norms = torch.linalg.vector_norm(x.wide, order, axes or None, keep).numpy()
    return x, p, dims, keep, within(2 * sum_error(count) * norms, norms, draw.type_of("out"))


@samples("Cumsum", weight=2)
def cumsum(draw):
    x, dtype, terms = summands(draw, holding=draw.type)
    dim = draw.dim(x)
    if kind(dtype) in (BOOLEAN, INTEGER):
        sums = np.atleast_1d(terms.values).cumsum(dim, terms.values.dtype)
        return x, dim, dtype, exactly(sums.reshape(x.shape), dtype)
    error = (sum_error(np.atleast_1d(x.values).shape[dim], dtype) + rounding(dtype)) * terms.wide.abs().cumsum(dim)
    return x, dim, dtype, within(error, terms.wide.cumsum(dim), dtype)


def keys(draw, shape):
    """Often with ties, signed zeros, infinities and NaN. PyTorch has no FLOAT16 order on a CPU, so it gets DOUBLE."""
    x = draw.numbers(shape)
    if draw.chance():
        specials = (0.0, -0.0, 2, math.inf, -math.inf, math.nan, -math.nan)[: draw.choice([3, 5, 7])]
        if kind(x.type) != FLOATING:
            limits = np.iinfo(x.values.dtype)
            specials = (0, limits.min, limits.max - 1, limits.max)
        x = draw.sprinkled(x, *specials, share=draw.choice([0.02, 0.5, 1]))
    return x, x.wide if kind(x.type) == FLOATING else torch.from_numpy(x.values.astype(np.int64))


@samples("ArgMax", weight=1)
def argmax(draw):
    x, wide = keys(draw, draw.shape(empty=False))
    dim, keep = draw.dim(x), draw.chance()
    return x, dim, keep, exactly(wide.argmax(dim, keep), draw.type_of("out"))


@samples("Argsort", weight=1)
def argsort(draw):
    x, wide = keys(draw, draw.shape())
    dim, descending = draw.dim(x), draw.chance()
    return x, dim, descending, exactly(wide.sort(stable=True, dim=dim, descending=descending).indices, "INT64")
