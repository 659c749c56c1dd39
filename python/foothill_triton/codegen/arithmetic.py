"""Operations on lanes. Each is one IEEE operation or wraps around, and none can trap or is left undefined."""

import struct
from collections.abc import Callable
from dataclasses import replace

from .code import Code, Lanes, bits_of, bytes_of, integer, is_integer, llvm_type, width_of

_MOST_DEFERRED = 24


def real(value: float, element: str) -> Lanes:
    """The nearest, but for bf16, which has to be near enough to one that rounding twice does no harm."""
    if element == "f16":
        return Lanes(element, 1, str(struct.unpack("h", struct.pack("e", value))[0]))
    if element == "bf16":
        return Lanes(element, 1, integer(struct.unpack("I", struct.pack("f", value))[0] + 0x8000 >> 16, "i16").text)
    if element == "f32":
        value = struct.unpack("f", struct.pack("f", value))[0]
    return Lanes(element, 1, f"0x{struct.unpack('Q', struct.pack('d', value))[0]:016X}")


def from_bits(bits: int, element: str) -> Lanes:
    if bits_of(element) == 16:
        return Lanes(element, 1, integer(bits, "i16").text)
    return real(struct.unpack("f" if element == "f32" else "d", bits.to_bytes(bytes_of(element), "little"))[0], element)


def zero(element: str) -> Lanes:
    return integer(0, element) if is_integer(element) else real(0, element)


def _deferred(compute: Callable[[], Lanes], operands: list[Lanes], first: Lanes, step: Lanes) -> Lanes:
    """Lanes on a line. A long chain of them is computed now and then, or it would fill Python's stack later."""
    depth = 1 + max(operand.depth for operand in operands)
    if depth > _MOST_DEFERRED:
        return replace(compute(), line=(first, step))
    return Lanes(first.element, width_of(operands), lambda: compute().text, line=(first, step), depth=depth)


class Arithmetic(Code):
    def apply(self, instruction: str, a: Lanes, b: Lanes, result: str | None = None) -> Lanes:
        width = width_of([a, b])
        name = self.compute(f"{instruction} {self.spread(a, width).typed}, {self.spread(b, width).text}")
        return Lanes(result or a.element, width, name)

    def cast(self, instruction: str, value: Lanes, element: str) -> Lanes:
        target = llvm_type(element, value.width)
        return Lanes(element, value.width, self.compute(f"{instruction} {value.typed} to {target}"))

    def call(self, intrinsic: str, *operands: Lanes, flags: tuple[str, ...] = ()) -> Lanes:
        element, width = operands[0].element, width_of(operands)
        name = f"{intrinsic}.{f'v{width}' if width > 1 else ''}{element}"
        arguments = [*(self.spread(operand, width).typed for operand in operands), *flags]
        return Lanes(element, width, self.compute(self.intrinsic(name, llvm_type(element, width), arguments)))

    def select(self, condition: Lanes, a: Lanes, b: Lanes) -> Lanes:
        if condition.constant is not None:
            return a if condition.constant else b
        width = width_of([condition, a, b])
        choices = f"{self.spread(a, width).typed}, {self.spread(b, width).typed}"
        return Lanes(a.element, width, self.compute(f"select {condition.typed}, {choices}"))

    def compare(self, predicate: str, a: Lanes, b: Lanes) -> Lanes:
        if is_integer(a.element):
            return self.apply(f"icmp {predicate}", a, b, "i1")
        return self.apply(f"fcmp {predicate}", self.widen(a), self.widen(b), "i1")

    def bitcast(self, value: Lanes, element: str) -> Lanes:
        return value if element == value.element else self.cast("bitcast", value, element)

    # Masks

    def both(self, a: Lanes, b: Lanes) -> Lanes:
        return b if a.constant == 1 else a if b.constant == 1 else self.apply("and", a, b)

    def mask_bits(self, mask: Lanes, width: int) -> Lanes:
        if mask.width == 1:
            return self.select(mask, integer((1 << width) - 1), integer(0))
        return self.resize(self._packed(mask), "i64", is_signed=False)

    def all(self, mask: Lanes) -> Lanes:
        return mask if mask.width == 1 else self.compare("eq", self._packed(mask), integer(-1, f"i{mask.width}"))

    def _packed(self, mask: Lanes) -> Lanes:
        return Lanes(f"i{mask.width}", 1, self.compute(f"bitcast {mask.typed} to i{mask.width}"))

    # Integers. The first four fold constants and keep track of lines.

    def add(self, a: Lanes, b: Lanes) -> Lanes:
        if a.constant is not None and b.constant is not None:
            return integer(a.constant + b.constant, a.element)
        if 0 in (a.constant, b.constant):
            return b if a.constant == 0 else a
        first, second = a.as_line(), b.as_line()
        if width_of([a, b]) == 1 or first is None or second is None:
            return self.apply("add", a, b)
        return self._on_line("add", a, b, self.add(first[0], second[0]), self.add(first[1], second[1]))

    def subtract(self, a: Lanes, b: Lanes) -> Lanes:
        if b.constant is not None:
            return self.add(a, integer(-b.constant, b.element))
        first, second = a.as_line(), b.as_line()
        if width_of([a, b]) == 1 or first is None or second is None:
            return self.apply("sub", a, b)
        return self._on_line("sub", a, b, self.subtract(first[0], second[0]), self.subtract(first[1], second[1]))

    def multiply(self, a: Lanes, b: Lanes) -> Lanes:
        if b.width > 1 or a.constant is not None:
            a, b = b, a
        if a.constant is not None and b.constant is not None:
            return integer(a.constant * b.constant, a.element)
        if b.constant in (0, 1):
            return a if b.constant else b
        if a.line is None or b.width > 1:
            return self.apply("mul", a, b)
        return self._on_line("mul", a, b, self.multiply(a.line[0], b), self.multiply(a.line[1], b))

    def resize(self, value: Lanes, element: str, is_signed: bool = True) -> Lanes:
        old = bits_of(value.element)
        if element == value.element:
            return value
        if value.constant is not None and old > 1:
            return integer(value.constant if is_signed else value.constant % (1 << old), element)
        instruction = "trunc" if bits_of(element) < old else "sext" if is_signed else "zext"
        # A narrower integer may well wrap around within a vector, and so may an unsigned one that is masked.
        if value.line is None or instruction == "zext" or min(old, bits_of(element)) < 32:
            return self.cast(instruction, value, element)
        first, step = (self.resize(each, element) for each in value.line)
        return _deferred(lambda: self.cast(instruction, value, element), [value], first, step)

    def _on_line(self, instruction: str, a: Lanes, b: Lanes, first: Lanes, step: Lanes) -> Lanes:
        return _deferred(lambda: self.apply(instruction, a, b), [a, b], first, step)

    def divide(self, a: Lanes, b: Lanes, is_signed: bool) -> Lanes:
        """Towards zero. Lanes that a mask leaves out often have a divisor of 0, which here acts as 1."""
        instruction = "sdiv" if is_signed else "udiv"
        if b.constant not in (None, 0, -1):
            return self.apply(instruction, a, b)
        is_trap = self.compare("eq", b, integer(0, b.element))
        if is_signed:
            is_least = self.compare("eq", a, integer(1 << bits_of(a.element) - 1, a.element))
            is_trap = self.apply("or", is_trap, self.both(is_least, self.compare("eq", b, integer(-1, b.element))))
        b = self.select(is_trap, integer(1, b.element), b)
        if width_of([a, b]) == 1 or bits_of(a.element) > 32:
            return self.apply(instruction, a, b)
        # No processor divides vectors of integers, and an f64 quotient is never rounded up to a whole number.
        sign = "s" if is_signed else "u"
        quotient = self.apply("fdiv", self.cast(f"{sign}itofp", a, "f64"), self.cast(f"{sign}itofp", b, "f64"))
        return self.cast(f"fpto{sign}i", quotient, a.element)

    def remainder(self, a: Lanes, b: Lanes, is_signed: bool) -> Lanes:
        return self.apply("sub", a, self.apply("mul", self.divide(a, b, is_signed), b))

    def shift(self, instruction: str, a: Lanes, amount: Lanes) -> Lanes:
        """By the width or more it leaves 0, or the sign."""
        last = integer(bits_of(a.element) - 1, a.element)
        if amount.constant is not None and 0 <= amount.constant < bits_of(a.element):
            return self.apply(instruction, a, amount)
        shifted = self.apply(instruction, a, self.call("umin", amount, last))
        if instruction == "ashr":
            return shifted
        return self.select(self.compare("ugt", amount, last), integer(0, a.element), shifted)

    def clamp_index(self, index: Lanes, last: int) -> Lanes:
        if index.constant is not None:
            return integer(min(max(index.constant, 0), last))
        return self.call("smin", self.call("smax", index, integer(0)), integer(last))

    # Floats

    def widen(self, value: Lanes) -> Lanes:
        """To the type that it is computed in."""
        if value.element == "f16":
            return self.cast("fpext", self.cast("bitcast", value, "half"), "f32")
        if value.element == "bf16":
            return self.bitcast(self.apply("shl", self.cast("zext", value, "i32"), integer(16, "i32")), "f32")
        return value

    def convert(self, value: Lanes, element: str) -> Lanes:
        """Between floating types, to the nearest and ties to even."""
        if element == value.element:
            return value
        value = self.widen(value)
        if element == value.element:
            return value
        if element in ("f32", "f64"):
            return self.cast("fptrunc" if element == "f32" else "fpext", value, element)
        if value.element == "f64":
            value = self._to_odd(value)
        if element == "f16":
            return self.cast("bitcast", self.cast("fptrunc", value, "half"), "f16")
        bits, sixteen = self.bitcast(value, "i32"), integer(16, "i32")
        is_odd = self.apply("and", self.apply("lshr", bits, sixteen), integer(1, "i32"))
        rounded = self.add(self.add(bits, integer(0x7FFF, "i32")), is_odd)
        rounded = self.select(self.compare("uno", value, value), integer(0x7FC0_0000, "i32"), rounded)
        return self.cast("trunc", self.apply("lshr", rounded, sixteen), "bf16")

    def convert_towards_zero(self, value: Lanes, element: str) -> Lanes:
        nearest = self.convert(value, element)
        back = self.widen(self.convert(nearest, value.element))
        is_further = self.compare("ogt", self.call("fabs", back), self.call("fabs", self.widen(value)))
        bits = self.bitcast(nearest, f"i{bits_of(element)}")
        return self.bitcast(self.subtract(bits, self.resize(is_further, bits.element, is_signed=False)), element)

    def _to_odd(self, value: Lanes) -> Lanes:
        """The f32 that rounds to 16 bits as the f64 itself would."""
        short = self.convert_towards_zero(value, "f32")
        is_inexact = self.resize(self.compare("one", self.convert(short, "f64"), value), "i32", is_signed=False)
        return self.bitcast(self.apply("or", self.bitcast(short, "i32"), is_inexact), "f32")

    def to_float(self, value: Lanes, element: str, is_signed: bool) -> Lanes:
        if (value.element, element) == ("i64", "bf16"):
            # One bit stands for all that an f64 would round away.
            low = integer(0x7FF)
            sticky = self.apply(
                "and", self.apply("or", value, self.add(self.apply("and", value, low), low)), integer(~0x7FF)
            )
            value = self.select(self.compare("ugt", self.add(value, integer(1 << 53)), integer(1 << 54)), sticky, value)
        wide = "f32" if element == "f32" or (element != "f64" and bits_of(value.element) <= 16) else "f64"
        return self.convert(self.cast("sitofp" if is_signed else "uitofp", value, wide), element)

    def to_integer(self, value: Lanes, element: str, is_signed: bool) -> Lanes:
        """Towards zero. It saturates, and NaN gives 0."""
        value = self.widen(value)
        end = 1 << bits_of(element) - is_signed
        least = real(-end if is_signed else 0, value.element)
        is_above = self.compare("oge", value, real(end, value.element))
        inside = self.select(self.compare("olt", value, least), least, value)
        inside = self.select(self.compare("ult", value, real(end, value.element)), inside, least)
        inside = self.select(self.compare("uno", value, value), real(0, value.element), inside)
        whole = self.cast("fptosi" if is_signed else "fptoui", inside, element)
        return self.select(is_above, integer(end - 1, element), whole)
