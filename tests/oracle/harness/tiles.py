"""Where each element of a tensor lies in the tiled formats, worked out with NumPy alone."""

import numpy as np


def _cut(places, axis, block):
    """Makes two axes of one, and pads its last block with -1."""
    padding = [(0, 0)] * places.ndim
    padding[axis] = (0, -places.shape[axis] % block)
    padded = np.pad(places, padding, constant_values=-1)
    return padded.reshape(*places.shape[:axis], padded.shape[axis] // block, block, *places.shape[axis + 1 :])


def tiled_places(shape, format, width):
    """In the storage shape: the row-major position of the element that each place holds, or -1 for padding."""
    places = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    if format == "FRACTAL_NZ":
        places = places.reshape(*shape, *[1] * (2 - len(shape)))
        rank = places.ndim
        return np.moveaxis(_cut(_cut(places, rank - 1, width), rank - 2, 16), -2, -4)
    if len(shape) < 4:
        places = places.reshape(1, *shape, *[1] * (3 - len(shape)))
    channels = _cut(places, 1, width)
    if format == "NC1HWC0":
        return np.einsum("nCchw->nChwc", channels)
    if format == "NDC1HWC0":
        return np.einsum("nCcdhw->ndChwc", channels)
    tiles = np.einsum(
        {"FRACTAL_Z": "NnCchw->ChwNnc", "FRACTAL_Z_3D": "NnCcdhw->dChwNnc"}[format], _cut(channels, 0, 16)
    )
    return tiles.reshape(np.prod(tiles.shape[:-3], dtype=int), *tiles.shape[-3:])
