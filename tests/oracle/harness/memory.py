"""Tensors in device memory, with any strides and offset, between guard bytes."""

import ctypes
import math
from dataclasses import dataclass

import numpy as np

from . import library
from .arrays import Array, Result, decode, encode, pack_nibbles, stored_type
from .tiles import tiled_places

GUARD = 128
# The bytes around an input are NaN in every floating type, and those of a fresh output are a huge number.
AROUND_INPUT, AROUND_OUTPUT = 0xFF, 0x7B


class Block:
    """Device memory, and the host's image of what it should hold. Its address is the first byte past the guard."""

    def __init__(self, size, filler):
        self.image = np.full(size + 2 * GUARD, filler, np.uint8)
        self._start = ctypes.c_void_p()
        library.malloc(ctypes.byref(self._start), self.image.size, 0)
        self.address = self._start.value + GUARD

    def upload(self):
        library.memcpy(self._start, self.image.size, self.image.ctypes.data, self.image.size, library.HOST_TO_DEVICE)

    def download(self):
        found = np.empty_like(self.image)
        library.memcpy(found.ctypes.data, found.size, self._start, found.size, library.DEVICE_TO_HOST)
        return found

    def free(self):
        library.free(self._start)


@dataclass(eq=False)
class View:
    """The place of an array. Strides and the offset count elements, and `shift` bytes from the block's address."""

    array: Array
    strides: tuple
    offset: int = 0
    shift: int = 0
    block: Block | None = None
    storage: tuple | None = None

    def __repr__(self):
        return f"{self.array} strides {self.strides} offset {self.offset} at {self.address:#x}"

    @property
    def address(self):
        return self.block.address + self.shift

    @property
    def reach(self):
        """The elements from its address to its end."""
        shape = self.array.shape
        return self.offset + (
            0 if 0 in shape else 1 + sum((n - 1) * s for n, s in zip(shape, self.strides, strict=True))
        )

    @property
    def end(self):
        type = self.array.type
        return self.shift + ((self.reach + 1) // 2 if type == "INT4" else self.reach * stored_type(type).itemsize)

    @property
    def is_output(self):
        return isinstance(self.array, Result)

    def _elements(self, memory, start):
        type = stored_type(self.array.type)
        strides = [stride * type.itemsize for stride in self.strides]
        return np.ndarray(self.array.shape, type, memory, start + self.offset * type.itemsize, strides)

    def read(self, image):
        return decode(self._elements(image, GUARD + self.shift).copy(), self.array.type)

    def write(self, values):
        start = GUARD + self.shift
        if self.array.type != "INT4":
            self._elements(self.block.image, start)[...] = encode(values, self.array.type)
            return
        nibbles = np.full(2 * (self.end - self.shift), 7, np.int8)
        self._elements(nibbles, 0)[...] = values
        self.block.image[start : GUARD + self.end] = pack_nibbles(nibbles)


class TiledView(View):
    """An input's padding holds sevens, which must not be used. An output's must become zeros."""

    def __init__(self, array):
        upright = self._upright(array, array.values)
        strides = [math.prod(upright.shape[axis + 1 :]) for axis in range(array.rank)]
        strides[-2:] = strides[-2:][::-1] if array.turned else strides[-2:]
        self._places = tiled_places(upright.shape, array.format, array.tile_width)
        self._flat = View(Array(np.zeros(self._places.size), array.type), (1,))
        super().__init__(array, tuple(strides), storage=self._places.shape)

    @staticmethod
    def _upright(array, values):
        return values.swapaxes(-1, -2) if array.turned else values

    @property
    def reach(self):
        return self._places.size

    def read(self, image):
        self._flat.shift = self.shift
        stored, places = self._flat.read(image), self._places.reshape(-1)
        values = np.empty(self.array.values.size, stored.dtype)
        values[places[places >= 0]] = stored[places >= 0]
        return self._upright(self.array, values.reshape(self._upright(self.array, self.array.values).shape))

    def write(self, values):
        self._flat.shift, self._flat.block = self.shift, self.block
        padding = np.zeros(1, values.dtype) if self.is_output else np.full(1, 7, values.dtype)
        self._flat.write(np.append(self._upright(self.array, values), padding)[self._places.reshape(-1)])


def dense(array, order=None):
    """`order` lists the axes from the outermost."""
    if array.tile_width:
        return TiledView(array)
    order = sorted(range(array.rank) if order is None else order, key=lambda axis: axis == array.innermost)
    sizes = [max(array.shape[axis], 1) for axis in order]
    return View(array, tuple(math.prod(sizes[order.index(axis) + 1 :]) for axis in range(array.rank)))


def strided(array, random):
    """Often a layout that has a fast path: dense or transposed, or that with gaps between the rows."""
    if array.contiguous:
        return dense(array)
    order = list(range(array.rank))
    if random.random() < 0.4:
        order[-2:] = order[-2:][::-1]
    elif random.random() < 0.4:
        random.shuffle(order)
    order.sort(key=lambda axis: axis == array.innermost)

    gapped = random.sample(order, min(array.rank, random.randrange(3)))
    step = random.choice([1, 1, 1, 2, 3]) if array.innermost is None else 1
    strides = [0] * array.rank
    for axis in reversed(order):
        size = array.shape[axis]
        if axis != array.innermost:
            if size == 1:
                strides[axis] = random.choice([0, 1, step, 12345])
                continue
            if array.values.strides[axis] == 0 and not isinstance(array, Result):
                continue
        strides[axis] = step
        step = step * max(size, 1) + (random.randint(1, 5) if axis in gapped else 0)
    return View(array, tuple(strides), offset=random.choice([0, 1, 3, 16]))
