"""Where a program keeps its blocks. Two share bytes if they are never needed at the same time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .code import Code

CACHE_LINE = 64


@dataclass
class _Area:
    name: str
    size: int
    first: int
    last: int
    offset: int = 0


class Scratch:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._areas: dict[str, _Area] = {}
        self._time = 0  # counts operations

    def tick(self) -> None:
        self._time += 1

    def allocate(self, size: int) -> str:
        """Returns the name of a pointer."""
        name = self._code.fresh("%area")
        self._areas[name] = _Area(name, -(-size // CACHE_LINE) * CACHE_LINE, self._time, self._time)
        return name

    def use(self, name: str) -> None:
        self._areas[name].last = self._time

    @contextmanager
    def repeating(self) -> Iterator[None]:
        """What is made before a loop and used in it is needed in the next turn too."""
        start = self._time
        yield
        for area in self._areas.values():
            if area.first <= start <= area.last:
                area.last = self._time

    def lay_out(self) -> int:
        """Defines the pointers, and returns the bytes that they need."""
        live: list[_Area] = []
        for area in self._areas.values():
            live = sorted((other for other in live if other.last >= area.first), key=lambda other: other.offset)
            for other in live:
                if area.offset + area.size <= other.offset:
                    break
                area.offset = other.offset + other.size
            live.append(area)
            self._code.prologue.append(f"  {area.name} = getelementptr i8, ptr %scratch, i64 {area.offset}")
        return max((area.offset + area.size for area in self._areas.values()), default=0)
