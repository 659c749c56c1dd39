"""The rule for tl.dot. Each sum takes its terms in order, by fused multiply-adds."""

from collections.abc import Sequence

from ..ttir.model import Operation
from .code import Lanes, bytes_of, integer, is_integer
from .emitter import Emitter, Rule
from .tensors import Index, Tensor

# Of a tile of sums, which take half the registers.
_ROWS = 4
_MULTIPLIES_PER_UNIT = 16


def _dot(emitter: Emitter, operation: Operation, left: Tensor, right: Tensor, addend: Tensor) -> Tensor:
    code, element = emitter.code, operation.type.element
    wide = element if is_integer(element) or element == "f64" else "f32"
    convert = code.resize if is_integer(element) else code.convert
    *batches, rows, columns = addend.shape
    depth = left.shape[-1]
    lefts, rights = (
        emitter.buffered(
            each if each.element == wide else emitter.map(lambda value: convert(value, wide), wide, 1, each)
        )
        for each in (left, right)
    )
    result = emitter.allocate(element, addend.shape)
    emitter.cost += emitter.turns * operation.type.size * depth // _MULTIPLIES_PER_UNIT
    lanes = min(emitter.machine.register_bytes // 2 // _ROWS // bytes_of(wide), columns)
    # Narrow tiles are taller, so that there are still enough sums to keep the processor busy.
    height = _ROWS if lanes * 4 * _ROWS * bytes_of(wide) > emitter.machine.register_bytes else 2 * _ROWS

    def multiply_add(a: Lanes, b: Lanes, total: Lanes) -> Lanes:
        return code.add(code.multiply(a, b), total) if is_integer(wide) else code.call("fmuladd", a, b, total)

    def tile(batch: Index, some_rows: Lanes, some_columns: Lanes) -> None:
        top = some_rows.start
        each_row = [code.add(top, integer(row)) for row in range(some_rows.width)]

        def step(k: Lanes, totals: Sequence[Lanes]) -> list[Lanes]:
            factors = emitter.get(rights, (*batch, k, some_columns))
            return [
                multiply_add(emitter.get(lefts, (*batch, row, k)), factors, total)
                for row, total in zip(each_row, totals, strict=True)
            ]

        firsts = [convert(addend.read((*batch, row, some_columns)), wide) for row in each_row]
        totals = code.loop(range(depth), [code.spread(first, some_columns.width) for first in firsts], step)
        for row, total in zip(each_row, totals, strict=True):
            emitter.put(result, (*batch, row, some_columns), convert(total, element))

    def multiply(batch: Index) -> None:
        emitter.along(
            columns, lanes, lambda across: emitter.along(rows, height, lambda down: tile(batch, down, across))
        )

    emitter.each(batches, multiply, 1)
    return emitter.contents(result)


RULES: dict[str, Rule] = {"tt.dot": _dot}
