"""The rules that touch device memory. src/backend/cpu/user/program_runner.h is their other half."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..ttir.model import Operation, Type
from .arithmetic import real, zero
from .code import Lanes, bits_of, bytes_of, integer, is_integer, llvm_type, width_of
from .emitter import Emitter, Rule
from .scratch import CACHE_LINE
from .tensors import BlockPointer, Datum, Index, Tensor

# More than elsewhere, since each vector has its tests to pay for.
_LANES = 32
# Blocks move one after another, so the processor sees too little of each to fetch ahead by itself. In bytes.
_AHEAD = 4096
_WINDOW_WORDS = 4
_PAD_WITH_NAN = 2
# By Triton's numbers.
_ATOMICS = {1: "and", 2: "or", 3: "xor", 4: "add", 5: "fadd", 6: "max", 7: "min", 8: "umax", 9: "umin", 10: "xchg"}
_ALL = Tensor.of(integer(1, "i1"))


def _statement(emitter: Emitter, operation: Operation, verb: str, element: str) -> int:
    parameter = emitter.kernel.origins.get(operation.operands[0], -1)
    return emitter.add_statement(operation, verb, parameter=parameter, element_bytes=bytes_of(element))


class _Access:
    """One vector of a load or a store. It begins the code that moves it directly, which is the usual way."""

    def __init__(self, emitter: Emitter, statement: int, address: Lanes, mask: Lanes, width: int) -> None:
        self._emitter, self._statement = emitter, statement
        self._address, self._mask, self._width = address, mask, width
        code, record = emitter.code, emitter.statements[statement]
        record.vector_bytes = max(record.vector_bytes, width * record.element_bytes)
        size = integer(record.element_bytes)
        if line := address.as_line():
            self._first, step = line
            self._is_run = width == 1 or step.constant == size.constant
            is_run = integer(1, "i1") if self._is_run else code.compare("eq", step, size)
        else:
            self._first, self._is_run = code.part(address, 0, 1), False
            run = code.add(self._first, code.multiply(code.counting(integer(0), width), size))
            is_run = code.all(code.compare("eq", address, run))
        begin, limit = self._window(0), self._window(1)
        is_inside = code.compare("ult", code.subtract(self._first, begin), limit)
        direct, self._indirect, self._after = code.label(), code.label(), code.label()
        code.branch(code.both(code.both(is_run, is_inside), code.all(mask)), direct, self._indirect, is_likely=True)
        code.begin(direct)
        self.pointer = code.compute(f"inttoptr {code.add(self._first, self._window(2)).typed} to ptr")
        for line_number in range(width * record.element_bytes // CACHE_LINE):
            soon = code.compute(f"getelementptr i8, ptr {self.pointer}, i64 {_AHEAD + line_number * CACHE_LINE}")
            code.write(code.intrinsic("prefetch.p0", "void", [f"ptr {soon}", "i32 0", "i32 3", "i32 1"]))

    def _window(self, word: int) -> Lanes:
        code = self._emitter.code
        position = self._statement * _WINDOW_WORDS + word
        return code.load(code.compute(f"getelementptr i64, ptr %windows, i64 {position}"), "i64")

    def otherwise(self) -> None:
        self._emitter.code.jump(self._after)
        self._emitter.code.begin(self._indirect)

    def through_runtime(self, lanes: str) -> None:
        emitter, code = self._emitter, self._emitter.code
        rest = code.mask_bits(self._mask, self._width).typed, f"ptr {lanes}"
        if self._is_run:
            emitter.call_or_end("move_run", self._statement, self._first.typed, *rest)
        else:
            addresses = emitter.spill(self._address, self._width, slot=1)
            size = emitter.statements[self._statement].element_bytes
            emitter.call_or_end(f"move_each.{size}", self._statement, f"ptr {addresses}", *rest)
        code.jump(self._after)
        code.begin(self._after)


def _read(emitter: Emitter, operation: Operation, pointers: Tensor, mask: Tensor, other: Tensor) -> Tensor:
    code, element = emitter.code, operation.type.element
    statement = _statement(emitter, operation, "load", element)
    result = emitter.allocate(element, pointers.shape)

    def read(index: Index) -> None:
        width = width_of(index)
        access = _Access(emitter, statement, pointers.read(index), mask.read(index), width)
        emitter.put(result, index, code.load(access.pointer, element, width))
        access.otherwise()
        emitter.put(result, index, other.read(index))
        access.through_runtime(emitter.pointer_at(result, index))

    def read_volatile(index: Index) -> None:
        emitter.put(result, index, other.read(index))
        with code.only_if(mask.read(index)):
            pointer = _shared(emitter, statement, pointers.read(index))
            load = f"load atomic {llvm_type(element)}, ptr {pointer} acquire, align {bytes_of(element)}"
            emitter.put(result, index, Lanes(element, 1, code.perform(load)))

    if operation.attributes.get("isVolatile"):
        emitter.each(pointers.shape, read_volatile, 1)
    else:
        emitter.each(pointers.shape, read, _LANES)
    return emitter.contents(result)


def _write(emitter: Emitter, operation: Operation, pointers: Tensor, values: Tensor, mask: Tensor) -> None:
    statement = _statement(emitter, operation, "store", values.element)

    def write(index: Index) -> None:
        width, value = width_of(index), values.read(index)
        access = _Access(emitter, statement, pointers.read(index), mask.read(index), width)
        emitter.code.store(access.pointer, value, width)
        access.otherwise()
        access.through_runtime(emitter.spill(value, width))

    emitter.each(pointers.shape, write, _LANES)


def _load(emitter: Emitter, operation: Operation, pointers: Datum, mask: Tensor = _ALL, *other: Tensor) -> Tensor:
    if isinstance(pointers, BlockPointer):
        pads_with_nan = integer(operation.attributes.get("padding") == _PAD_WITH_NAN)
        checked = operation.attributes["boundaryCheck"]
        return _load_block(emitter, operation, replace(pointers, pads_with_nan=pads_with_nan), checked)
    return _read(emitter, operation, pointers, mask, other[0] if other else Tensor.of(zero(operation.type.element)))


def _store(emitter: Emitter, operation: Operation, pointers: Datum, values: Tensor, mask: Tensor = _ALL) -> None:
    if isinstance(pointers, BlockPointer):
        pointers, mask = _spell_out(emitter, operation, pointers, operation.attributes["boundaryCheck"])
    _write(emitter, operation, pointers, values, mask)


# Block pointers and tensor descriptors


def _block_type(operation: Operation) -> Type:
    pointee = operation.operands[0].type.pointee
    assert pointee
    return pointee


def _spell_out(
    emitter: Emitter, operation: Operation, block: BlockPointer, checked: Sequence[int]
) -> tuple[Tensor, Tensor]:
    """Its pointers and its mask."""
    code, kind = emitter.code, _block_type(operation)

    def pointers(index: Index) -> Lanes:
        offset = integer(0)
        for position, first, stride in zip(index, block.offsets, block.strides, strict=True):
            offset = code.add(offset, code.multiply(code.add(first, position), stride))
        return code.add(block.base, code.multiply(offset, integer(bytes_of(kind.element))))

    def mask(index: Index) -> Lanes:
        inside = integer(1, "i1")
        for axis in checked:
            size = code.call("smax", block.shape[axis], integer(0))
            inside = code.both(inside, code.compare("ult", code.add(block.offsets[axis], index[axis]), size))
        return inside

    return Tensor("i64", kind.shape, pointers), Tensor("i1", kind.shape, mask)


def _load_block(emitter: Emitter, operation: Operation, block: BlockPointer, checked: Sequence[int]) -> Tensor:
    element = operation.type.element
    other = zero(element)
    if not is_integer(element):
        other = emitter.code.select(emitter.code.resize(block.pads_with_nan, "i1"), real(math.nan, element), other)
    return _read(emitter, operation, *_spell_out(emitter, operation, block, checked), Tensor.of(other))


def _words(emitter: Emitter, scalars: Sequence[Tensor]) -> list[Lanes]:
    return [emitter.code.resize(each.scalar, "i64") for each in scalars]


def _make_block_pointer(emitter: Emitter, operation: Operation, base: Tensor, *rest: Tensor) -> BlockPointer:
    return BlockPointer.of([base.scalar, integer(0), *_words(emitter, rest)])


def _advance(emitter: Emitter, operation: Operation, block: BlockPointer, *steps: Tensor) -> BlockPointer:
    return replace(block, offsets=list(map(emitter.code.add, block.offsets, _words(emitter, steps))))


def _make_descriptor(emitter: Emitter, operation: Operation, base: Tensor, *rest: Tensor) -> BlockPointer:
    pads_with_nan = integer(operation.attributes.get("padding") == _PAD_WITH_NAN)
    return BlockPointer.of([base.scalar, pads_with_nan, *_words(emitter, rest), *[integer(0)] * (len(rest) // 2)])


def _load_described(emitter: Emitter, operation: Operation, block: BlockPointer, *offsets: Tensor) -> Tensor:
    return _load_block(emitter, operation, _advance(emitter, operation, block, *offsets), range(len(offsets)))


def _store_described(emitter: Emitter, operation: Operation, block: BlockPointer, values: Tensor, *at: Tensor) -> None:
    pointers, mask = _spell_out(emitter, operation, _advance(emitter, operation, block, *at), range(len(at)))
    _write(emitter, operation, pointers, values, mask)


# Atomics


def _shared(emitter: Emitter, statement: int, address: Lanes) -> str:
    code = emitter.code
    pointer = code.perform(emitter.callback("find_shared", "ptr", "ptr %runner", f"i64 {statement}", address.typed))
    code.end_program_unless(Lanes("i1", 1, code.compute(f"icmp ne ptr {pointer}, null")))
    return pointer


def _exchange_if(emitter: Emitter, pointer: str, expected: Lanes, value: Lanes) -> Lanes:
    """Of integers. Returns what was there."""
    pair = emitter.code.perform(f"cmpxchg ptr {pointer}, {expected.typed}, {value.typed} seq_cst seq_cst")
    return Lanes(value.element, 1, emitter.code.compute(f"extractvalue {{{value.element}, i1}} {pair}, 0"))


def _add_float(emitter: Emitter, pointer: str, value: Lanes) -> Lanes:
    code, element, bits = emitter.code, value.element, f"i{bits_of(value.element)}"
    again, after = code.label(), code.label()
    code.jump(again)
    code.begin(again)
    old = Lanes(bits, 1, code.perform(f"load atomic {bits}, ptr {pointer} monotonic, align {bytes_of(element)}"))
    total = code.convert(code.apply("fadd", code.widen(code.bitcast(old, element)), code.widen(value)), element)
    code.branch(code.compare("eq", _exchange_if(emitter, pointer, old, code.bitcast(total, bits)), old), after, again)
    code.begin(after)
    return old


def _atomic(emitter: Emitter, operation: Operation, pointers: Tensor, *operands: Tensor) -> Tensor:
    code, element = emitter.code, operation.type.element
    bits = f"i{bits_of(element)}"
    statement = _statement(emitter, operation, "atomic", element)
    result = emitter.allocate(element, pointers.shape)
    kind = _ATOMICS.get(operation.attributes.get("atomic_rmw_op", 0))
    mask = operands[1] if kind and len(operands) > 1 else _ALL
    emitter.cost += emitter.turns * operation.type.size * 32

    def update(index: Index) -> None:
        emitter.put(result, index, zero(element))
        with code.only_if(mask.read(index)):
            pointer, value = _shared(emitter, statement, pointers.read(index)), operands[0].read(index)
            if kind == "fadd":
                old = _add_float(emitter, pointer, value)
            elif kind:
                old = Lanes(
                    bits, 1, code.perform(f"atomicrmw {kind} ptr {pointer}, {code.bitcast(value, bits).typed} seq_cst")
                )
            else:
                old = _exchange_if(emitter, pointer, *(code.bitcast(each.read(index), bits) for each in operands))
            emitter.put(result, index, code.bitcast(old, element))

    emitter.each(pointers.shape, update, 1)
    return emitter.contents(result)


RULES: dict[str, Rule] = {
    "tt.load": _load,
    "tt.store": _store,
    "tt.make_tensor_ptr": _make_block_pointer,
    "tt.advance": _advance,
    "tt.make_tensor_descriptor": _make_descriptor,
    "tt.descriptor_load": _load_described,
    "tt.descriptor_store": _store_described,
    "tt.atomic_rmw": _atomic,
    "tt.atomic_cas": _atomic,
}
