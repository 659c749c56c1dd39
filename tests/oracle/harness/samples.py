"""The table of operators, and the seeded draws that their samples are made of."""

import contextlib
import math
import os
import random
import zlib

import numpy as np

from .arrays import BOOLEAN, COMPLEX, INTEGER, Array, array, cast, decode, host_type, kind, stored_type
from .schema import SCHEMA, has_data_type, named, parameters_of

SEED = int(os.environ.get("SEED", "1"))
# Scales the number of samples.
EFFORT = float(os.environ.get("EFFORT", "1"))
# On both sides of the widths of vectors and tiles.
EDGES = (7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 255, 257)
LONG_EDGES = (511, 513, 1023, 1025, 2049, 4096, 4099)

SAMPLERS = {}


def samples(*operators, weight=0.25, refused=(), roomy=()):
    """Registers a function from a Draw to the arguments of a call, whose outputs are Results.

    It serves the in-place forms too. `weight` scales the number of samples. `refused` names the parameters, or the
    pairs of a parameter and a type, that the schema lists only so that they can be refused by name. `roomy`
    names the outputs whose shape is the caller's choice.
    """

    def register(function):
        function.weight, function.refused, function.roomy, function.operators = weight, refused, roomy, operators
        for operator in operators:
            names = {operator, "Inplace" + operator} & SCHEMA.keys()
            assert names, operator
            SAMPLERS.update(dict.fromkeys(names, function))
        return function

    return register


def listed_types(operator):
    """The pairs of a parameter and a type that its samples have to cover."""
    refused = SAMPLERS[operator].refused
    return {
        (name, type)
        for name, parameter in parameters_of(operator).items()
        if has_data_type(parameter) and name not in refused
        for type in parameter["types"]
        if (name, type) not in refused
    }


def types_in(arguments):
    return {
        (name, member.type if isinstance(member, Array) else member)
        for name, argument in arguments.items()
        for member in (argument if isinstance(argument, list) else [argument])
        if isinstance(member, Array | str)
    }


class Draw(random.Random):
    """Sample `number` of an operator.

    Types take turns. Three samples in a row draw the same type and sizes but other options and values, so that a plan
    which is cached under too short a key gives a wrong result. A large sample is enough work for several threads.
    """

    def __init__(self, operator, number, large=False, often_empty=False):
        self.name = f"{'large ' * large}{'often empty ' * often_empty}sample {number} of {operator}, with SEED={SEED}"
        super().__init__(self.name)
        self.operator, self.large = operator.removeprefix("Inplace"), large
        self.in_place = operator != self.operator
        self.parameters = parameters_of(self.operator if self.operator in SCHEMA else operator)
        self.sizes = random.Random(f"{operator} {number if large else number // 3} {SEED}")
        self.numpy = np.random.default_rng(zlib.crc32(self.name.encode()))
        types = SCHEMA[operator]["parameters"][0]["types"]
        self.type = self.choice(types) if large else types[number // 3 % len(types)]
        self.portable = True
        self._empty_share = 0.4 if often_empty else 0.04

    def chance(self, probability=0.5):
        return self.random() < probability

    def maybe(self, value):
        return value if self.chance() else None

    def not_portable_if(self, condition):
        """Marks a call that the manual excludes, and Foothill computes."""
        self.portable = self.portable and not condition

    def type_of(self, parameter, holding="BOOL"):
        """One of its listed types, to which a result of type `holding` can be cast."""
        return self.choice([t for t in self.parameters[parameter]["types"] if kind(t) >= kind(holding)])

    def size(self, most=257, empty=True):
        if empty and not self.large and self.sizes.random() < self._empty_share:
            return 0
        edges = [n for n in EDGES + LONG_EDGES if n <= most]
        if self.large and edges:
            return self.sizes.choice(edges[-5:])
        return self.sizes.choice(edges) if edges and self.sizes.random() < 0.4 else self.sizes.randint(1, min(most, 6))

    def shape(self, least_rank=0, most_rank=8, empty=True):
        rank = self.sizes.choice(
            [r for r in (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8) if least_rank <= r <= most_rank]
        )
        if self.large:
            shape = [self.sizes.choice((1, 2, 3, 5, 33, 130, 1025)) for _ in range(min(max(rank, 1), 3) - 1)]
            shape += [self.sizes.randint(1, 2) for _ in range(rank - 3)]
            shape = [min(n, 130) for n in shape[:1]] + shape[1:]
            shape.append(self.sizes.randint(70_000, 150_000) // math.prod(shape) + 1)
        else:
            shape = []
            for left in reversed(range(rank)):
                shape.append(self.size(max(3000 // max(math.prod(shape), 1) >> left, 2), empty))
        self.sizes.shuffle(shape)
        return tuple(shape)

    def dim(self, x):
        rank = max(x.rank, 1)
        return self.randrange(-rank, rank)

    def dims(self, x, count=None):
        """Distinct ones, some counted from the end."""
        count = self.randint(0, x.rank) if count is None else count
        return [axis - x.rank * self.chance(0.3) for axis in self.sample(range(x.rank), count)]

    def ones_in(self, shape, probability=0.3):
        """A shape that broadcasts to this one."""
        return tuple(1 if self.sizes.random() < probability else n for n in shape)

    def _repeating(self, shape, make):
        """Now and then the values repeat along some axes."""
        return np.broadcast_to(make(self.ones_in(shape, 0.5 if self.sizes.random() < 0.15 else 0)), shape)

    def integers(self, shape, low, high, type):
        """From `low` to `high`, both included."""
        values = self._repeating(shape, lambda own: self.numpy.integers(low, high, own, host_type(type), endpoint=True))
        return Array(values, type)

    def numbers(self, shape, type=None, scale=1.0, centre=0.0):
        """Normally distributed, or over the whole range of an integer type."""
        type = type or self.type
        if kind(type) == BOOLEAN:
            return self.integers(shape, 0, 1, type)
        if kind(type) == INTEGER:
            limits = np.iinfo(host_type(type))
            return self.integers(shape, *((-8, 7) if type == "INT4" else (limits.min, limits.max)), type)

        def make(own):
            values = self.numpy.normal(centre, scale, own)
            return array(
                values + 1j * self.numpy.normal(0, scale, own) if kind(type) == COMPLEX else values, type
            ).values

        return Array(self._repeating(shape, make), type)

    def bits(self, shape, type=None):
        """Any pattern, such as a subnormal number or a signalling NaN."""
        type = type or self.type
        if kind(type) <= INTEGER:
            return self.numbers(shape, type)
        stored = stored_type(type)

        def make(own):
            return decode(np.frombuffer(self.numpy.bytes(math.prod(own) * stored.itemsize), stored).reshape(own), type)

        return Array(self._repeating(shape, make), type)

    def sprinkled(self, x, *specials, share=0.05):
        """With a share of its elements replaced by these."""
        chosen = self.numpy.choice(
            cast(specials, x.type) if kind(x.type) > INTEGER else np.array(specials, x.values.dtype), x.shape
        )
        return x.but(values=np.where(self.numpy.random(x.shape) < share, chosen, x.values))

    def small(self, shape, type=None, least=-9, most=9):
        """Integers whose sums and products stay exact, and otherwise normal numbers."""
        type = type or self.type
        if kind(type) != INTEGER:
            return self.numbers(shape, type)
        return self.integers(shape, max(least, np.iinfo(host_type(type)).min), most, type)

    def uniform_numbers(self, shape, low, high, type=None):
        return array(self.numpy.uniform(low, high, shape), type or self.type)

    def scalar(self, parameter, value, most="COMPLEX128"):
        """The value in one of the parameter's types of no later kind than `most`, which may change it."""
        types = [t for t in self.parameters[parameter]["types"] if kind(t) <= kind(most)]
        return array(value, self.choice(types))

    def index(self, shape, size, parameter="index", negative=False):
        return self.integers(shape, -size if negative else 0, max(size - 1, 0), self.type_of(parameter))

    def fill_value(self):
        return self.numbers((), self.type_of("value"), scale=100)

    def cube_math_type(self):
        return self.randint(0, 4)


@contextlib.contextmanager
def sample(operator, number, **options):
    """Gives the draw and the arguments by name. An error inside says which sample it was."""
    draw = Draw(operator, number, **options)
    try:
        arguments = SAMPLERS[operator](draw)
        if operator not in SAMPLERS[operator].operators:
            source, *others, result = arguments
            arguments = (result.but(before=source), *others)
        yield draw, named(operator, arguments)
    except Exception as error:
        error.add_note(draw.name)
        raise


def how_many(operator, usual):
    return math.ceil(usual * SAMPLERS[operator].weight * EFFORT)
