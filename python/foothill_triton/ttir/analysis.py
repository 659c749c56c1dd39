"""What the code generator has to know of a value beyond its own operation."""

from collections import defaultdict
from collections.abc import Iterator

from .model import Operation, Region, Value, walk

_LOOPS = ("scf.for", "scf.while")


def reused_values(body: Region) -> set[Value]:
    """Those with several uses, or with one that repeats them: a broadcast, or any in a loop that they are outside."""
    depths: dict[Value, int] = {}
    seen: set[Value] = set()
    reused: set[Value] = set()

    def visit(region: Region, depth: int) -> None:
        for operation in (each for block in region for each in block.operations):
            for operand in operation.operands:
                if operand in seen or operation.name == "tt.broadcast" or depths.get(operand, depth) < depth:
                    reused.add(operand)
                seen.add(operand)
            for inner in operation.regions:
                visit(inner, depth + (operation.name in _LOOPS))
            depths.update(dict.fromkeys(operation.results, depth))

    visit(body, 0)
    return reused


def polls(body: Region, used: set[Value]) -> bool:
    """Whether a `while` loop reads what another program may be writing."""
    return any(
        operation.attributes.get("isVolatile")
        or (operation.name.startswith("tt.atomic") and operation.results[0] in used)
        for loop in walk(body)
        if loop.name == "scf.while"
        for region in loop.regions
        for operation in walk(region)
    )


def _flows(operation: Operation) -> Iterator[tuple[list[Value], list[Value]]]:
    """Values, and those that they take their contents from, one for one."""
    blocks = [block for region in operation.regions for block in region]
    if operation.name == "scf.for":
        carried = blocks[0].arguments[1:]
        yield from [(carried, operation.operands[3:]), (carried, blocks[0].last.operands), (operation.results, carried)]
    elif operation.name == "scf.while":
        before, after = blocks
        yield from [(before.arguments, operation.operands), (before.arguments, after.last.operands)]
        yield from [(after.arguments, before.last.operands[1:]), (operation.results, before.last.operands[1:])]
    elif operation.name in ("scf.if", "tt.call"):
        yield from [(operation.results, block.last.operands) for block in blocks if not block.last.successors]
    elif operation.name == "cf.br":
        yield operation.successors[0].arguments, operation.operands
    elif operation.name != "tt.load":
        yield from [([result], [operand]) for result in operation.results for operand in operation.operands]


def origins_of(body: Region) -> dict[Value, int]:
    """The parameter that a pointer comes from, where there is just one."""
    takers = defaultdict(list)
    pointers = [result for operation in walk(body) for result in operation.results if result.type.pointee]
    for operation in walk(body):
        for targets, sources in _flows(operation):
            for target, source in zip(targets, sources, strict=True):
                if target.type.pointee and source.type.pointee:
                    takers[source].append(target)
    taken = {target for targets in takers.values() for target in targets}
    unknown = -1
    pending = [(parameter, position) for position, parameter in enumerate(body[0].arguments)]
    pending += [(pointer, unknown) for pointer in pointers if pointer not in taken]
    origins: dict[Value, int] = {}
    while pending:
        value, origin = pending.pop()
        if origins.get(value) not in (origin, unknown):
            origins[value] = unknown if value in origins else origin
            pending += [(target, origins[value]) for target in takers[value]]
    return {value: origin for value, origin in origins.items() if origin != unknown}
