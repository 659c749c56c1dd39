"""Values, operations and blocks, as MLIR has them."""

import linecache
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from triton.compiler.errors import UnsupportedLanguageConstruct


@dataclass(frozen=True)
class Type:
    element: str  # such as i1, i32, bf16 or f32. An address is an i64
    shape: tuple[int, ...] = ()
    pointee: "Type | None" = None  # it has a shape for a block pointer or a tensor descriptor

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(eq=False)
class Value:
    type: Type
    name: str = ""  # of a parameter
    source: "Operation | None" = field(default=None, repr=False)


@dataclass(frozen=True)
class Place:
    file: str = "<unknown>"
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def refusal(self, construct: str) -> Exception:
        line = linecache.getline(self.file, self.line).rstrip() or None
        error: Exception = UnsupportedLanguageConstruct(line, None, f"{self}: {construct} is not supported on npu")
        return error


@dataclass(eq=False)
class Block:
    arguments: list[Value] = field(default_factory=list)
    operations: list["Operation"] = field(default_factory=list)

    @property
    def last(self) -> "Operation":
        return self.operations[-1]


Region = list[Block]


@dataclass(eq=False)
class Operation:
    name: str
    operands: list[Value]
    results: list[Value]
    place: Place
    attributes: dict[str, Any] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)
    successors: list[Block] = field(default_factory=list, repr=False)

    def __post_init__(self) -> None:
        for result in self.results:
            result.source = self

    @property
    def type(self) -> Type:
        return self.results[0].type


def walk(region: Region) -> Iterator[Operation]:
    """Each operation comes before those inside it."""
    for block in region:
        for operation in block.operations:
            yield operation
            for inner in operation.regions:
                yield from walk(inner)


@dataclass
class Kernel:
    name: str
    place: Place
    body: Region
    polls: bool  # it may wait in a loop for another program
    reused: set[Value]  # whose elements are needed more than once
    origins: dict[Value, int]  # the parameter that a pointer comes from, where there is just one
