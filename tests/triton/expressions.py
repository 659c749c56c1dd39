"""Tables of expressions with their expected values. A table is one kernel, since compiling is what takes the time."""

import math
import runpy
import tempfile
from dataclasses import dataclass

import numpy as np
from device import Array
from random_kernels import IMPORTS, Program


@dataclass
class Near:
    """Within so many units in the last place of `dtype`, plus `absolute`."""

    values: np.ndarray
    dtype: type
    units: float
    absolute: float = 0


def _wrong(result, expected):
    if isinstance(expected, Near):
        rounded = np.asarray(expected.values).astype(expected.dtype)
        room = expected.units * np.spacing(np.abs(rounded)).astype(np.float64) + expected.absolute
        is_near = (result == rounded) | (np.abs(result - np.float64(expected.values)) <= room)
        return ~(is_near | np.isnan(result) & np.isnan(rounded))
    expected = np.asarray(expected)
    is_same = (result == expected) & (np.signbit(result) == np.signbit(expected))
    return ~(is_same | (result != result) & (expected != expected))


def check_expressions(table, helpers=(), fuses=True, **blocks):
    """Evaluates all keys in one kernel. Each must have the shape and the elements of its value, to the sign of a zero.

    They may name `blocks`, and `helpers`, which are Triton functions. A result is converted to its value's type.
    """
    lines = [f"{name} = tl.load({name}_at + ({_offsets(np.shape(block))}))" for name, block in blocks.items()]
    outputs = []
    for at, (text, expected) in enumerate(table.items()):
        like = np.asarray(expected.values, expected.dtype) if isinstance(expected, Near) else np.asarray(expected)
        lines += [f"r{at} = {text}", f"tl.static_assert(len(r{at}.shape) == {like.ndim})"]
        lines += [f"tl.static_assert(r{at}.shape[{axis}] == {size})" for axis, size in enumerate(like.shape)]
        lines += [f"tl.store(out{at} + ({_offsets(like.shape)}), r{at})"]
        outputs.append((Array(np.full(like.shape, 77, like.dtype)), like.shape))
    parameters = [*(f"{name}_at" for name in blocks), *(f"out{at}" for at in range(len(table)))]
    with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
        print(
            f"{IMPORTS}@triton.jit\ndef kernel({', '.join(parameters)}):", *lines, sep="\n    ", file=file, flush=True
        )
        kernel = runpy.run_path(file.name, {each.__name__: each for each in helpers})["kernel"]
    kernel[(1,)](*map(Array, blocks.values()), *(array for array, _ in outputs), enable_fp_fusion=fuses)
    faults = []
    for (text, expected), (array, shape) in zip(table.items(), outputs, strict=True):
        result = array.numpy().reshape(shape)
        with np.errstate(all="ignore"):
            wrong = np.flatnonzero(_wrong(result, expected))[:4]
        if wrong.size:
            values = np.ravel(expected.values if isinstance(expected, Near) else expected)
            given = {name: np.ravel(block)[wrong] for name, block in blocks.items() if np.shape(block) == shape}
            faults.append(f"{text} at {wrong} is {result.ravel()[wrong]}, not {values[wrong]}, given {given}")
    assert not faults, "\n".join(faults)


def _offsets(shape):
    terms = [f"{Program.coordinate(shape, axis)} * {math.prod(shape[axis + 1 :])}" for axis in range(len(shape))]
    return " + ".join(terms).replace("xp.", "tl.") or "0"
