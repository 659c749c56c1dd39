"""Goes through a kernel's operations, and has a rule write the code of each."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..ttir.model import Block, Kernel, Operation, Value
from .arithmetic import Arithmetic
from .code import MOST_LANES, Lanes, bytes_of, integer, is_integer, llvm_type, width_of
from .machine import Machine
from .scratch import Scratch
from .tensors import Buffer, Datum, Index, Tensor

# The same on every processor, so that a reduction takes its terms in one order.
LANES = 16

# A block that is heavier than this is computed once, into a buffer. An operation on integers weighs 1, and one on
# floats 8. Integers are given more room, since a buffer forgets that they lie on a line.
_MOST_WEIGHT = 160
_MOST_REUSED_WEIGHT = 24
_MOST_REUSED_INTEGER_WEIGHT = 64

# It takes the emitter, the operation and its operands, and gives the result or a list of them.
Rule = Callable[..., Datum | Sequence[Datum] | None]


@dataclass
class Statement:
    """As in src/ir/user_kernel.h."""

    verb: str
    file: str
    line: int
    parameter: int = -1
    element_bytes: int = 0
    vector_bytes: int = 0
    text: str = ""
    notation: str = ""
    shape: tuple[int, ...] = ()


class Emitter:
    def __init__(self, kernel: Kernel, machine: Machine, rules: Mapping[str, Rule]) -> None:
        self.kernel = kernel
        self.machine = machine
        self.code = Arithmetic()
        self.scratch = Scratch(self.code)
        self.values: dict[Value, Datum] = {}
        self.statements: list[Statement] = []
        self.callbacks: list[str] = []
        self.cost = 1
        self.turns = 1  # a guess at how often the present operation runs in one program
        self._rules = rules
        self._spills: list[str] = []

    # Operations

    def emit_block(self, block: Block, arguments: Sequence[Datum]) -> list[Any]:
        """All but the last operation, whose operands it returns."""
        self.values.update(zip(block.arguments, arguments, strict=True))
        for operation in block.operations[:-1]:
            self._emit(operation)
        self.scratch.tick()
        return [self.values[operand] for operand in block.last.operands]

    def _emit(self, operation: Operation) -> None:
        if operation.name not in self._rules:
            raise operation.place.refusal(_SPELLINGS.get(operation.name, operation.name))
        self.scratch.tick()
        self.cost += self.turns
        given = self._rules[operation.name](self, operation, *(self.values[operand] for operand in operation.operands))
        results = [] if given is None else given if isinstance(given, Sequence) else [given]
        for value, result in zip(operation.results, results, strict=True):
            if isinstance(result, Tensor) and not result.shape:
                result = Tensor.of(result.scalar)
            elif isinstance(result, Tensor) and result.weight > self._most_weight(value):
                result = self.contents(self.buffered(result))
            self.values[value] = result

    def _most_weight(self, value: Value) -> int:
        if value not in self.kernel.reused:
            return _MOST_WEIGHT
        return _MOST_REUSED_INTEGER_WEIGHT if is_integer(value.type.element) else _MOST_REUSED_WEIGHT

    # Loops

    def each(self, shape: Sequence[int], visit: Callable[[Index], None], lanes: int = LANES) -> None:
        """Visits all elements in order, with several at once along the last axis that has several."""
        self.cost += self.turns * math.prod(shape)
        wide_axis = max((axis for axis, size in enumerate(shape) if size > 1), default=-1)

        def walk(index: Index) -> None:
            axis = len(index)
            if axis == len(shape):
                visit(index)
            else:
                self.along(shape[axis], lanes if axis == wide_axis else 1, lambda position: walk((*index, position)))

        with self.scratch.repeating():
            walk(())

    def along(self, size: int, lanes: int, visit: Callable[[Lanes], None]) -> None:
        def turn(first: Lanes, carried: Sequence[Lanes]) -> Sequence[Lanes]:
            visit(self.code.counting(first, lanes))
            return carried

        rest = size % lanes
        self.code.loop(range(0, size - rest, lanes), [], turn)
        if rest:
            visit(self.code.counting(integer(size - rest), rest))

    # Buffers

    def allocate(self, element: str, shape: tuple[int, ...]) -> Buffer:
        # The runtime's functions take whole vectors.
        area = self.scratch.allocate(-(-math.prod(shape) // LANES) * LANES * bytes_of(element))
        return Buffer(element, shape, area, [area])

    def position(self, shape: Sequence[int], index: Sequence[Lanes]) -> Lanes:
        position = integer(0)
        for size, coordinate in zip(shape, index, strict=True):
            position = self.code.add(self.code.multiply(position, integer(size)), coordinate)
        return position

    def pointer(self, buffer: Buffer, position: Lanes) -> str:
        for area in buffer.areas:
            self.scratch.use(area)
        unit = f"i{8 * bytes_of(buffer.element)}"
        return self.code.compute(f"getelementptr inbounds {unit}, ptr {buffer.pointer}, {position.typed}")

    def pointer_at(self, buffer: Buffer, index: Index) -> str:
        """Of the first of some neighbours."""
        position = self.position(buffer.shape, index)
        return self.pointer(buffer, position.start)

    def put(self, buffer: Buffer, index: Index, value: Lanes) -> None:
        self.code.store(self.pointer_at(buffer, index), value, width_of(index))

    def get(self, buffer: Buffer, index: Index) -> Lanes:
        position, code = self.position(buffer.shape, index), self.code
        width = position.width
        if width == 1 or position.is_consecutive:
            return code.load(self.pointer(buffer, position.start), buffer.element, width)
        stored = f"i{8 * bytes_of(buffer.element)}"
        vector = llvm_type(stored, width)
        arguments = [f"<{width} x ptr> {self.pointer(buffer, position)}", "i32 1", f"<{width} x i1> splat (i1 1)"]
        gather = code.intrinsic(f"masked.gather.v{width}{stored}.v{width}p0", vector, [*arguments, f"{vector} poison"])
        value = Lanes(stored, width, code.perform(gather))
        return code.resize(value, "i1") if buffer.element == "i1" else code.bitcast(value, buffer.element)

    def contents(self, buffer: Buffer) -> Tensor:
        if not buffer.shape:
            return Tensor.of(self.get(buffer, ()))
        return Tensor(buffer.element, buffer.shape, lambda index: self.get(buffer, index), 1, buffer)

    def copy(self, tensor: Tensor, buffer: Buffer | None = None) -> Buffer:
        target = buffer or self.allocate(tensor.element, tensor.shape)
        self.each(tensor.shape, lambda index: self.put(target, index, tensor.read(index)))
        return target

    def buffered(self, tensor: Tensor) -> Buffer:
        return tensor.buffer or self.copy(tensor)

    def map(self, function: Callable[..., Lanes], element: str, weight: int, *operands: Tensor) -> Tensor:
        """Of blocks that have one shape, and scalars."""

        def read(index: Index) -> Lanes:
            return function(*[operand.read(index if operand.shape else ()) for operand in operands])

        shape = max((operand.shape for operand in operands), key=len)
        return Tensor(element, shape, read, weight + sum(operand.weight for operand in operands))

    # The runtime

    def spill(self, value: Lanes, width: int, slot: int = 0) -> str:
        """Puts lanes where a callback can read them."""
        while len(self._spills) <= slot:
            self._spills.append(self.code.at_entry(f"alloca [{MOST_LANES} x i64], align 64"))
        self.code.store(self._spills[slot], value, width)
        return self._spills[slot]

    def callback(self, name: str, result: str, *arguments: str) -> str:
        """Returns the instruction."""
        if name not in self.callbacks:
            self.callbacks.append(name)
        entry = self.code.compute(f"getelementptr ptr, ptr %callbacks, i64 {self.callbacks.index(name)}")
        return f"call {result} {self.code.perform(f'load ptr, ptr {entry}')}({', '.join(arguments)})"

    def call_or_end(self, name: str, statement: int, *arguments: str) -> None:
        call = self.callback(name, "zeroext i1", "ptr %runner", f"i64 {statement}", *arguments)
        self.code.end_program_unless(Lanes("i1", 1, self.code.perform(call)))

    def add_statement(self, operation: Operation, verb: str, **details: Any) -> int:
        self.statements.append(Statement(verb, operation.place.file, operation.place.line, **details))
        return len(self.statements) - 1


_SPELLINGS = {
    "tt.elementwise_inline_asm": "inline assembly",
    "tt.dot_scaled": "tl.dot_scaled",
    "tt.map_elementwise": "tl.map_elementwise",
    "tt.descriptor_gather": "a tensor descriptor's gather",
    "tt.descriptor_scatter": "a tensor descriptor's scatter",
    "tt.descriptor_reduce": "a tensor descriptor's atomic",
}
