"""The text of one LLVM function, as it is written."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

# The most that any loop takes at once. A mask of them fits an i64.
MOST_LANES = 64

# 16-bit floats are kept as their bits, and computed on as f32.
_REGISTER_TYPES = {"f16": "i16", "bf16": "i16", "f32": "float", "f64": "double"}


def bits_of(element: str) -> int:
    return int(element.lstrip("ibf"))


def bytes_of(element: str) -> int:
    return max(bits_of(element) // 8, 1)


def is_integer(element: str) -> bool:
    return element.startswith("i")


def llvm_type(element: str, width: int = 1) -> str:
    scalar = _REGISTER_TYPES.get(element, element)
    return scalar if width == 1 else f"<{width} x {scalar}>"


@dataclass(frozen=True)
class Lanes:
    """Neighbouring elements of a block. With a width of 1, one value stands for them all."""

    element: str
    width: int
    # Its name. With a `line`, a function that writes the code and gives the name, since an address may do without.
    name: str | Callable[[], str]
    constant: int | None = None
    # The first lane and the step to the next, unless a narrower sum wraps around among these lanes. Only addresses
    # rely on it.
    line: tuple["Lanes", "Lanes"] | None = None
    depth: int = 0  # of such functions, one inside another

    @property
    def text(self) -> str:
        return self.name if isinstance(self.name, str) else self.name()

    @property
    def typed(self) -> str:
        return f"{llvm_type(self.element, self.width)} {self.text}"

    @property
    def start(self) -> "Lanes":
        """Where their line begins, or themselves if they lie on none."""
        return self.line[0] if self.line else self

    @property
    def is_consecutive(self) -> bool:
        return self.line is not None and self.line[1].constant == 1

    def as_line(self) -> tuple["Lanes", "Lanes"] | None:
        return (self, integer(0, self.element)) if self.width == 1 else self.line


def integer(value: int, element: str = "i64") -> Lanes:
    half = 1 << bits_of(element) - 1
    value = value & 1 if element == "i1" else (value + half) % (2 * half) - half
    return Lanes(element, 1, str(value), value)


def width_of(values: Sequence[Lanes]) -> int:
    return max((value.width for value in values), default=1)


class Code:
    def __init__(self) -> None:
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self.declarations: dict[str, str] = {}
        self.block = "start"
        self._count = 0
        self._known: dict[str, str] = {}  # what the present basic block has computed

    def fresh(self, prefix: str = "%v") -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def compute(self, instruction: str) -> str:
        """For an instruction that depends on its operands alone."""
        if instruction not in self._known:
            self._known[instruction] = self.perform(instruction)
        return self._known[instruction]

    def perform(self, instruction: str) -> str:
        name = self.fresh()
        self.lines.append(f"  {name} = {instruction}")
        return name

    def write(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def at_entry(self, instruction: str) -> str:
        name = self.fresh()
        self.prologue.append(f"  {name} = {instruction}")
        return name

    def intrinsic(self, name: str, result: str, arguments: Sequence[str]) -> str:
        """Each argument is a type and a value."""
        types = [each[: each.index(">") + 1] if each.startswith("<") else each.split()[0] for each in arguments]
        self.declarations[name] = f"declare {result} @llvm.{name}({', '.join(types)})"
        return f"call {result} @llvm.{name}({', '.join(arguments)})"

    # Vectors

    def spread(self, value: Lanes, width: int) -> Lanes:
        if value.width == width:
            return value
        if not value.text.startswith("%"):
            return Lanes(value.element, width, f"splat ({value.typed})")
        single = llvm_type(value.element).join(["<1 x ", ">"])
        first = self.compute(f"insertelement {single} poison, {value.typed}, i32 0")
        shuffle = f"shufflevector {single} {first}, {single} poison, <{width} x i32> zeroinitializer"
        return Lanes(value.element, width, self.compute(shuffle))

    def part(self, value: Lanes, first: int, width: int) -> Lanes:
        if value.width == 1:
            return value
        if width == 1:
            return Lanes(value.element, 1, self.compute(f"extractelement {value.typed}, i32 {first}"))
        picks = ", ".join(f"i32 {first + lane}" for lane in range(width))
        unused = llvm_type(value.element, value.width)
        shuffle = f"shufflevector {value.typed}, {unused} poison, <{width} x i32> <{picks}>"
        return Lanes(value.element, width, self.compute(shuffle))

    def counting(self, first: Lanes, width: int) -> Lanes:
        """first, first + 1, ..."""
        if width == 1:
            return first
        steps = ", ".join(f"{first.element} {lane}" for lane in range(width))

        def name() -> str:
            return self.compute(f"add {self.spread(first, width).typed}, <{steps}>")

        return Lanes(first.element, width, name, line=(first, integer(1, first.element)))

    def load(self, pointer: str, element: str, width: int = 1) -> Lanes:
        if element == "i1":
            return Lanes(
                element, width, self.compute(f"icmp ne {self.load(pointer, 'i8', width).typed}, zeroinitializer")
            )
        return Lanes(element, width, self.perform(f"load {llvm_type(element, width)}, ptr {pointer}, align 1"))

    def store(self, pointer: str, value: Lanes, width: int = 1) -> None:
        value = self.spread(value, width)
        if value.element == "i1":
            value = Lanes("i8", width, self.compute(f"zext {value.typed} to {llvm_type('i8', width)}"))
        self.write(f"store {value.typed}, ptr {pointer}, align 1")

    # Control

    def label(self) -> str:
        return self.fresh("b")

    def begin(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.block = label
        self._known = {}

    def jump(self, label: str) -> None:
        self.write(f"br label %{label}")

    def branch(self, condition: Lanes, yes: str, no: str, is_likely: bool = False) -> None:
        self.write(f"br {condition.typed}, label %{yes}, label %{no}{', !prof !0' if is_likely else ''}")

    def end_program_unless(self, condition: Lanes) -> None:
        onward = self.label()
        self.branch(condition, onward, "ended", is_likely=True)
        self.begin(onward)

    @contextmanager
    def only_if(self, condition: Lanes) -> Iterator[None]:
        inside, after = self.label(), self.label()
        self.branch(condition, inside, after)
        self.begin(inside)
        yield
        self.jump(after)
        self.begin(after)

    def loop(
        self, turns: range, carried: Sequence[Lanes], body: Callable[[Lanes, Sequence[Lanes]], Sequence[Lanes]]
    ) -> Sequence[Lanes]:
        """Returns what the last turn passes on. Each carried value keeps its width."""

        def turn(position: Lanes, values: Sequence[Lanes]) -> list[Lanes]:
            results = zip(body(position, values), carried, strict=True)
            return [self._named(self.spread(result, old.width)) for result, old in results]

        if len(turns) <= 1:
            return turn(integer(turns[0]), carried) if turns else carried
        firsts = [integer(turns.start), *map(self._named, carried)]
        before, head, after = self.block, self.label(), self.label()
        self.jump(head)
        self.begin(head)
        top = len(self.lines)
        current = [Lanes(value.element, value.width, self.fresh()) for value in firsts]
        results = turn(current[0], current[1:])
        following = Lanes("i64", 1, self.perform(f"add nsw {current[0].typed}, {turns.step}"))
        self.lines[top:top] = [
            f"  {value.text} = phi {llvm_type(value.element, value.width)} "
            f"[{first.text}, %{before}], [{later.text}, %{self.block}]"
            for value, first, later in zip(current, firsts, [following, *results], strict=True)
        ]
        self.branch(Lanes("i1", 1, self.perform(f"icmp ne {current[0].typed}, {turns[-1]}")), head, after)
        self.begin(after)
        return results

    @staticmethod
    def _named(value: Lanes) -> Lanes:
        return Lanes(value.element, value.width, value.text)
