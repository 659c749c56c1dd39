"""Makes one region of a kernel and the functions that it calls, and simplifies that."""

import os
from dataclasses import replace

import triton

from .analysis import origins_of, polls, reused_values
from .model import Block, Kernel, Operation, Place, Region, Type, Value, walk
from .verify import verify

_TRITON_FOLDER = os.path.dirname(triton.__file__) + os.sep
_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_ENDS = {"tt.return", "scf.yield", "scf.condition", "cf.br", "cf.cond_br", "tt.reduce.return", "tt.scan.return"}
_IGNORED = {"llvm.intr.assume", "gpu.barrier"}


def prepare(name: str, functions: dict[str, Operation], fuses: bool) -> Kernel:
    body = _Inliner(functions).copy(functions[name].regions[0], {}, None, (name,))
    verify(body)
    for operation in reversed(list(walk(body))):
        if operation.name == "scf.for":
            _carry_offsets(operation, body)
    for block in _blocks(body) if fuses else ():
        block.operations = [each for operation in block.operations for each in _fused(operation)]
    used: set[Value] = set()
    _drop_unused(body, used)
    return Kernel(name, functions[name].place, body, polls(body, used), reused_values(body), origins_of(body))


def _reachable(region: Region) -> Region:
    """Triton's front end only ever branches forwards."""
    reached = set(region[:1])
    for block in region:
        if block in reached:
            reached.update(block.last.successors)
    return [block for block in region if block in reached]


class _Inliner:
    def __init__(self, functions: dict[str, Operation]) -> None:
        self._functions = functions

    def copy(self, region: Region, values: dict[Value, Value], caller: Place | None, stack: tuple[str, ...]) -> Region:
        """`values` maps the region's values to their copies. Arguments that it has already are left out."""
        copies = {}
        for block in _reachable(region):
            own = [argument for argument in block.arguments if argument not in values]
            values.update((argument, replace(argument)) for argument in own)
            copies[block] = Block([values[argument] for argument in own])
        for block, copy in copies.items():
            for operation in block.operations:
                # A user can do nothing about a line inside tl.sum.
                is_library = operation.place.file.startswith((_TRITON_FOLDER, _PACKAGE_FOLDER))
                fresh = replace(
                    operation,
                    operands=[values[operand] for operand in operation.operands],
                    results=[Value(result.type) for result in operation.results],
                    place=caller if caller and is_library else operation.place,
                    regions=[self.copy(inner, values, caller, stack) for inner in operation.regions],
                    successors=[copies[successor] for successor in operation.successors],
                )
                results = fresh.results
                if operation.name == "tt.call":
                    results = self._inline(fresh, copy, stack)
                elif operation.name not in _IGNORED:
                    copy.operations.append(fresh)
                values.update(zip(operation.results, results, strict=True))
        return list(copies.values())

    def _inline(self, call: Operation, block: Block, stack: tuple[str, ...]) -> list[Value]:
        callee = call.attributes["callee"]
        if callee in stack:
            raise call.place.refusal("recursion")
        source = self._functions[callee].regions[0]
        if not source:  # one of triton.language.extra.cann
            call.name = callee.split()[0]
        else:
            arguments = dict(zip(source[0].arguments, call.operands, strict=True))
            body = self.copy(source, arguments, call.place, (*stack, callee))
            if len(body) == 1:
                block.operations += body[0].operations[:-1]
                return body[0].last.operands
            call.operands, call.regions = [], [body]
        block.operations.append(call)
        return call.results


def _uniform(value: Value) -> bool:
    return value.source is not None and value.source.name in ("tt.splat", "arith.constant")


def _steps(start: Value, end: Value) -> list[Value] | None:
    """The uniform blocks that are added to `start` to give `end`, if that is all that happens."""
    steps = []
    while end is not start:
        if end.source is None or end.source.name not in ("tt.addptr", "arith.addi"):
            return None
        end, step = end.source.operands
        if not _uniform(step):
            return None
        steps.append(step)
    return steps


def _carry_offsets(loop: Operation, body: Region) -> None:
    """A loop that does `pointers += step` carries one offset instead, so that they are still known to be neighbours."""
    block = loop.regions[0][0]

    def make(name: str, operands: list[Value], result: Type, into: list[Operation], **attributes: str) -> Value:
        into.append(Operation(name, operands, [Value(result)], loop.place, attributes))
        return into[-1].results[0]

    def shift(start: Value, offset: Value, result: Value) -> list[Operation]:
        operations: list[Operation] = []
        offsets = make("tt.splat", [offset], Type(offset.type.element, start.type.shape), operations)
        name = "tt.addptr" if start.type.pointee else "arith.addi"
        return [*operations, Operation(name, [start, offsets], [result], loop.place)]

    for position, carried in enumerate(block.arguments[1:]):
        steps = _steps(carried, block.last.operands[position]) if carried.type.shape else None
        if not steps:
            continue
        scalar = Type(carried.type.element)
        before: list[Operation] = []
        advance: list[Operation] = []
        offset = total = Value(scalar)
        for step in steps:
            amount = make("tt.unsplat", [step], Type(step.type.element), advance)
            total = make("arith.addi", [total, make("arith.extsi", [amount], scalar, advance)], scalar, advance)
        start, result = loop.operands[3 + position], loop.results[position]
        loop.operands[3 + position] = make("arith.constant", [], scalar, before, value="0")
        loop.results[position] = Value(scalar, source=loop)
        block.arguments[1 + position] = offset
        block.last.operands[position] = total
        block.operations = [*shift(start, offset, carried), *block.operations[:-1], *advance, block.last]
        siblings = next(each.operations for each in _blocks(body) if loop in each.operations)
        at = siblings.index(loop)
        siblings[at : at + 1] = [*before, loop, *shift(start, loop.results[position], result)]


def _blocks(body: Region) -> list[Block]:
    return [*body, *(block for operation in walk(body) for region in operation.regions for block in region)]


def _fused(operation: Operation) -> list[Operation]:
    """A sum of 16-bit products is computed in f32, as in an operator. That holds each of them exactly."""
    if operation.name not in ("arith.addf", "arith.subf") or operation.type.element not in ("f16", "bf16"):
        return [operation]
    wide, made = Type("f32", operation.type.shape), []

    def make(name: str, *operands: Value) -> Value:
        made.append(Operation(name, list(operands), [Value(wide)], operation.place))
        return made[-1].results[0]

    def exact(term: Value) -> Value:
        if term.source is None or term.source.name != "arith.mulf":
            return make("arith.extf", term)
        return make("arith.mulf", *(make("arith.extf", factor) for factor in term.source.operands))

    total = make(operation.name, *map(exact, operation.operands))
    return [*made, Operation("arith.truncf", [total], operation.results, operation.place)]


def _has_effect(operation: Operation) -> bool:
    if operation.regions:
        inner = (each for region in operation.regions for block in region for each in block.operations)
        return operation.name == "scf.while" or any(each.name not in _ENDS and _has_effect(each) for each in inner)
    is_impure = operation.attributes.get("isVolatile") or not operation.attributes.get("pure", True)
    return not operation.results or operation.name.startswith("tt.atomic") or is_impure


def _drop_unused(region: Region, used: set[Value]) -> None:
    for block in reversed(region):
        kept = []
        for operation in reversed(block.operations):
            if used.intersection(operation.results) or _has_effect(operation):
                kept.append(operation)
                used.update(operation.operands)
                for inner in operation.regions:
                    _drop_unused(inner, used)
        block.operations = kept[::-1]
