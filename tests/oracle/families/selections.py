"""Results whose size depends on the data."""

import numpy as np
import torch
from harness.arrays import exactly, host_type, zeros
from harness.samples import samples


def packed(values, shape, type):
    """An output of this shape that starts with the values."""
    values = np.asarray(values)
    room = np.zeros(shape, host_type(type))
    room.reshape(-1)[: values.size] = values.ravel()
    return exactly(room, type, contiguous=True, defined=np.arange(room.size).reshape(shape) < values.size)


@samples("Nonzero", "NonzeroV2")
def nonzero(draw):
    x = draw.sprinkled(draw.small(draw.shape(1)), 0, share=draw.choice([0, 0.5, 1]))
    found, shape = np.argwhere(x.values), (x.values.size, x.rank)
    return x, packed(found, shape, "INT64") if draw.operator == "Nonzero" else packed(found.T, shape[::-1], "INT64")


@samples("MaskedSelect")
def masked_select(draw):
    x = draw.bits(draw.shape())
    mask = draw.integers(draw.ones_in(x.shape), 0, 1, draw.type_of("mask"))
    return x, mask, packed(x.values[np.broadcast_to(mask.values != 0, x.shape)], (x.values.size,), x.type)


@samples("Unique", "Unique2", "UniqueDim", "UniqueConsecutive", weight=0.5)
def unique(draw):
    by_slices = draw.operator == "UniqueDim" or (draw.operator == "UniqueConsecutive" and draw.chance())
    shape = [draw.size(9, empty=False) for _ in range(draw.sizes.randint(1, 3))] if by_slices else draw.shape(1)
    x = draw.sprinkled(draw.small(shape), 0, 1, share=draw.choice([0.5, 1]))
    dim, with_inverse, with_counts = draw.dim(x) if by_slices else None, draw.chance(0.7), draw.chance(0.7)
    function = torch.unique_consecutive if "Consecutive" in draw.operator else torch.unique
    values, inverse, counts = function(x.exact, return_inverse=True, return_counts=True, dim=dim)
    size, unwanted = x.shape[dim] if by_slices else x.values.size, zeros((0,), "INT64")
    values = packed(values, x.shape if by_slices else (size,), x.type)
    inverse, counts = exactly(inverse, "INT64"), packed(counts, (size,), "INT64")
    if draw.operator == "UniqueDim":
        return x, draw.chance(), with_inverse, dim, values, inverse, counts
    if draw.operator == "Unique":
        return x, draw.chance(), with_inverse, values, inverse if with_inverse else unwanted
    counts = counts if with_counts else unwanted
    if draw.operator == "Unique2":
        return (
            x,
            draw.chance(),
            with_inverse,
            with_counts,
            values,
            inverse if with_inverse or with_counts else unwanted,
            counts,
        )
    return (
        x,
        with_inverse,
        with_counts,
        dim if by_slices else 1000,
        values,
        inverse if with_inverse else unwanted,
        counts,
    )
