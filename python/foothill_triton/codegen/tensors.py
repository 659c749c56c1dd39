"""What a value of the kernel is while its code is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .code import Lanes

# For each axis. At most one is wider than a lane.
Index = tuple[Lanes, ...]


@dataclass(frozen=True)
class Buffer:
    """A block's elements in scratch memory, with the last axis the fastest."""

    element: str
    shape: tuple[int, ...]
    pointer: str
    areas: Sequence[str]  # that the pointer may be


@dataclass(frozen=True)
class Tensor:
    """A block, or with no shape a scalar. `read` writes the code for some of its elements."""

    element: str
    shape: tuple[int, ...]
    read: Callable[[Index], Lanes]
    weight: int = 0  # how much code that is
    buffer: Buffer | None = None

    @staticmethod
    def of(value: Lanes, shape: tuple[int, ...] = ()) -> "Tensor":
        return Tensor(value.element, shape, lambda index: value)

    @property
    def scalar(self) -> Lanes:
        return self.read(())

    def viewed(self, shape: tuple[int, ...], source_index: Callable[[Index], Sequence[Lanes]]) -> "Tensor":
        return Tensor(self.element, shape, lambda index: self.read(tuple(source_index(index))), self.weight + 1)


@dataclass(frozen=True)
class BlockPointer:
    """Or a tensor descriptor. All are i64."""

    base: Lanes
    pads_with_nan: Lanes
    shape: Sequence[Lanes]
    strides: Sequence[Lanes]
    offsets: Sequence[Lanes]

    def flattened(self) -> list[Lanes]:
        return [self.base, self.pads_with_nan, *self.shape, *self.strides, *self.offsets]

    @staticmethod
    def of(words: Sequence[Lanes]) -> "BlockPointer":
        rank = (len(words) - 2) // 3
        return BlockPointer(words[0], words[1], *(words[start : start + rank] for start in range(2, len(words), rank)))


Datum = Tensor | BlockPointer
