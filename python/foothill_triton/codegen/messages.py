"""The rules for tl.device_print and tl.device_assert."""

from ..ttir.model import Operation
from .code import bits_of, bytes_of, integer, is_integer
from .emitter import Emitter, Rule
from .tensors import Index, Tensor


def _print_block(emitter: Emitter, operation: Operation, block: Tensor, text: str, notation: str) -> None:
    code, element = emitter.code, block.element
    statement = emitter.add_statement(
        operation, "print", element_bytes=bytes_of(element), text=text, notation=notation, shape=block.shape
    )

    def show(index: Index) -> None:
        value = block.read(index)
        if notation == "f":
            word = code.bitcast(code.convert(value, "f64"), "i64")
        else:
            word = code.resize(code.bitcast(value, f"i{bits_of(element)}"), "i64", is_signed=notation == "d")
        emitter.call_or_end("print", statement, emitter.position(block.shape, index).typed, word.typed)

    emitter.each(block.shape, show, 1)


def _print(emitter: Emitter, operation: Operation, *blocks: Tensor) -> None:
    prefix = operation.attributes["prefix"]
    if not blocks:
        _print_block(emitter, operation, Tensor.of(integer(0)), prefix, "")
    for position, (block, value) in enumerate(zip(blocks, operation.operands, strict=True)):
        if operation.attributes["hex"] or value.type.pointee:
            notation = "x"
        elif is_integer(block.element):
            notation = "d" if operation.attributes["isSigned"][position] else "u"
        else:
            notation = "f"
        _print_block(
            emitter, operation, block, prefix + (f"(operand {position}) " if len(blocks) > 1 else ""), notation
        )


def _assert(emitter: Emitter, operation: Operation, condition: Tensor) -> None:
    code = emitter.code
    statement = emitter.add_statement(operation, "assert", text=operation.attributes["message"])

    def test(index: Index) -> None:
        with code.only_if(code.compare("eq", code.all(condition.read(index)), integer(0, "i1"))):
            emitter.call_or_end("fail_assertion", statement)

    emitter.each(condition.shape, test)


RULES: dict[str, Rule] = {"tt.print": _print, "tt.assert": _assert}
