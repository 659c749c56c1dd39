"""Refuses what Triton's front end leaves to its verifier, which cannot look at blocks of other lengths."""

from .model import Operation, Region, Type, walk

# The position of the operand that must be of booleans.
_MASKS = {"tt.load": 1, "tt.store": 2, "tt.atomic_rmw": 2, "tt.histogram": 1, "tt.assert": 0, "scf.condition": 0}
_TAKE_BLOCK_POINTERS = ("scf.", "cf.", "tt.return", "tt.load", "tt.store", "tt.advance", "tt.descriptor_")


def verify(body: Region) -> None:
    for operation in walk(body):
        if (fault := _fault(operation)) is not None:
            raise operation.place.refusal(fault)


def _fault(operation: Operation) -> str | None:
    name, types = operation.name, [operand.type for operand in operation.operands]
    spelled = name.replace("tt.", "tl.")
    if name in _MASKS and any(mask.element != "i1" for mask in types[_MASKS[name] :][:1]):
        return f"a mask or a condition of the type {types[_MASKS[name]].element}"
    if name == "scf.condition" and types[0].shape:
        return "a block as a loop's condition"
    if name in ("tt.cat", "tt.join") and types[0].element != types[1].element:
        return f"{spelled} of {types[0].element} and {types[1].element}"
    if name == "tt.atomic_cas":
        pointers, *values = types
        if pointers.pointee is None or any(each != Type(pointers.pointee.element, pointers.shape) for each in values):
            return f"{spelled} with values of another type or shape than its pointers"
    if name in ("tt.reduce", "tt.scan"):
        returned = [(each.type.element, each.type.shape) for each in operation.regions[0][0].last.operands]
        if returned != [(each.element, ()) for each in types]:
            return "a combining function that returns other types than it takes"
    if not name.startswith(_TAKE_BLOCK_POINTERS) and any(each.pointee and each.pointee.shape for each in types):
        return "this use of a block pointer"
    return None
