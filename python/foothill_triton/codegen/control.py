"""The rules for loops, branches and functions with several returns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ..ttir.model import Operation, Region, Type, Value
from .code import Lanes, integer
from .emitter import Emitter, Rule
from .tensors import BlockPointer, Buffer, Datum, Tensor

# For the cost of a loop whose bounds are not constants.
_USUAL_TURNS = 32


class _Scalar:
    def __init__(self, emitter: Emitter, element: str) -> None:
        self._code, self._element = emitter.code, element
        self._cell = emitter.code.at_entry("alloca i64")

    def read(self) -> Lanes:
        return self._code.load(self._cell, self._element)

    def write(self, value: Lanes) -> None:
        self._code.store(self._cell, value)


class _Variable:
    """Holds a value where paths of the program meet.

    A loop's block has two buffers that take turns, since the next value is computed from the present one.
    """

    def __init__(self, emitter: Emitter, kind: Type, is_carried: bool) -> None:
        self._emitter = emitter
        self._rank = len(kind.pointee.shape) if kind.pointee else 0
        self._buffers = [emitter.allocate(kind.element, kind.shape) for _ in range(1 + is_carried) if kind.shape]
        if len(self._buffers) == 2:
            self._words = [_Scalar(emitter, "i1")]
        else:
            self._words = [_Scalar(emitter, kind.element) for _ in range(2 + 3 * self._rank if self._rank else 1)]
        self._is_second: Lanes | None = None

    def _buffer(self, is_second: str) -> Buffer:
        first, second = self._buffers
        pointer = self._emitter.code.compute(f"select i1 {is_second}, ptr {second.pointer}, ptr {first.pointer}")
        return replace(first, pointer=pointer, areas=[first.pointer, second.pointer])

    def read(self) -> Datum:
        if len(self._buffers) == 1:
            return self._emitter.contents(self._buffers[0])
        words = [word.read() for word in self._words]
        if self._buffers:
            self._is_second = words[0]
            return self._emitter.contents(self._buffer(words[0].text))
        return BlockPointer.of(words) if self._rank else Tensor.of(words[0])

    def write(self, value: Datum) -> None:
        if isinstance(value, BlockPointer):
            words = value.flattened()
        elif not self._buffers:
            words = [value.scalar]
        elif self._is_second is None:
            self._emitter.copy(value, self._buffers[0])
            words = [integer(0, "i1")] if len(self._buffers) == 2 else []
        else:
            words = [self._emitter.code.apply("xor", self._is_second, integer(1, "i1"))]
            self._emitter.copy(value, self._buffer(words[0].text))
        for word, lanes in zip(self._words, words, strict=False):
            word.write(lanes)


class _Variables:
    def __init__(self, emitter: Emitter, values: Sequence[Value], is_carried: bool = False) -> None:
        self._variables = [_Variable(emitter, value.type, is_carried) for value in values]

    def read(self) -> list[Datum]:
        return [variable.read() for variable in self._variables]

    def write(self, values: Sequence[Datum]) -> None:
        for variable, value in zip(self._variables, values, strict=True):
            variable.write(value)


@contextmanager
def _looping(emitter: Emitter, turns: int) -> Iterator[str]:
    """Gives the label after the loop."""
    code, outer = emitter.code, emitter.turns
    head, after = code.label(), code.label()
    emitter.turns *= max(turns, 1)
    with emitter.scratch.repeating():
        code.jump(head)
        code.begin(head)
        yield after
        code.jump(head)
    code.begin(after)
    emitter.turns = outer


def _continue_if(emitter: Emitter, condition: Lanes, otherwise: str) -> None:
    body = emitter.code.label()
    emitter.code.branch(condition, body, otherwise)
    emitter.code.begin(body)


def _for(
    emitter: Emitter, operation: Operation, start: Tensor, end: Tensor, step: Tensor, *firsts: Datum
) -> list[Datum]:
    code, body = emitter.code, operation.regions[0][0]
    carried = _Variables(emitter, operation.results, is_carried=True)
    carried.write(firsts)
    # In 64 bits, so that the last step cannot wrap around.
    first, last, stride = (code.resize(each.scalar, "i64") for each in (start, end, step))
    counter = _Scalar(emitter, "i64")
    counter.write(first)
    # Only a constexpr step can count down, and the front end has turned that around.
    is_rising = code.compare("sgt", stride, integer(0))
    turns = _USUAL_TURNS
    if first.constant is not None and last.constant is not None and stride.constant:
        turns = (last.constant - first.constant) // stride.constant
    with _looping(emitter, turns) as after:
        position, values = counter.read(), carried.read()
        _continue_if(emitter, code.both(is_rising, code.compare("slt", position, last)), after)
        carried.write(emitter.emit_block(body, [Tensor.of(code.resize(position, start.element)), *values]))
        counter.write(code.add(position, stride))
    return values


def _while(emitter: Emitter, operation: Operation, *firsts: Datum) -> list[Datum]:
    (test,), (body,) = operation.regions
    carried = _Variables(emitter, operation.operands, is_carried=True)
    carried.write(firsts)
    with _looping(emitter, _USUAL_TURNS) as after:
        condition, *values = emitter.emit_block(test, carried.read())
        _continue_if(emitter, condition.scalar, after)
        carried.write(emitter.emit_block(body, values))
    return values


def _if(emitter: Emitter, operation: Operation, condition: Tensor) -> list[Datum]:
    code, results = emitter.code, _Variables(emitter, operation.results)
    labels, after = [code.label(), code.label()], code.label()
    code.branch(condition.scalar, labels[0], labels[1])
    for label, region in zip(labels, operation.regions, strict=True):
        code.begin(label)
        if region:
            results.write(emitter.emit_block(region[0], []))
        code.jump(after)
    code.begin(after)
    return results.read()


def emit_region(emitter: Emitter, region: Region, arguments: Sequence[Datum]) -> list[Datum]:
    """Of a function, whose blocks branch forwards. Gives what it returns."""
    if len(region) == 1:
        return emitter.emit_block(region[0], arguments)
    code = emitter.code
    results = _Variables(emitter, next(block.last.operands for block in region if not block.last.successors))
    labels, after = {block: code.label() for block in region}, code.label()
    variables = {block: _Variables(emitter, block.arguments) for block in region[1:]}
    code.jump(labels[region[0]])
    for block in region:
        code.begin(labels[block])
        values = emitter.emit_block(block, variables[block].read() if block in variables else arguments)
        successors = block.last.successors
        if block.last.name == "cf.cond_br":
            code.branch(values[0].scalar, labels[successors[0]], labels[successors[1]])
        else:
            (variables[successors[0]] if successors else results).write(values)
            code.jump(labels[successors[0]] if successors else after)
    code.begin(after)
    return results.read()


RULES: dict[str, Rule] = {
    "scf.for": _for,
    "scf.while": _while,
    "scf.if": _if,
    "tt.call": lambda emitter, operation: emit_region(emitter, operation.regions[0], []),
}
