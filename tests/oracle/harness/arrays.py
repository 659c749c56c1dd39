"""Data types, and the arguments and expected results of a call, on the host."""

from dataclasses import dataclass, replace

import numpy as np
import torch

# Each type's aclDataType, and the NumPy type that holds its values exactly.
TYPES = {
    "BOOL": (12, np.bool_),
    "INT4": (29, np.int8),
    "INT8": (2, np.int8),
    "INT16": (6, np.int16),
    "INT32": (3, np.int32),
    "INT64": (9, np.int64),
    "UINT8": (4, np.uint8),
    "UINT16": (7, np.uint16),
    "UINT32": (8, np.uint32),
    "UINT64": (10, np.uint64),
    "FLOAT16": (1, np.float16),
    "BFLOAT16": (27, np.float32),
    "FLOAT": (0, np.float32),
    "DOUBLE": (11, np.float64),
    "COMPLEX64": (16, np.complex64),
    "COMPLEX128": (17, np.complex128),
}
FORMATS = {"NCHW": 0, "NHWC": 1, "ND": 2, "FRACTAL_Z": 4, "FRACTAL_NZ": 29, "NCDHW": 30, "NCL": 47}
FORMATS |= {"NC1HWC0": 3, "NDC1HWC0": 32, "FRACTAL_Z_3D": 33}
BOOLEAN, INTEGER, FLOATING, COMPLEX = range(4)


def host_type(type):
    return np.dtype(TYPES[type][1])


def kind(type):
    """A result may be cast to a type of its own kind or a later one."""
    return {"b": BOOLEAN, "i": INTEGER, "u": INTEGER, "f": FLOATING, "c": COMPLEX}[host_type(type).kind]


def promoted(a, b):
    if {a, b} == {"DOUBLE", "COMPLEX64"}:
        return "COMPLEX128"
    names = {getattr(torch, name.lower()): name for name in TYPES if hasattr(torch, name.lower())}
    return names[torch.promote_types(getattr(torch, a.lower()), getattr(torch, b.lower()))]


def cast(values, type):
    """Converts as aclnnCast does."""
    values = np.asarray(values)
    if values.dtype.kind == "c" and kind(type) in (INTEGER, FLOATING):
        values = values.real
    if values.dtype.kind == "f" and kind(type) == INTEGER:
        limits = np.iinfo(host_type(type))
        values = np.clip(np.nan_to_num(values.astype(np.float64)), limits.min, np.nextafter(limits.max + 1.0, 0))
    if type in ("FLOAT16", "BFLOAT16"):
        values = values.astype(np.float32)
    if type == "BFLOAT16":
        return torch.from_numpy(values).bfloat16().float().numpy()
    return np.asarray(values).astype(host_type(type))


def encode(values, type):
    """The elements as a device holds them. An INT4 still has a byte to itself."""
    return np.asarray(values.view(np.uint32) >> 16).astype(np.uint16) if type == "BFLOAT16" else values


def decode(stored, type):
    return np.asarray(stored.astype(np.uint32) << np.uint32(16)).view(np.float32) if type == "BFLOAT16" else stored


def stored_type(type):
    return np.dtype(np.uint16) if type == "BFLOAT16" else host_type(type)


def pack_nibbles(values):
    """Along the last axis, with the first of each pair in the low half of its byte."""
    nibbles = values.astype(np.uint8) & 15
    return np.ascontiguousarray(nibbles[..., 0::2] | nibbles[..., 1::2] << 4)


@dataclass(eq=False)
class Array:
    """A tensor or a scalar. An axis that NumPy broadcasts may get the stride 0."""

    values: np.ndarray
    type: str
    format: str = "ND"
    innermost: int | None = None  # an axis that must have the stride 1
    contiguous: bool = False  # whether it must be
    tile_width: int = 0  # if it is really stored in the tiles of its format
    turned: bool = False  # whether it is the transpose of what was tiled

    def __post_init__(self):
        self.values = np.asarray(self.values)

    def __repr__(self):
        return f"{self.type}{list(self.shape)}" + (f"={self.values}" if self.rank == 0 else "")

    @property
    def shape(self):
        return self.values.shape

    @property
    def rank(self):
        return self.values.ndim

    @property
    def wide(self):
        """For the oracle."""
        return torch.from_numpy(self.values.astype(np.complex128 if kind(self.type) == COMPLEX else np.float64))

    @property
    def exact(self):
        """Likewise, but integers stay integers."""
        return torch.from_numpy(self.values.astype(np.int64)) if kind(self.type) <= INTEGER else self.wide

    def but(self, **changes):
        return replace(self, **changes)


def array(values, type, **options):
    return Array(cast(values, type), type, **options)


def tiled(x, format="FRACTAL_NZ", width=None, turned=False):
    """The same array in a tiled format, by default with the tiles that PyTorch's plug-in chooses."""
    usual = {"INT8": 32, "UINT8": 32, "BOOL": 32, "INT4": 64}.get(x.type, 16) if format == "FRACTAL_NZ" else 16
    return x.but(format=format, tile_width=width or usual, turned=turned, contiguous=True)


def zeros(shape, type):
    return Array(np.zeros(shape, host_type(type)), type)


@dataclass(eq=False, repr=False)
class Result(Array):
    """What an output must hold afterwards."""

    error: np.ndarray | None = None  # before the rounding to `type`; None asks for these very bits
    before: Array | None = None  # what it holds at first, if it is read too
    defined: np.ndarray | bool = True  # where it is promised at all

    def mismatches(self, found):
        return self._differs(found) & self.defined

    def _differs(self, found):
        if self.error is None:
            bytes_of = [
                np.ascontiguousarray(encode(x, self.type)).reshape(-1, 1).view(np.uint8) for x in (found, self.values)
            ]
            return (bytes_of[0] != bytes_of[1]).any(axis=1).reshape(self.shape)
        if kind(self.type) != COMPLEX:
            return self._outside(found, self.values, self.type)
        part = "FLOAT" if self.type == "COMPLEX64" else "DOUBLE"
        return self._outside(found.real, self.values.real, part) | self._outside(found.imag, self.values.imag, part)

    def _outside(self, found, exact, type):
        error = np.where(np.isfinite(exact), self.error, 0)
        inside = (cast(exact - error, type) <= found) & (found <= cast(exact + error, type))
        return ~np.where(np.isnan(exact), np.isnan(found), inside)


def exactly(values, type, **options):
    values = np.asarray(values)
    return Result(values if values.dtype == host_type(type) else cast(values, type), type, **options)


def within(error, values, type, **options):
    """Any value that is this close to the oracle's, rounded to the type."""
    values = np.asarray(values)
    return Result(values, type, error=np.broadcast_to(np.asarray(error, np.float64), values.shape), **options)


def close(values, type, scale=None, units=64, computed_in=None):
    """Exact for integers. Otherwise within some roundings of the value plus `scale`, by default the largest one."""
    values = np.asarray(values.detach().resolve_conj() if isinstance(values, torch.Tensor) else values)
    if kind(type) <= INTEGER:
        return exactly(cast(values, type), type)
    sizes = np.nan_to_num(abs(values), posinf=0)
    scale = sizes.max(initial=0) if scale is None else np.asarray(scale)
    return within(units * rounding(computed_in or type) * (sizes + scale) + UNDERFLOW, values, type)


def gradients(function, inputs, *grads):
    """Of the function's results with these gradients, for each input. PyTorch derives them."""
    leaves = [x.wide.requires_grad_() for x in inputs]
    return torch.autograd.grad(function(*leaves), leaves, [grad.wide for grad in grads], allow_unused=True)


def moved(source, move):
    """The result of a PyTorch function that only moves elements. It acts on their positions, so any type will do."""
    positions = move(torch.arange(source.values.size).reshape(source.shape))
    return exactly(source.values.reshape(-1)[positions.numpy()], source.type, format=source.format)


def rounding(type="FLOAT"):
    """The relative error of one operation on values of this type. The 16-bit types compute in FLOAT."""
    return 2.0**-53 if type in ("DOUBLE", "COMPLEX128") else 2.0**-24


def sum_error(terms, type="FLOAT"):
    """The error of a sum in any order, as a part of the sum of magnitudes.

    Random roundings add up as the square root of their number. The constant is for a few operations on each term.
    """
    return (6 + terms**0.5) * rounding(type)


# Results below the smallest normal FLOAT lose their relative accuracy.
UNDERFLOW = 2.0**-126
