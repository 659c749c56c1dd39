"""The rules that arrange elements. Most only change the index at which another block is read."""

import math
from dataclasses import replace

from ..ttir.model import Operation
from .code import Lanes, bits_of, integer, width_of
from .emitter import LANES, Emitter, Rule
from .tensors import Index, Tensor


def _range(emitter: Emitter, operation: Operation) -> Tensor:
    code = emitter.code

    def read(index: Index) -> Lanes:
        (position,) = index
        # Counting afresh spares the wide lanes of an index.
        if position.is_consecutive:
            position = code.counting(code.resize(position.start, "i32"), position.width)
        return code.add(code.resize(position, "i32"), integer(operation.attributes["start"], "i32"))

    return Tensor("i32", operation.type.shape, read, 1)


def _broadcast(emitter: Emitter, operation: Operation, source: Tensor) -> Tensor:
    def source_index(index: Index) -> list[Lanes]:
        return [integer(0) if size == 1 else position for size, position in zip(source.shape, index, strict=True)]

    return source.viewed(operation.type.shape, source_index)


def _transpose(emitter: Emitter, operation: Operation, source: Tensor) -> Tensor:
    order = operation.attributes["order"]
    return source.viewed(operation.type.shape, lambda index: [index[order.index(axis)] for axis in range(len(order))])


def _reshape(emitter: Emitter, operation: Operation, source: Tensor) -> Tensor:
    shape = operation.type.shape
    if source.buffer is None:
        # It needs no division if each axis of the source is only cut into several.
        groups, end = [], 0
        for size in source.shape:
            start = end
            while math.prod(shape[start:end]) < size and end < len(shape):
                end += 1
            groups.append(slice(start, end))
        if tuple(math.prod(shape[group]) for group in groups) == source.shape:
            return source.viewed(shape, lambda index: [emitter.position(shape[each], index[each]) for each in groups])
    return emitter.contents(replace(emitter.buffered(source), shape=shape))


def _join(emitter: Emitter, operation: Operation, first: Tensor, second: Tensor) -> Tensor:
    def read(index: Index) -> Lanes:
        is_first = emitter.code.compare("eq", index[-1], integer(0))
        return emitter.code.select(is_first, first.read(index[:-1]), second.read(index[:-1]))

    return Tensor(first.element, operation.type.shape, read, first.weight + second.weight + 1)


def _split(emitter: Emitter, operation: Operation, source: Tensor) -> list[Tensor]:
    def half(which: int) -> Tensor:
        return source.viewed(source.shape[:-1], lambda index: (*index, integer(which)))

    return [half(0), half(1)]


def _concatenate(emitter: Emitter, operation: Operation, first: Tensor, second: Tensor) -> Tensor:
    result = emitter.allocate(first.element, operation.type.shape)
    emitter.copy(first, replace(result, shape=first.shape))
    rest = emitter.pointer(result, integer(math.prod(first.shape)))
    emitter.copy(second, replace(result, shape=second.shape, pointer=rest))
    return emitter.contents(result)


# An index outside a block has no meaning on a card. Here it is moved inside, so that scratch memory is safe.


def _gather(emitter: Emitter, operation: Operation, source: Tensor, indices: Tensor) -> Tensor:
    axis, code, buffer = operation.attributes["axis"], emitter.code, emitter.buffered(source)

    def read(index: Index) -> Lanes:
        # The type does not say whether they are signed, and a negative one has no meaning.
        position = code.resize(indices.read(index), "i64", is_signed=bits_of(indices.element) >= 32)
        position = code.clamp_index(position, source.shape[axis] - 1)
        return emitter.get(buffer, (*index[:axis], position, *index[axis + 1 :]))

    return Tensor(source.element, indices.shape, read, indices.weight + 32)


class _Slice:
    def __init__(self, emitter: Emitter, whole: tuple[int, ...], shape: tuple[int, ...], place: tuple[Tensor, ...]):
        self._code = emitter.code
        self.strides = [stride.scalar.constant or 0 for stride in place[len(whole) :]]
        self._offsets = [
            emitter.code.clamp_index(offset.scalar, room - 1 - (size - 1) * stride)
            for offset, room, size, stride in zip(place, whole, shape, self.strides, strict=False)
        ]

    def in_whole(self, index: Index) -> Index:
        return tuple(
            self._code.add(offset, self._code.multiply(position, integer(stride)))
            for offset, position, stride in zip(self._offsets, index, self.strides, strict=True)
        )


def _extract_slice(emitter: Emitter, operation: Operation, whole: Tensor, *place: Tensor) -> Tensor:
    return whole.viewed(operation.type.shape, _Slice(emitter, whole.shape, operation.type.shape, place).in_whole)


def _insert_slice(emitter: Emitter, operation: Operation, whole: Tensor, part: Tensor, *place: Tensor) -> Tensor:
    cut = _Slice(emitter, whole.shape, part.shape, place)
    result = emitter.copy(whole)
    is_dense = part.shape[-1] > 1 and cut.strides[-1] == 1

    def write(index: Index) -> None:
        emitter.code.store(emitter.pointer_at(result, cut.in_whole(index)), part.read(index), width_of(index))

    emitter.each(part.shape, write, LANES if is_dense else 1)
    return emitter.contents(result)


def _element(emitter: Emitter, operation: Operation, whole: Tensor, *index: Tensor) -> Tensor:
    inside = [emitter.code.clamp_index(each.scalar, size - 1) for each, size in zip(index, whole.shape, strict=True)]
    return Tensor.of(whole.read(tuple(inside)))


def _grid_word(array: str) -> Rule:
    def rule(emitter: Emitter, operation: Operation) -> Tensor:
        pointer = emitter.code.compute(f"getelementptr i32, ptr {array}, i64 {operation.attributes['axis']}")
        return Tensor.of(emitter.code.load(pointer, "i32"))

    return rule


RULES: dict[str, Rule] = {
    "tt.get_program_id": _grid_word("%id"),
    "tt.get_num_programs": _grid_word("%grid"),
    "tt.make_range": _range,
    "tt.splat": lambda emitter, operation, value: Tensor.of(value.scalar, operation.type.shape),
    "tt.unsplat": lambda emitter, operation, block: Tensor.of(block.read((integer(0),) * len(block.shape))),
    "tt.broadcast": _broadcast,
    "tt.trans": _transpose,
    "tt.expand_dims": _reshape,
    "tt.reshape": _reshape,
    "tt.join": _join,
    "tt.split": _split,
    "tt.cat": _concatenate,
    "tt.gather": _gather,
    "cann.extract_slice": _extract_slice,
    "cann.insert_slice": _insert_slice,
    "cann.get_element": _element,
}
