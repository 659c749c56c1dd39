"""Writes a small correct call of each operator to the file that is named, as C++ strings for tests/samples."""

import itertools
import sys
from pathlib import Path

import families  # noqa: F401
import numpy as np
from harness.arrays import TYPES, Array
from harness.samples import SAMPLERS, sample
from harness.schema import is_legacy, parameters_of


def arrays_in(value):
    return [x for x in (value if isinstance(value, list) else [value]) if isinstance(x, Array)]


def fits_a_record(value):
    """A SampleArgument has one type, no format and no strides."""
    if any(
        x.innermost not in (None, x.rank - 1) or (x.format, x.tile_width) == ("FRACTAL_NZ", 0) for x in arrays_in(value)
    ):
        return False
    if any(x.turned and x.type == "INT32" for x in arrays_in(value)):
        return False
    return len({x.type for x in arrays_in(value)}) <= 1 and all(x.format != "NHWC" for x in arrays_in(value))


def small_call(operator):
    """Of a few samples in FLOAT if it has that, one with few nulls, no empty tensor and few elements."""
    types = next(iter(parameters_of(operator).values()))["types"]
    first, calls = 3 * types.index("FLOAT") if "FLOAT" in types else 0, []
    for turn in itertools.count():
        with sample(operator, first + turn * 3 * len(types)) as (_, arguments):
            calls += [arguments] * all(map(fits_a_record, arguments.values()))
        if turn >= 3 and calls:
            break

    def cost(arguments):
        sizes = [x.values.size for value in arguments.values() for x in arrays_in(value)]
        return 0 in sizes, sum(sizes) > 3000, sum(value is None for value in arguments.values()), sum(sizes)

    return min(calls, key=cost)


def counted(numbers):
    return " ".join(str(int(number)) for number in (len(numbers), *numbers))


def words(c_type, value):
    """The fields of a SampleArgument."""
    type, real, text, numbers, members = "FLOAT", 0, "-", [], []
    if isinstance(value, Array):
        type, numbers = value.type, value.shape
        real = value.values.real if c_type == "aclScalar*" else 0
    elif isinstance(value, list):
        members = [x.shape for x in arrays_in(value)]
        type, numbers = (value[0].type, []) if members else (type, value)
    elif c_type == "aclDataType":
        numbers = [TYPES[value][0]]
    elif isinstance(value, str):
        text = value or text
    elif value is not None:
        real, numbers = value, [0 if isinstance(value, float) else value]
    fields = [
        TYPES[type][0],
        int(value is None),
        float(np.nan_to_num(real)),
        text,
        counted(numbers),
        len(members),
        *map(counted, members),
    ]
    return " ".join(map(str, fields))


with np.errstate(all="ignore"):
    lines = [
        " ".join(
            [
                operator,
                str(len(call)),
                *(words(parameters_of(operator)[name]["c_type"], value) for name, value in call.items()),
            ]
        )
        for operator in sorted(SAMPLERS)
        if not is_legacy(operator)
        for call in [small_call(operator)]
    ]
Path(sys.argv[1]).write_text("".join(f'"{line}",\n' for line in lines))
