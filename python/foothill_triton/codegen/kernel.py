"""Writes the LLVM module of a kernel: the function and the description that src/backend/cpu/user/ loads."""

from dataclasses import asdict
from typing import Any

from ..ttir.model import Kernel, Value
from . import control, elementwise, memory, messages, products, reductions, shapes
from .code import is_integer
from .emitter import Emitter
from .machine import Machine
from .tensors import Tensor

_RULES = {
    name: rule
    for module in (control, elementwise, memory, messages, products, reductions, shapes)
    for name, rule in module.RULES.items()
}
_MOST_COST = 1 << 30


def _argument(emitter: Emitter, position: int, parameter: Value) -> Tensor:
    """Each comes in 64 bits."""
    code, kind = emitter.code, parameter.type
    if kind.pointee and kind.pointee.shape:
        raise emitter.kernel.place.refusal(f"a tensor descriptor as an argument, {parameter.name},")
    word = code.compute(f"getelementptr i64, ptr %arguments, i64 {position}")
    if is_integer(kind.element):
        return Tensor.of(code.resize(code.load(word, "i64"), kind.element))
    return Tensor.of(code.convert(code.load(word, "f64"), kind.element))


def write_llvm(kernel: Kernel, machine: Machine) -> tuple[str, dict[str, Any]]:
    emitter = Emitter(kernel, machine, _RULES)
    code, parameters = emitter.code, kernel.body[0].arguments
    control.emit_region(emitter, kernel.body, [_argument(emitter, *each) for each in enumerate(parameters)])
    description = {
        "name": kernel.name,
        "file": kernel.place.file,
        "parameters": [each.name or f"argument {position}" for position, each in enumerate(parameters)],
        "statements": [asdict(statement) for statement in emitter.statements],
        "callbacks": emitter.callbacks,
        "scratch_bytes": emitter.scratch.lay_out(),
        "cost": min(emitter.cost, _MOST_COST),
        "polls": kernel.polls,
    }
    text = "\n".join(
        [
            *code.declarations.values(),
            "define zeroext i1 @run(ptr %runner, ptr noalias readonly %callbacks, ptr noalias readonly %arguments, "
            "ptr %scratch, ptr %windows, ptr noalias readonly %id, ptr noalias readonly %grid) nounwind {",
            *code.prologue,
            "  br label %start",
            "start:",
            *code.lines,
            "  ret i1 true",
            "ended:",
            "  ret i1 false",
            "}",
            '!0 = !{!"branch_weights", i32 1000, i32 1}',
            "",
        ]
    )
    return text, description
