"""Reads a module from MLIR's generic syntax, since Triton's bindings show few of an operation's attributes."""

import functools
import re
from collections import ChainMap, defaultdict
from typing import Any

from triton._C.libtriton import ir

from .model import Block, Operation, Place, Region, Type, Value

_STRING = r'"[^"]*"'  # a quote inside one is written in hexadecimal
_TYPE = re.compile(r"[!\w][^\s,()]*")
_VALUE = re.compile(r"%[\w$.-]+(?:#\d+)?")
_ADDRESS_SPACE = re.compile(r", \d+>")
_HEAD = re.compile(
    r'(?:(?P<results>%[^=]*) = )?"(?P<name>[\w.]+)"\((?P<operands>[^)]*)\)(?:\[(?P<successors>[^]]*)\])?'
)
_TAIL = re.compile(r" : \([^()]*\) -> (?P<types>\([^()]*\)|\S+)(?: loc\((?P<location>.*)\))?$")
_ATTRIBUTE = re.compile(rf"(\w+) = (@?{_STRING}|array<[^>]*>|dense<[^>]*>|[^\s,}}]+)")
_ARGUMENT = re.compile(rf"(%[\w$.-]+): ([^\s,()]+)(?: loc\(({_STRING}(?!:))?)?")


def read_module(module: Any) -> tuple[str, dict[str, Operation]]:
    """The kernel's name, and every function by its name. It spoils the module."""
    name = module.get_entry_func_name()
    # MLIR prints the generic syntax if a module is not valid, as it is with a block that has no end.
    builder = ir.builder(module.context)
    spoiler = builder.get_or_insert_function(module, "not valid", builder.get_function_ty([], []), "private", False)
    module.push_back(spoiler)
    spoiler.add_entry_block()
    functions = _Reader(module.str()).read().regions[0][0].operations
    return name, {function.attributes["sym_name"]: function for function in functions}


@functools.cache
def _type(text: str) -> Type:
    if tensor := re.fullmatch(r"tensor<((?:\d+x)*)(.*)>", text):
        element = _type(tensor[2])
        return Type(element.element, tuple(map(int, tensor[1].split("x")[:-1])), element.pointee)
    if pointer := re.fullmatch(r"!tt\.(?:ptr|tensordesc)<(.*)>", text):
        return Type("i64", pointee=_type(pointer[1]))
    return Type(re.sub(r"^[su]i", "i", text))


def _unquoted(text: str) -> str:
    escapes = re.compile(rb"\\([0-9A-F]{2}|\\)")
    plain = escapes.sub(lambda match: match[1] if match[1] == b"\\" else bytes([int(match[1], 16)]), text.encode())
    return plain[1:-1].decode(errors="replace")


def _attribute(name: str, text: str) -> Any:
    text = text.removeprefix("@")
    if text.startswith('"'):
        return _unquoted(text)
    if text.startswith("array<"):
        return [int(number) for number in re.findall(r" (-?\d+)", text)]
    if name == "value":  # its meaning depends on the type
        return text.removeprefix("dense<").removesuffix(">")
    if text in ("true", "false"):
        return text == "true"
    return int(text) if re.fullmatch(r"-?\d+", text) else text


class _Reader:
    def __init__(self, text: str) -> None:
        self._aliases = dict(re.findall(r"^(#loc\d*) = loc\((.*)\)$", text, re.MULTILINE))
        self._lines = (line.strip() for line in text.split("\n") if line and not line.startswith("#"))
        self._values: ChainMap[str, Value] = ChainMap()

    def read(self) -> Operation:
        return self._operation(next(self._lines), {})

    def _place(self, location: str) -> Place:
        if found := re.search(rf"({_STRING}):(\d+):\d+", location):
            return Place(_unquoted(found[1]), int(found[2]))
        alias = re.search(r"#loc\d*", location)
        return self._place(self._aliases[alias[0]]) if alias else Place()

    def _operation(self, line: str, blocks: dict[str, Block]) -> Operation:
        head = _HEAD.match(line)
        if head is None:
            raise ValueError(f"Foothill cannot read this line of Triton's: {line}")
        attributes = {name: _attribute(name, text) for name, text in _ATTRIBUTE.findall(line, head.end())}
        operands = [self._values[name] for name in _VALUE.findall(head["operands"])]
        regions = []
        while line.endswith("{"):
            region, line = self._region()
            regions.append(region)
        # A string may hold anything. A place is never written out here, since it has an alias.
        tail = _TAIL.search(_ADDRESS_SPACE.sub(">", re.sub(_STRING, '""', line)))
        if tail is None:
            raise ValueError(f"Foothill cannot read this line of Triton's: {line}")
        results = [Value(_type(text)) for text in _TYPE.findall(tail["types"])]
        names = []
        for name, count in re.findall(r"(%[\w$.-]+)(?::(\d+))?", head["results"] or ""):
            names += [f"{name}#{position}" for position in range(int(count))] if count else [name]
        self._values.update(zip(names, results, strict=True))
        successors = [blocks[label] for label in re.findall(r"\^\w+", head["successors"] or "")]
        place = self._place(tail["location"] or "")
        return Operation(head["name"], operands, results, place, attributes, regions, successors)

    def _region(self) -> tuple[Region, str]:
        """Also returns the line that closes it."""
        self._values = self._values.new_child()
        blocks: dict[str, Block] = defaultdict(Block)
        region: Region = []
        while not (line := next(self._lines)).startswith("}"):
            if label := re.match(r"\^\w+", line):
                region.append(blocks[label[0]])
                for name, kind, quoted in _ARGUMENT.findall(_ADDRESS_SPACE.sub(">", line)):
                    self._values[name] = Value(_type(kind), _unquoted(quoted))
                    region[-1].arguments.append(self._values[name])
            else:
                region = region or [Block()]
                region[-1].operations.append(self._operation(line, blocks))
        self._values = self._values.parents
        return region, line
