"""The rules that combine elements along an axis. The order of the terms follows from the shapes alone."""

from collections.abc import Sequence
from dataclasses import replace

from ..ttir.model import Operation, walk
from . import elementwise
from .code import Lanes, bits_of, integer, is_integer, width_of
from .emitter import LANES, Emitter, Rule
from .tensors import Index, Tensor

# A long row is taken in wider vectors, so that one step need not wait for the one before.
_LONG_ROW, _LONG_ROW_LANES = 256, 64


class _Axis:
    """An axis of some blocks, and the function that combines their elements."""

    def __init__(self, emitter: Emitter, operation: Operation, inputs: Sequence[Tensor]) -> None:
        self._emitter, self._inputs = emitter, inputs
        self._function = operation.regions[0][0]
        self._axis = axis = operation.attributes["axis"]
        shape = inputs[0].shape
        self.size, self.others = shape[axis], shape[:axis] + shape[axis + 1 :]
        # A function with a branch takes one lane at a time.
        operations = [each for each in walk([self._function]) if each is not self._function.last]
        takes_vectors = all(each.name in elementwise.RULES and not each.type.shape for each in operations)
        is_last = all(size == 1 for size in shape[axis + 1 :])
        self.lanes_along = (_LONG_ROW_LANES if self.size >= _LONG_ROW else LANES) if takes_vectors and is_last else 1
        self.lanes_across = LANES if takes_vectors and not is_last else 1
        emitter.cost += emitter.turns * operation.operands[0].type.size

    def index(self, others: Index, position: Lanes) -> Index:
        return (*others[: self._axis], position, *others[self._axis :])

    def read(self, others: Index, first: Lanes, width: int = 1) -> list[Lanes]:
        code = self._emitter.code
        index = self.index(others, code.counting(first, width))
        return [code.spread(each.read(index), width_of(index)) for each in self._inputs]

    def combine(self, a: Sequence[Lanes], b: Sequence[Lanes]) -> list[Lanes]:
        return [
            each.scalar for each in self._emitter.emit_block(self._function, [Tensor.of(each) for each in (*a, *b)])
        ]

    def fold_lanes(self, values: Sequence[Lanes], width: int) -> Sequence[Lanes]:
        def part(first: int, count: int) -> list[Lanes]:
            return [self._emitter.code.part(value, first, count) for value in values]

        if width == 1:
            return values
        half = width // 2
        folded = self.fold_lanes(self.combine(part(0, half), part(half, half)), half)
        return self.combine(folded, part(width - 1, 1)) if width % 2 else folded


def _reduce(emitter: Emitter, operation: Operation, *inputs: Tensor) -> list[Tensor]:
    axis = _Axis(emitter, operation, inputs)
    results = [emitter.allocate(each.element, axis.others) for each in inputs]
    width = min(axis.lanes_along, axis.size)
    rest = axis.size % width

    def reduce(others: Index) -> None:
        totals = emitter.code.loop(
            range(width, axis.size - rest, width),
            axis.read(others, integer(0), width),
            lambda first, so_far: axis.combine(so_far, axis.read(others, first, width)),
        )
        totals = axis.fold_lanes(totals, width)
        if rest:
            totals = axis.combine(totals, axis.fold_lanes(axis.read(others, integer(axis.size - rest), rest), rest))
        for result, total in zip(results, totals, strict=True):
            emitter.put(result, others, total)

    emitter.each(axis.others, reduce, axis.lanes_across)
    return [emitter.contents(result) for result in results]


def _scan(emitter: Emitter, operation: Operation, *inputs: Tensor) -> list[Tensor]:
    axis = _Axis(emitter, operation, inputs)
    results = [emitter.allocate(each.element, each.shape) for each in inputs]
    positions = range(axis.size)[:: -1 if operation.attributes["reverse"] else 1]

    def scan(others: Index) -> None:
        def kept(position: Lanes, values: Sequence[Lanes]) -> Sequence[Lanes]:
            for result, value in zip(results, values, strict=True):
                emitter.put(result, axis.index(others, position), value)
            return values

        first = integer(positions[0])
        emitter.code.loop(
            positions[1:],
            kept(first, axis.read(others, first)),
            lambda position, so_far: kept(position, axis.combine(so_far, axis.read(others, position))),
        )

    emitter.each(axis.others, scan, axis.lanes_across)
    return [emitter.contents(result) for result in results]


def _histogram(emitter: Emitter, operation: Operation, values: Tensor, *masks: Tensor) -> Tensor:
    code = emitter.code
    counts = emitter.copy(Tensor.of(integer(0, "i32"), operation.type.shape))

    def count(index: Index) -> None:
        bucket = code.resize(values.read(index), "i64", is_signed=False)
        is_counted = code.compare("ult", bucket, integer(operation.type.size))
        with code.only_if(code.both(is_counted, masks[0].read(index)) if masks else is_counted):
            emitter.put(counts, (bucket,), code.add(emitter.get(counts, (bucket,)), integer(1, "i32")))

    emitter.each(values.shape, count, 1)
    return emitter.contents(counts)


def _sort(emitter: Emitter, operation: Operation, values: Tensor, descending: Tensor, is_unsigned: Tensor) -> Tensor:
    """The runtime sorts i64 keys, which have the order of the values and can be turned back into them."""
    code, element = emitter.code, values.element
    bits = f"i{bits_of(element)}"

    # Each of these two is its own inverse.
    def as_signed(word: Lanes) -> Lanes:
        if is_integer(element):
            return code.apply("xor", word, integer((is_unsigned.scalar.constant or 0) << bits_of(bits) - 1, bits))
        sign = code.apply("ashr", word, integer(bits_of(bits) - 1, bits))
        return code.apply("xor", word, code.apply("lshr", sign, integer(1, bits)))

    def directed(key: Lanes) -> Lanes:
        return code.apply("xor", key, integer(-1)) if descending.scalar.constant else key

    def key_of(value: Lanes) -> Lanes:
        return directed(code.resize(as_signed(code.bitcast(value, bits)), "i64"))

    def value_of(key: Lanes) -> Lanes:
        return code.bitcast(as_signed(code.resize(directed(key), bits)), element)

    keys = emitter.copy(emitter.map(key_of, "i64", 4, values))
    length = values.shape[-1]
    rows = replace(keys, shape=(operation.type.size // length, length))

    def sort(index: Index) -> None:
        row = emitter.pointer_at(rows, (*index, integer(0)))
        code.write(emitter.callback("sort", "void", f"ptr {row}", f"i64 {length}"))

    emitter.cost += emitter.turns * operation.type.size * 32
    emitter.each(rows.shape[:1], sort, 1)
    return emitter.map(value_of, element, 4, emitter.contents(keys))


RULES: dict[str, Rule] = {"tt.reduce": _reduce, "tt.scan": _scan, "tt.histogram": _histogram, "cann.sort": _sort}
