"""Kernels that are written as text: random ones, and those that evaluate a table of expressions."""

import math
import random
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

ELEMENTS = 4096
PARAMETERS = "ints, floats, memory, whole, real, zero, one, three"
IMPORTS = """import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cann import extension

"""
_HELPER = """@triton.jit
def either(is_first, a, b):
    if is_first:
        return a
    return b

"""
_LENGTHS = [1, 2, 2, 3, 4, 4, 5, 7, 8, 12, 16, 17, 32, 33, 48, 70]
_MOST_ELEMENTS = 600
_INTEGERS = ["int32", "int32", "int32", "int64", "int16", "int8", "uint8", "uint32"]
_FLOATS = ["float32", "float32", "float16", "float64"]


@dataclass
class Value:
    name: str
    shape: tuple
    dtype: str
    is_used: bool = False

    def __str__(self):
        self.is_used = True
        return self.name


class Twin:
    """What the twin calls, besides NumPy."""

    @staticmethod
    def convert(x, dtype):
        if x.dtype.kind == "f" and np.dtype(dtype).kind != "f":
            limits = np.iinfo(dtype)
            numbers = np.nan_to_num(x.astype(np.float64)).ravel()
            return np.array([min(max(int(each), limits.min), limits.max) for each in numbers], dtype).reshape(x.shape)
        return x.astype(dtype)

    @staticmethod
    def load(array, index, mask, other):
        return np.where(mask, array[np.where(mask, index, 0)], other)

    @staticmethod
    def store(array, index, value, mask=True):
        index, value, mask = np.broadcast_arrays(index, value, mask)
        array[index[mask]] = value[mask]

    @staticmethod
    def inserted(whole, part, where):
        whole = whole.copy()
        whole[where] = part
        return whole


class Program:
    """A random kernel and its twin in NumPy. All their operations have exactly one right result.

    It reads `ints` and `floats`, reads and writes `memory`, and leaves its values in `whole` and `real`. Its scalar
    parameters `zero`, `one` and `three` have those values, which the compiler does not know.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.kernel, self.twin = [], []
        self.values, self.counters = [], []
        self.outputs = self.names = self.depth = 0
        self.lengths = self.random.sample(_LENGTHS, 3)
        self.block(self.random.randint(8, 24))
        self.keep_unused(0)

    def kernel_source(self):
        head = f"@triton.jit(do_not_specialize=['zero', 'one', 'three'])\ndef kernel({PARAMETERS}):\n"
        return IMPORTS + _HELPER + head + "".join(self.kernel)

    def run_twin(self, *arguments):
        scope = {"np": np, "Twin": Twin}
        exec(f"def twin({PARAMETERS}):\n{''.join(self.twin)}", scope)
        with np.errstate(all="ignore"):
            scope["twin"](*arguments)

    # Text. `xp` stands for tl in the kernel and np in its twin.

    def write(self, line, twin=None):
        indent = "    " * (self.depth + 1)
        self.kernel.append(f"{indent}{line.replace('xp.', 'tl.')}\n")
        self.twin.append(f"{indent}{(twin or line).replace('xp.', 'np.')}\n")

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def define(self, shape, dtype, text, twin=None):
        value = Value(self.fresh("v"), tuple(shape), dtype)
        self.write(f"{value.name} = {text}", f"{value.name} = np.asarray({twin or text}).astype('{dtype}')")
        self.values.append(value)
        return value

    # Choices

    def chance(self, probability):
        return self.random.random() < probability

    def shape(self):
        while True:
            shape = tuple(self.pick(self.lengths + [self.pick(_LENGTHS)]) for _ in range(self.pick([1, 2, 2, 3])))
            if self.chance(0.03):
                return (self.pick([256, 300, 333]),)
            if math.prod(shape) <= _MOST_ELEMENTS:
                return shape

    def dtype(self):
        return self.pick(_INTEGERS + _FLOATS)

    def some(self, ranks=(1, 2, 3)):
        """A block, most often one that nothing has used."""
        fitting = [each for each in self.values if len(each.shape) in ranks]
        unused = [each for each in fitting if not each.is_used]
        if fitting and self.chance(0.92):
            return self.pick(unused if unused and self.chance(0.6) else fitting)
        while len(shape := self.shape()) not in ranks:
            pass
        return self.load(shape)

    def like(self, shape, dtype=None, besides=None):
        """A value of that shape, if need be by rearranging another."""

        def spreads(each):
            return len(each.shape) in (0, len(shape)) and all(
                a in (1, b) for a, b in zip(each.shape, shape, strict=False)
            )

        fitting = [
            e for e in self.values if e is not besides and (spreads(e) or math.prod(e.shape) == math.prod(shape))
        ]
        fitting = [each for each in fitting if shape or not each.shape]
        value = self.pick(fitting[-4:] if self.chance(0.5) else fitting) if fitting and self.chance(0.85) else None
        if value is None:
            value = self.pick([self.load] * 3 + [self.line] * 2 + [self.constant])(shape)
        if value.shape != shape:
            value = self.define(
                shape, value.dtype, f"xp.{'broadcast_to' if spreads(value) else 'reshape'}({value}, {shape})"
            )
        return self.converted(value, dtype or value.dtype)

    def constant(self, shape):
        value, dtype = self.pick([0, 1, 2, 100]), self.dtype()
        return self.define(shape, dtype, f"xp.full({shape}, {value}, xp.{dtype})")

    def converted(self, value, dtype):
        if value.dtype == dtype:
            return value
        return self.define(value.shape, dtype, f"{value}.to(tl.{dtype})", f"Twin.convert({value}, '{dtype}')")

    def number(self, most):
        """The text of a scalar from 0 to `most`."""
        choices = [str(self.random.randint(0, most)), "zero", *["one"] * (most >= 1), *["three"] * (most >= 3)]
        return self.pick(choices + [f"({counter} & 7) % {most + 1}" for counter in self.counters])

    def condition(self):
        if self.chance(0.4):
            return f"{self.like((), 'int32')} & 1 == 0"
        return f"{self.pick(['zero', 'one', *self.counters * 3])} {self.pick(['<', '!=', '>='])} {self.number(2)}"

    def mask(self, shape):
        a = self.like(shape)
        if self.chance(0.5):
            return f"({a} {self.pick(['<', '>=', '!='])} {self.like(shape, a.dtype, besides=a)})"
        return f"({self.line(shape)} < {self.random.randint(0, 2 * math.prod(shape))})"

    # Addresses

    @staticmethod
    def coordinate(shape, axis, start=0):
        index = ", ".join(":" if each == axis else "None" for each in range(len(shape)))
        return f"xp.arange({start}, {start + shape[axis]})[{index}]"

    def distinct(self, shape, may_shuffle=True):
        """The text of offsets that all differ, from 0 to the block's size."""
        axes = list(range(len(shape)))
        if may_shuffle and self.chance(0.3):
            self.random.shuffle(axes)
        steps = {axis: math.prod(shape[each] for each in axes[at + 1 :]) for at, axis in enumerate(axes)}
        return " + ".join(f"{self.coordinate(shape, axis)} * {step}" for axis, step in steps.items()) or "zero"

    def line(self, shape):
        if self.chance(0.4):
            return self.define(shape, "int32", f"{self.distinct(shape)} + {self.number(40)}")
        text = f"three * {self.number(40)}"
        for axis in range(len(shape)):
            term = self.coordinate(shape, axis, self.pick([0, 0, 5]))
            term += f" * {self.pick([1, 1, 'one', 0, 2, 'three', -1, 19])}"
            text = self.pick([f"{text} + {term}", f"{term} + {text}", f"{term} - ({text}) + 200"])
        return self.define(shape, "int32", text)

    def load(self, shape=None):
        if shape is None and self.chance(0.5):
            index = self.some()
            index = self.converted(index, index.dtype if index.dtype in ("int32", "int64", "int16") else "int32")
        else:
            index = self.line(self.shape() if shape is None else shape)
        array, dtype = self.pick([("ints", "int32"), ("floats", "float32"), ("memory", "int32")])
        mask, other = f"({index} >= 0) & ({index} < {ELEMENTS})", self.number(9)
        if shape is None and self.chance(0.5):
            mask, other = f"{mask} & {self.mask(index.shape)}", self.like(index.shape, dtype)
        text = f"tl.load({array} + {index}, {mask}, {other})"
        return self.define(index.shape, dtype, text, f"Twin.load({array}, {index}, {mask}, {other})")

    def store(self):
        value = self.converted(self.some(), "int32")
        index = f"({self.distinct(value.shape)}) * {self.pick([1, 1, 'one', 2, -1])} + {self.number(40)}"
        index = self.define(value.shape, "int32", index)
        mask = f"({index} >= 0)" + (f" & {self.mask(value.shape)}" if self.chance(0.5) else "")
        self.write(f"tl.store(memory + {index}, {value}, {mask})", f"Twin.store(memory, {index}, {value}, {mask})")

    def keep_unused(self, first):
        for value in self.values[first:]:
            if not value.is_used or self.chance(0.05):
                array = "real" if value.dtype in _FLOATS else "whole"
                index = f"{self.outputs} + ({self.distinct(value.shape, may_shuffle=False)})"
                self.write(f"tl.store({array} + ({index}), {value})", f"Twin.store({array}, {index}, {value})")
                self.outputs += math.prod(value.shape)

    # Operations

    def arithmetic(self, a=None):
        a = a or self.some()
        b = self.like(self.pick([a.shape] * 3 + [()]), a.dtype, besides=a)
        forms = [(f"{a} {sign} {b}",) for sign in "++-*"] + [(f"{b} - {a}",), (f"{a} * 3",), (f"{a} + 1",)]
        if a.dtype in _FLOATS:
            forms += [(f"({a} / {b}).to(tl.{a.dtype})", f"{a} / {b}"), (f"xp.abs({a})",)]
        else:
            forms += [(f"{a} {sign} {b}",) for sign in "&|^"] + [(f"{a} {sign} ({b} & 7)",) for sign in ("<<", ">>")]
            forms += [(f"xp.{name}({a}, {b})",) for name in ("minimum", "maximum")]
            divisor = f"(({b} & 31) + 1)"
            forms += [(f"{a} % {divisor}", f"np.fmod({a}, {divisor})")]
            forms += [(f"{a} // {divisor}", f"({a} - np.fmod({a}, {divisor})) // {divisor}")]
        return self.define(a.shape, a.dtype, *self.pick(forms))

    def chain(self):
        value = self.some()
        for _ in range(self.random.randint(2, 6)):
            value = self.arithmetic(value)

    def convert(self):
        self.converted(self.some(), self.dtype())

    def choose(self):
        a = self.some()
        self.define(a.shape, a.dtype, f"xp.where({self.mask(a.shape)}, {a}, {self.like(a.shape, a.dtype, besides=a)})")

    def call(self):
        a = self.some()
        b, condition = self.like(a.shape, a.dtype, besides=a), self.condition()
        self.define(a.shape, a.dtype, f"either({condition}, {a}, {b})", f"{a} if {condition} else {b}")

    def walk(self):
        """A loop that carries pointers."""
        shape, at, counter = self.shape(), self.fresh("p"), self.fresh("i")
        total, step = self.like(shape, "int32"), self.pick(["1", "three", f"({self.like(shape, 'int32')} & 3)"])
        offsets = self.distinct(shape)
        self.write(f"{at} = ints + ({offsets})", f"{at} = {offsets}")
        self.write(f"for {counter} in range({self.number(3)}):")
        self.write(f"    {total} = {total} * 3 + tl.load({at})", f"    {total} = {total} * 3 + ints[{at}]")
        self.write(f"    {at} = {at} + {step} + {counter}")
        self.define(shape, "int32", f"{total} - tl.load({at})", f"{total} - ints[{at}]")

    def transpose(self):
        a = self.some((2, 3))
        order = tuple(self.random.sample(range(len(a.shape)), len(a.shape)))
        self.define([a.shape[i] for i in order], a.dtype, f"tl.permute({a}, {order})", f"{a}.transpose({order})")

    def reshape(self):
        a = self.some()
        shape, rest = [], math.prod(a.shape)
        for _ in range(self.random.randint(0, 2)):
            shape.append(self.pick([each for each in range(1, rest + 1) if rest % each == 0]))
            rest //= shape[-1]
        self.define((*shape, rest), a.dtype, f"xp.reshape({a}, {(*shape, rest)})")

    def broadcast(self):
        a = self.some((1, 2))
        axis, length = self.random.randint(0, len(a.shape)), self.pick(self.lengths)
        shape = (*a.shape[:axis], length if length * math.prod(a.shape) <= _MOST_ELEMENTS else 1, *a.shape[axis:])
        self.define(shape, a.dtype, f"xp.broadcast_to(xp.expand_dims({a}, {axis}), {shape})")

    def join_or_split(self):
        a = self.some()
        if a.shape[-1] == 2:
            half = self.pick([0, 1])
            self.define(a.shape[:-1], a.dtype, f"tl.split({a})[{half}]", f"{a}[..., {half}]")
        elif len(a.shape) < 3 and 2 * math.prod(a.shape) <= _MOST_ELEMENTS:
            b = self.like(a.shape, a.dtype, besides=a)
            self.define((*a.shape, 2), a.dtype, f"tl.join({a}, {b})", f"np.stack([{a}, {b}], -1)")

    def slice(self):
        a = self.some()
        strides = tuple(self.pick([1, 1, 2, 3]) for _ in a.shape)
        sizes = tuple(self.random.randint(1, (n - 1) // step + 1) for n, step in zip(a.shape, strides, strict=True))
        spans = [(size - 1) * step + 1 for size, step in zip(sizes, strides, strict=True)]
        firsts = [self.number(n - span) for n, span in zip(a.shape, spans, strict=True)]
        where = ", ".join(
            f"{first}:{first} + {span}:{step}" for first, span, step in zip(firsts, spans, strides, strict=True)
        )
        place = f"({', '.join(firsts)},)"
        if self.chance(0.15):
            self.define((), a.dtype, f"extension.get_element({a}, {place})", f"{a}[{place}]")
        elif self.chance(0.5):
            self.define(sizes, a.dtype, f"extension.extract_slice({a}, {place}, {sizes}, {strides})", f"{a}[{where}]")
        else:
            part = self.like(sizes, a.dtype)
            text = f"extension.insert_slice({a}, {part}, {place}, {sizes}, {strides})"
            self.define(a.shape, a.dtype, text, f"Twin.inserted({a}, {part}, np.s_[{where}])")

    def gather(self):
        a = self.some()
        axis = self.random.randrange(len(a.shape))
        index = f"({self.like(a.shape, 'int32')} & 1023) % {a.shape[axis]}"
        self.define(a.shape, a.dtype, f"tl.gather({a}, {index}, {axis})", f"np.take_along_axis({a}, {index}, {axis})")

    def reduce(self):
        a = self.some()
        axis, keep = self.random.randrange(len(a.shape)), self.chance(0.4)
        shape = (*a.shape[:axis], *[1] * keep, *a.shape[axis + 1 :])
        if a.dtype in _FLOATS:  # The sum makes a zero positive, since either may be the greater.
            name, twin, then = *self.pick([("max", "fmax"), ("min", "fmin")]), " + 0.0"
        else:
            name, twin, then = (
                *self.pick([("sum", "add"), ("sum", "add"), ("max", "maximum"), ("xor_sum", "bitwise_xor")]),
                "",
            )
        text = f"tl.{name}({a}, {axis}, keep_dims={keep}).to(tl.{a.dtype}){then}"
        self.define(shape, a.dtype, text, f"np.{twin}.reduce({a}, {axis}, keepdims={keep}){then}")

    def scan(self):
        a = self.some()
        a = self.converted(a, "int32" if a.dtype in _FLOATS else a.dtype)
        axis, reverse = self.random.randrange(len(a.shape)), self.chance(0.4)
        twin = f"np.flip(np.flip({a}, {axis}).cumsum({axis}), {axis})" if reverse else f"{a}.cumsum({axis})"
        self.define(a.shape, a.dtype, f"tl.cumsum({a}, {axis}, {reverse}).to(tl.{a.dtype})", twin)

    def sort(self):
        a = self.converted(self.some(), self.pick(_INTEGERS))
        self.define(a.shape, a.dtype, f"extension.sort({a})", f"np.sort({a})")

    def dot(self):
        a = self.converted(self.some((2, 3)), "int8")
        *batch, rows, depth = a.shape
        columns = min(self.pick(self.lengths), _MOST_ELEMENTS // math.prod(batch) // max(rows, depth))
        b, total = self.like((*batch, depth, columns), "int8"), self.like((*batch, rows, columns), "int16")
        factor, dtype = self.pick([("int8", "int32"), ("float16", "float32"), ("float32", "float32")])
        text = f"tl.dot({a}.to(tl.{factor}), {b}.to(tl.{factor}), {total}.to(tl.{dtype}), out_dtype=tl.{dtype})"
        self.define(total.shape, dtype, text + " + 0", f"{a}.astype(int) @ {b}.astype(int) + {total}")

    def in_runtime(self):
        a = self.converted(self.some(), self.pick(["float32", "float64"]))
        b = self.like(a.shape, a.dtype, besides=a)
        self.define(a.shape, a.dtype, f"{a} % {b}", f"np.fmod({a}, {b})")

    # Control

    def block(self, count):
        operations = [self.arithmetic, self.load, self.transpose, self.reshape, self.reduce, self.slice] * 2
        operations += [self.chain, self.convert, self.choose, self.broadcast, self.join_or_split, self.gather]
        operations += [self.scan, self.store, self.dot, self.sort, self.in_runtime, self.call, self.walk]
        operations += [self.loop, self.loop, self.branch] * (self.depth < 2)
        for _ in range(count):
            self.pick(operations)()

    @contextmanager
    def inside(self, head, changed):
        """A body, which ends by giving new values to some from outside."""
        self.write(head)
        self.depth += 1
        first = len(self.values)
        self.block(self.random.randint(0, 3))
        news = []
        for old in changed:
            if self.chance(0.3):
                news.append(self.define(old.shape, old.dtype, f"{old} + {self.like((), old.dtype)}"))
            else:
                news.append(self.arithmetic(old) if self.chance(0.4) else self.like(old.shape, old.dtype))
        self.write(f"{', '.join(map(str, changed))} = {', '.join(map(str, news))}")
        self.keep_unused(first)
        yield
        del self.values[first:]
        self.depth -= 1
        for old in changed:
            old.is_used = False

    def variables(self):
        chosen = [self.some((0, 1, 2, 3)) for _ in range(self.random.randint(1, 3))]
        chosen = {each.name: each for each in chosen}.values()
        return [each if self.chance(0.5) else self.define(each.shape, each.dtype, str(each)) for each in chosen]

    def loop(self):
        changed, counter = self.variables(), self.fresh("i")
        bounds = self.pick(["3", "three", "zero", "one", "three, -1, -1", "one, 8, three", "2", None, None])
        if bounds is None:
            self.write(f"{counter} = zero")
        head = f"for {counter} in range({bounds}):" if bounds else f"while {counter} < {self.number(3)}:"
        self.counters.append(counter)
        with self.inside(head, changed):
            if bounds is None:
                self.write(f"{counter} = {counter} + 1")
        self.counters.pop()

    def branch(self):
        changed = self.variables()
        for head in [f"if {self.condition()}:", "else:"][: self.pick([1, 2])]:
            with self.inside(head, changed):
                pass
